"""Hyperparameters as rules: each one that matches a setting overrides those before it."""

import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from data_prep.errors import InputError
from data_prep.options import OPTION_NAMES
from met_lab.sweep.recipes import RUN_AXES, SHIPPED, Setting, read_yaml

DEFAULTS = SHIPPED / "hyperparameters.yaml"
STAGES = ("prepare", "train", "generate")
_CONDITIONS = (*RUN_AXES, "benchmark", "augment", "target_format")
_SHARE_OF_UPDATES = re.compile(r"(\d+(?:\.\d+)?)% of updates")

Flags = dict[str, Any]
Rule = Mapping[str, Mapping[str, Any]]


def load_rules(own: Path | None = None) -> list[Rule]:
    """The shipped rules, then the user's."""
    rules = []
    for path in (DEFAULTS, own) if own else (DEFAULTS,):
        content = read_yaml(path)
        if not isinstance(content, list):
            raise InputError(f"{path}: expected a list of rules, as `met recipes hyperparameters`")
        for number, rule in enumerate(content, 1):
            if problem := _problem(rule):
                raise InputError(f"{path}, rule {number}: {problem}")
        rules += content
    return rules


def _problem(rule: Any) -> str | None:
    if not isinstance(rule, dict) or not all(isinstance(part, dict) for part in rule.values()):
        return f"expected mappings under when, {', '.join(STAGES)}"
    for keys, known in (
        (rule, ("when", *STAGES)),
        (rule.get("when", {}), _CONDITIONS),
        (rule.get("prepare", {}), OPTION_NAMES),
    ):
        if unknown := [key for key in keys if key not in known]:
            return f"unknown key {unknown[0]!r}; choose from {', '.join(known)}"
    for flag in (*rule.get("train", {}), *rule.get("generate", {})):
        if not str(flag).startswith("--"):
            return f"fairseq's flags begin with --, and {flag!r} does not"
    return None


def _patterns(rule: Rule, name: str) -> list[str]:
    value = rule.get("when", {}).get(name, [])
    return [str(pattern) for pattern in (value if isinstance(value, list) else [value])]


def known_values(rules: Sequence[Rule], axis: str) -> dict[str, None]:
    """The models, methods or sizes that the rules name."""
    return dict.fromkeys(value for rule in rules for value in _patterns(rule, axis))


def resolve(rules: Sequence[Rule], setting: Setting) -> dict[str, Flags]:
    """Each stage's options for a setting. A user's own data is the benchmark `own`."""
    facts = {"benchmark": "own", "target_format": "plain", **setting}
    stages: dict[str, Flags] = {stage: {} for stage in STAGES}
    for rule in rules:
        if all(
            any(fnmatchcase(facts[name], pattern) for pattern in _patterns(rule, name))
            for name in rule.get("when", {})
        ):
            for stage, flags in stages.items():
                flags.update(rule.get(stage, {}))
    return stages


def with_shares_resolved(flags: Flags) -> Flags:
    """Turn values like `10% of updates` into numbers, so a schedule follows --max-update."""
    updates = str(flags.get("--max-update"))
    if not updates.isdecimal() or not int(updates):
        raise InputError(f"--max-update must be a whole number above 0, not {updates}")

    def resolved(value: Any) -> Any:
        share = _SHARE_OF_UPDATES.fullmatch(str(value))
        return max(1, round(float(share[1]) / 100 * int(updates))) if share else value

    return {flag: resolved(value) for flag, value in flags.items()}


def parse_flags(words: Sequence[str]) -> Flags:
    """`--lr 1e-3 --fp16` as a mapping."""
    flags: Flags = {}
    for word in words:
        if word.startswith("--"):
            flag, has_value, value = word.partition("=")
            flags.pop(flag, None)
            flags[flag] = value if has_value else True
        elif flags and flags[last := next(reversed(flags))] is True:
            flags[last] = word
        else:
            raise InputError(f"{word!r} follows no flag; fairseq's flags go after a lone --")
    return flags


def as_words(flags: Mapping[str, Any]) -> list[str]:
    """True is a flag alone; false and null leave the flag out."""
    words = []
    for flag, value in flags.items():
        if value is not None and value is not False:
            words += [flag] if value is True else [flag, str(value)]
    return words


def canonical(flags: Mapping[str, Any]) -> list[list[str]]:
    """The same for flags that make the same command, in any order."""
    return sorted(words for flag, value in flags.items() if (words := as_words({flag: value})))
