"""Rules, which give flags to the cells that fit them. A user's own override the preset."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import NamedTuple, get_args

from data_prep.augmenters import AUGMENTERS
from data_prep.base import hub
from data_prep.base.errors import InputError
from data_prep.base.limits import FEW_PAIRS
from data_prep.base.networks import NETWORKS
from data_prep.benchmarks import BENCHMARKS
from data_prep.preparation.corpus import find_benchmark
from data_prep.preparation.options import SHARED_OPTIONS, PrepareOptions, checked_option
from met_lab.experiment.cells import Cell, option_name
from met_lab.experiment.choices import METHODS, MODELS
from met_lab.experiment.flags import Flags, checked_flag, comparable
from met_lab.experiment.yaml_files import Node, blamed_on, read_yaml

_CONDITIONS = ("model", "method", "size", "benchmark", "augment", "target_format", "rows", "family")
# A user's rule may bring in a new name, if it says what that name is.
_DEFINED_BY = {"model": "--arch", "size": "--arch", "method": "--criterion"}


class Settings(NamedTuple):
    """What a preset, a rule or a command gives to each stage."""

    prepare: Mapping[str, object] = {}
    train: Flags = {}
    generate: Flags = {}


class Rule(NamedTuple):
    when: Mapping[str, Sequence[str]]
    settings: Settings = Settings()
    # The file and line of each condition, option and flag.
    places: Mapping[str, str] = {}

    def fits(self, cell: Cell) -> bool:
        return all(
            any(fnmatchcase(_fact(cell, name), pattern) for pattern in patterns)
            for name, patterns in self.when.items()
        )


def _fact(cell: Cell, condition: str) -> str:
    match condition:
        case "rows":
            return "few" if _has_few_pairs(cell) else "many"
        case "family":
            return _family(cell)
        case "benchmark":
            return cell.benchmark or "own"
        case "target_format":
            return str(cell.data.get("target_format", "plain"))
        case _:
            return getattr(cell, condition)


def _family(cell: Cell) -> str:
    """Return the family of a pretrained model, which decides its learning rate."""
    if cell.model != "pretrained" or not cell.flags.get("--pretrained"):
        return ""
    if comparable(cell.flags.get("--lora-rank")):
        return "lora"
    return hub.find_model(str(cell.flags["--pretrained"])).family


def _has_few_pairs(cell: Cell) -> bool:
    """Return whether the whole training set is small. Planning downloads no benchmark to see."""
    if cell.benchmark:
        return BENCHMARKS[cell.benchmark].hints.has_few_rows
    later = ("augment", "train_size", "validator", *SHARED_OPTIONS)
    reading = tuple((k, v) for k, v in cell.data.items() if k not in later and "." not in k)
    try:
        return _count_pairs(reading, Path(str(cell.data["train"])).stat().st_mtime_ns) <= FEW_PAIRS
    except (InputError, OSError, KeyError):
        return False  # Preparing the data will name the cause.


@cache
def _count_pairs(reading: tuple[tuple[str, object], ...], _modified: int) -> int:
    return len(find_benchmark(PrepareOptions.of(dict(reading))).load().train)


def _check_one_value(name: str, node: Node) -> None:
    node.scalars(name)
    if isinstance(node.value, list) and not name.endswith("primitives"):
        raise InputError(f"{node.place}: a rule gives {name} one value; a list is for a recipe")


def _option(name: str, node: Node) -> object:
    if name == "augment":
        raise InputError("a rule cannot choose the augmenter; give --augment")
    return None if node.value is None else checked_option(name, ",".join(node.texts(name)))


def as_rule(parts: Mapping[str, Node]) -> Rule:
    """Make a rule from the nodes `when`, `prepare`, `train` and `generate`."""
    when, places = {}, {}
    if "when" in parts:
        for name, node in parts["when"].mapping("when", _CONDITIONS).items():
            when[name] = node.texts(name)
            places[f"when {name}"] = node.place
    stages: dict[str, dict] = {stage: {} for stage in Settings._fields}
    for stage in stages.keys() & parts.keys():
        for key, node in parts[stage].mapping(stage).items():
            name = option_name(key)
            _check_one_value(name, node)
            with blamed_on(node.place):
                value = _option(name, node) if stage == "prepare" else checked_flag(key, node.value)
            stages[stage][name] = value
            places[name] = node.place
    return Rule(when, Settings(**stages), places)


def read_rules(path: Path) -> list[Rule]:
    root = read_yaml(path)
    if not isinstance(root.value, list):
        raise InputError(f"{root.place}: expected a list of rules, as docs/run.md shows")
    return [as_rule(rule.mapping("a rule", ("when", *Settings._fields))) for rule in root.value]


def known_names(rules: Iterable[Rule], axis: str) -> list[str]:
    """Return the models, methods or sizes that are registered, or that the rules name."""
    registered = {"model": [*MODELS, *NETWORKS], "method": [*METHODS], "size": ["small", "paper"]}
    named = (name for rule in rules for name in rule.when.get(axis, ()) if "*" not in name)
    return [*registered[axis], *named]


def check_conditions(rules: Sequence[Rule], cells: Sequence[Cell]) -> None:
    """Refuse a misspelt `when`, which would leave its rule out without a word."""
    known: dict[str, Collection[str]] = {
        "benchmark": {"own", *BENCHMARKS},
        "rows": {"few", "many"},
        "family": {"lora", *get_args(hub.Family)},
        "augment": {"none", *AUGMENTERS},
        "target_format": {name for each in BENCHMARKS.values() for name in each.target_formats},
    }
    for axis, flag in _DEFINED_BY.items():
        defining = [rule for rule in rules if flag in rule.settings.train]
        known[axis] = {*known_names(defining, axis), *(getattr(cell, axis) for cell in cells)}
    for rule in rules:
        for axis, patterns in rule.when.items():
            for part in "+".join(patterns).split("+"):
                if not any(fnmatchcase(name, part) for name in known[axis]):
                    raise InputError(
                        f"{rule.places[f'when {axis}']}: no {axis} matches {part!r}; choose from "
                        + ", ".join(sorted(known[axis]))
                    )
