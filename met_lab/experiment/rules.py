"""Rules, which give flags to the settings that fit them. A user's own override the preset."""

from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, get_args

from data_prep.augmenters import AUGMENTERS
from data_prep.base import hub
from data_prep.base.errors import InputError
from data_prep.base.limits import FEW_PAIRS
from data_prep.benchmarks import BENCHMARKS
from data_prep.preparation.corpus import find_benchmark
from data_prep.preparation.options import (
    OPTION_NAMES,
    SHARED_OPTIONS,
    PrepareOptions,
    checked_option,
)
from met_lab.experiment.choices import METHODS, MODELS
from met_lab.experiment.flags import Flags, check_flag
from met_lab.experiment.recipes import Setting, option_name
from met_lab.experiment.yaml_files import Node, read_yaml

STAGES = ("prepare", "train", "generate")
Stages = dict[str, Flags]
CONDITIONS = ("model", "method", "size", "benchmark", "augment", "target_format", "rows", "family")
# A user's rule may bring in a new name, if it says what that name is.
_DEFINED_BY = {"model": "--arch", "size": "--arch", "method": "--criterion"}
_REGISTERED: dict[str, Iterable[str]] = {
    "model": MODELS,
    "method": METHODS,
    "size": ("small", "paper"),
}


class Rule(NamedTuple):
    when: Mapping[str, Sequence[str]]
    stages: Stages
    # The file and line of each condition, option and flag.
    places: Mapping[str, str]

    def fits(self, setting: Setting) -> bool:
        """A user's own data is the benchmark `own`."""

        def fact(name: str) -> str:
            if name == "rows":
                return "few" if _has_few_rows(setting) else "many"
            if name == "family":
                return _family(setting)
            return {"benchmark": "own", "target_format": "plain", **setting}[name]

        return all(
            any(fnmatchcase(fact(name), pattern) for pattern in patterns)
            for name, patterns in self.when.items()
        )


def _family(setting: Setting) -> str:
    """Of a pretrained model, for which it decides the learning rate."""
    if setting["model"] != "pretrained" or not setting.get("--pretrained"):
        return ""
    if str(setting.get("--lora-rank") or 0) != "0":
        return "lora"
    return hub.find_model(str(setting["--pretrained"])).family


def _has_few_rows(setting: Setting) -> bool:
    """Before augmentation. A benchmark says so itself, so that planning downloads nothing."""
    if name := setting.get("benchmark"):
        return name in BENCHMARKS and BENCHMARKS[name].hints.has_few_rows
    names = set(OPTION_NAMES) - {"augment", *SHARED_OPTIONS}
    reading = tuple((name, value) for name, value in setting.items() if name in names)
    try:
        return _count(reading, Path(setting["train"]).stat().st_mtime_ns) <= FEW_PAIRS
    except (InputError, OSError, KeyError):
        return False  # Preparing the data will name the cause.


@cache
def _count(reading: tuple[tuple[str, Any], ...], _changed: int) -> int:
    return len(find_benchmark(PrepareOptions.of(dict(reading))).load().train)


def _value(stage: str, key: str, node: Node) -> Any:
    scalars = node.scalars(key)
    with node.blamed():
        if stage != "prepare":
            check_flag(key)
        if key == "augment":
            raise InputError("a rule cannot choose the augmenter; give --augment")
        if isinstance(node.value, list) and not key.endswith("primitives"):
            raise InputError(f"a rule gives {key} one value; a list is for a recipe")
        if stage != "prepare" or node.value is None:
            return node.value
        return checked_option(key, ",".join(str(scalar.text) for scalar in scalars))


def as_rule(parts: Mapping[str, Node]) -> Rule:
    """From `when`, and the flags of each stage."""
    when, places = {}, {}
    for name, node in parts["when"].mapping("when", CONDITIONS).items() if "when" in parts else ():
        when[name], places[f"when {name}"] = node.texts(name), node.place
    stages = {stage: Flags() for stage in STAGES}
    for stage in stages.keys() & parts.keys():
        for key, node in parts[stage].mapping(stage).items():
            name = option_name(key) if stage == "prepare" else key
            stages[stage][name], places[name] = _value(stage, name, node), node.place
    return Rule(when, stages, places)


def read_rules(path: Path) -> list[Rule]:
    root = read_yaml(path)
    if not isinstance(root.value, list):
        raise InputError(f"{root.place}: expected a list of rules, as docs/run.md shows")
    return [as_rule(rule.mapping("a rule", ("when", *STAGES))) for rule in root.value]


def known_values(rules: Sequence[Rule], axis: str) -> dict[str, None]:
    """The models, methods or sizes that are registered, or that the rules name."""
    named = (name for rule in rules for name in rule.when.get(axis, ()) if "*" not in name)
    return dict.fromkeys([*_REGISTERED[axis], *named])


def check_conditions(rules: Sequence[Rule], settings: Sequence[Setting]) -> None:
    """A misspelt `when` would leave its rule out without a word."""
    known = {
        "benchmark": {"own", *BENCHMARKS},
        "rows": {"few", "many"},
        "family": {"lora", *get_args(hub.Family)},
        "augment": {"none", *AUGMENTERS},
        "target_format": {name for each in BENCHMARKS.values() for name in each.target_formats},
    }
    for axis, flag in _DEFINED_BY.items():
        defining = [rule for rule in rules if flag in rule.stages["train"]]
        known[axis] = {*known_values(defining, axis), *(setting[axis] for setting in settings)}
    for rule in rules:
        for axis, patterns in rule.when.items():
            for part in (part for pattern in patterns for part in pattern.split("+")):
                if not any(fnmatchcase(name, part) for name in known[axis]):
                    raise InputError(
                        f"{rule.places[f'when {axis}']}: no {axis} matches {part!r}; choose from "
                        + ", ".join(sorted(known[axis]))
                    )
