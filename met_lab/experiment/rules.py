"""Hyperparameters as rules: each one that matches a setting overrides those before it."""

from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from data_prep.augmenters import AUGMENTERS, unmet_need, wants_alignment
from data_prep.base.errors import InputError
from data_prep.base.plugins import Registry
from data_prep.benchmarks import BENCHMARKS
from data_prep.build.options import COLUMN_OPTIONS, checked_option
from data_prep.readers import Columns, read_pairs
from met_lab.experiment.flags import Flags, by_stage, check_flag
from met_lab.experiment.recipes import (
    CONTROL_OF,
    RUN_AXES,
    SHIPPED,
    Setting,
    option_name,
    overridden,
)
from met_lab.experiment.yaml_files import Node, read_yaml

DEFAULTS = SHIPPED / "hyperparameters.yaml"
STAGES = ("prepare", "train", "generate")
# Those of plugins. Each becomes a rule, like the ones that define ours.
DEFINITIONS = {axis: Registry[Flags](axis) for axis in ("model", "method")}
_CONDITIONS = (*RUN_AXES, "benchmark", "augment", "target_format", "rows")
_FEW_ROWS = 3_000
_FREEZE = "--decoder-freeze-embed"
# A user's rule may bring in a new name, if it says what that name is.
_DEFINED_BY = {"model": "--arch", "size": "--arch", "method": "--criterion"}
# Earlier values of these flags are dropped when their owner is replaced: they suit no other.
_OWNED = {
    ("--task", "met_translation"): "--length-pool",
    ("--arch", "embedding_attention_lstm*"): _FREEZE,
    ("--optimizer", "adam"): "--adam-betas --adam-eps --source-embed-pace --output-pace",
    ("--lr-scheduler", "tri_stage"): "--warmup-steps --hold-steps --decay-steps --final-lr-scale",
}

# Mostly the last fifth of training. With fairseq's defaults, a short run's would be its start.
_AVERAGE = {
    "--ema-start-update": "20% of updates",
    "--ema-update-freq": "1% of updates",
    "--ema-decay": 0.9,
}


class Rule(NamedTuple):
    when: Mapping[str, Sequence[str]]
    stages: Mapping[str, Flags]
    # Where each condition, option and flag stands, for a rule that is not ours.
    places: Mapping[str, str]
    is_the_users: bool = False

    def fits(self, setting: Setting) -> bool:
        """A user's own data is the benchmark `own`. A control follows its augmenter's rules."""
        facts = {"benchmark": "own", "target_format": "plain", **setting}
        if CONTROL_OF in setting:
            facts["augment"] = setting[CONTROL_OF]
        if "rows" in self.when:
            facts["rows"] = "few" if _has_few_rows(setting) else "many"
        return all(
            any(fnmatchcase(facts[name], pattern) for pattern in patterns)
            for name, patterns in self.when.items()
        )


def _has_few_rows(setting: Setting) -> bool:
    """Before augmentation. A benchmark says so itself, so that planning downloads nothing."""
    if name := setting.get("benchmark"):
        return name in BENCHMARKS and BENCHMARKS[name].hints.has_few_rows
    names = "train", "train_target", *COLUMN_OPTIONS, "encoding"
    path, targets, *columns, encoding = map(setting.get, names)
    try:
        train = Path(path or "")
        rows = _count(train, train.stat().st_mtime_ns, targets, Columns(*columns), encoding)
    except (InputError, OSError):
        return False  # Preparing the data will name the cause.
    return rows <= _FEW_ROWS


@cache
def _count(path: Path, _changed: int, targets: Any, columns: Columns, encoding: Any) -> int:
    names = Columns(*(name and str(name) for name in columns))
    return len(read_pairs(path, targets and Path(targets), names, encoding).pairs)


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


def _read(path: Path, is_the_users: bool) -> Iterable[Rule]:
    root = read_yaml(path)
    if not isinstance(root.value, list):
        raise InputError(
            f"{root.place}: expected a list of rules, as `met recipes hyperparameters`"
        )
    for rule in root.value:
        parts, places = rule.mapping("a rule", ("when", *STAGES)), {}
        when, stages = {}, {stage: Flags() for stage in STAGES}
        for part, content in parts.items():
            for key, node in content.mapping(part, _CONDITIONS * (part == "when")).items():
                name = option_name(key) if part == "prepare" else key
                places[f"when {name}" if part == "when" else name] = node.place
                if part == "when":
                    when[name] = [str(pattern.text) for pattern in node.scalars(key)]
                else:
                    stages[part][name] = _value(part, name, node)
        yield Rule(when, stages, places if is_the_users else {}, is_the_users)


@cache
def shipped_rules() -> list[Rule]:
    return list(_read(DEFAULTS, is_the_users=False))


def load_rules(own: Path | None = None) -> list[Rule]:
    """The shipped rules, the plugins' models and methods, and then the user's rules."""
    defined = [
        Rule({axis: [name]}, by_stage(flags), dict.fromkeys(flags, f"the {axis} {name!r}"))
        for axis, registry in DEFINITIONS.items()
        for name, flags in registry.items()
    ]
    return [*shipped_rules(), *defined, *(_read(own, is_the_users=True) if own else ())]


def known_values(rules: Sequence[Rule], axis: str) -> dict[str, None]:
    """The models, methods or sizes that the rules name."""
    names = (name for rule in rules for name in rule.when.get(axis, ()))
    return dict.fromkeys(name for name in names if "*" not in name)


def check_conditions(rules: Sequence[Rule], settings: Sequence[Setting]) -> None:
    """A misspelt `when` would leave its rule out without a word."""
    known = {
        "benchmark": {"own", *BENCHMARKS},
        "rows": {"few", "many"},
        "augment": {"none", *AUGMENTERS},
        "target_format": {name for each in BENCHMARKS.values() for name in each.target_formats},
    }
    for axis, flag in _DEFINED_BY.items():
        defining = [rule for rule in rules if not rule.is_the_users or flag in rule.stages["train"]]
        known[axis] = {*known_values(defining, axis), *(setting[axis] for setting in settings)}
    for rule in (rule for rule in rules if rule.is_the_users):
        for axis, patterns in rule.when.items():
            for part in (part for pattern in patterns for part in pattern.split("+")):
                if not any(fnmatchcase(name, part) for name in known[axis]):
                    raise InputError(
                        f"{rule.places[f'when {axis}']}: no {axis} matches {part!r}; choose from "
                        + ", ".join(sorted(known[axis]))
                    )


def with_aligned_lexicon(options: Flags) -> Flags:
    """What the options of `met prepare` come to, with an augmenter that wants alignment."""
    is_settled = any(map(options.get, ("benchmark", "lexicon", "lexicon_rule")))
    return options if is_settled else options | {"lexicon_rule": "alignment"}


def _as_a_control(stages: dict[str, Flags], augment: str) -> Flags:
    """Without the augmenter's options, but a model that copies keeps the augmenter's lexicon."""
    kept = {k: v for k, v in stages["prepare"].items() if not unmet_need(k, "none")}
    copies = stages["train"].get("--lexicon-copy")
    return with_aligned_lexicon(kept) if copies and wants_alignment(augment) else kept


def resolve(rules: Sequence[Rule], setting: Setting) -> dict[str, Flags]:
    """Each stage's options and flags: those of the rules, and then the setting's own."""
    fitting = [rule for rule in rules if rule.fits(setting)]
    own = by_stage({name: value for name, value in setting.items() if name.startswith("--")})
    own["prepare"] = {k: v for k, v in setting.items() if k[:2] != "--" and k not in RUN_AXES}
    stages = {stage: Flags() for stage in STAGES}
    user_freezes = any(r.is_the_users and _FREEZE in r.stages["train"] for r in fitting)
    for layer in (*(rule.stages for rule in fitting), own):
        for (owner, kind), owned in _OWNED.items():
            if not fnmatchcase(str(layer.get("train", {}).get(owner, kind)), kind):
                for flag in owned.split():
                    stages["train"].pop(flag, None)
        if layer.get("train", {}).get("--tie-output-embeddings") and not user_freezes:
            stages["train"].pop(_FREEZE, None)  # Or the output would not learn.
        if "--max-output-length" in layer.get("generate", {}):  # These two would override it.
            stages["generate"].pop("--max-len-a", None)
            stages["generate"].pop("--max-len-b", None)
        for stage, flags in layer.items():
            stages[stage] = overridden(stages[stage], flags)
    if augment := stages["prepare"].pop(CONTROL_OF, None):
        stages["prepare"] = _as_a_control(stages, augment)
    if stages["train"].get("--lexicon-copy"):
        stages["generate"]["--print-alignment"] = "hard"  # It tells which word an <unk> copies.
    if stages["train"].get("--store-ema") and "--ema-decay" not in stages["train"]:
        stages["train"] |= _AVERAGE | stages["train"]
    return stages
