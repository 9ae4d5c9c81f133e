"""The options of `met prepare`, checked in one place for the command line and for recipes."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from data_prep.augmenters import unmet_need
from data_prep.benchmarks import BENCHMARKS, find_target_format
from data_prep.errors import InputError, choose
from data_prep.limits import MAX_TRAINING_ROWS, MAX_VARIANTS

SUBSET_FILES = ("train", "train_target", "valid", "valid_target", "test", "test_target")
FILE_OPTIONS = (*SUBSET_FILES, "lexicon", "classes")
COLUMN_OPTIONS = ("source_column", "target_column", "case_column")
_RANGES = {
    "variants": (1, MAX_VARIANTS),
    "copies": (1, MAX_TRAINING_ROWS),
    "dev_fraction": (0, 0.9),
    "max_frequency": (0, 1),
    "min_count": (0, MAX_TRAINING_ROWS),
}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


@dataclass(frozen=True)
class PrepareOptions:
    """None means the benchmark's own setting, or else the general default."""

    benchmark: str | None = None
    train: Path | None = None
    train_target: Path | None = None
    valid: Path | None = None
    valid_target: Path | None = None
    test: Path | None = None
    test_target: Path | None = None
    source_column: str | None = None
    target_column: str | None = None
    case_column: str | None = None
    split_punctuation: bool = False
    target_format: str | None = None
    lexicon: Path | None = None
    classes: Path | None = None
    augment: str = "none"
    variants: int | None = None
    copies: int | None = None
    primitives: str | None = None
    max_frequency: float | None = None
    min_count: int | None = None
    dev_fraction: float | None = None
    seed: int = 1

    def __post_init__(self) -> None:
        if self.benchmark is not None:
            choose("benchmark", self.benchmark, BENCHMARKS)
            self._refuse((*SUBSET_FILES, *COLUMN_OPTIONS), "is for your own data, not a benchmark")
        elif self.train is None or self.test is None:
            raise InputError("name a benchmark, such as scan/jump, or give --train and --test")
        if self.valid is None:
            self._refuse(("valid_target",), "needs --valid")
        for name in OPTION_NAMES:
            if need := unmet_need(name, self.augment):
                self._refuse((name,), f"needs {need}")
        if self.split_punctuation:
            self._refuse(("target_format",), "cannot go with --split-punctuation")
        find_target_format(self.format_name, self.benchmark)
        for name, (lowest, highest) in _RANGES.items():
            value = getattr(self, name)
            kinds = (int, float) if name in ("dev_fraction", "max_frequency") else int
            if value is not None and not (isinstance(value, kinds) and lowest <= value <= highest):
                raise InputError(f"{flag(name)} must be from {lowest} to {highest:,}, not {value}")

    @property
    def format_name(self) -> str:
        return "punctuation" if self.split_punctuation else self.target_format or "plain"

    def _refuse(self, names: tuple[str, ...], reason: str) -> None:
        for name in names:
            if getattr(self, name) is not None:
                raise InputError(f"{flag(name)} {reason}")


OPTION_NAMES = tuple(field.name for field in fields(PrepareOptions))


def given_options(values: Mapping[str, Any]) -> dict[str, Any]:
    """Those of `values` that are options of `met prepare` and are set."""
    return {
        name: Path(value) if name in FILE_OPTIONS else value
        for name, value in values.items()
        if name in OPTION_NAMES and value is not None and value is not False
    }
