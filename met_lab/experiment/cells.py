"""A cell of a grid: one value for each option, as the user asked for it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from data_prep.base.errors import InputError
from data_prep.preparation.options import SHARED_OPTIONS, checked_option
from met_lab.experiment.choices import MODELS
from met_lab.experiment.flags import Flags, as_value, checked_flag
from met_lab.experiment.spec import BASELINE, NONE, Tuning

RUN_AXES = ("model", "method", "size", "preset", "decoder")
# A recipe that runs at both sizes names its preset for one of them.
_PRESETS_BY_SIZE = ("small_preset", "paper_preset")
_NAMES = (*RUN_AXES, *_PRESETS_BY_SIZE, "name")


def option_name(key: str) -> str:
    """Return `dev-fraction` as `dev_fraction`. Flags and augmenters' names keep their dashes."""
    if key.startswith("--"):
        return key
    owner, dot, option = key.rpartition(".")
    return owner + dot + option.replace("-", "_")


def checked_value(name: str, value: object) -> object:
    """Return one value of a grid's entry in its proper type."""
    if name.startswith("--"):
        return checked_flag(name, value)
    if value is None:
        return None
    return str(value) if name in _NAMES else checked_option(name, value)


def replaced_by(names: Iterable[str], earlier: str) -> bool:
    """Return whether options with these names replace an earlier one.

    `copies` also replaces `concat.copies`, and a lexicon replaces the rule for finding one.
    """
    option = earlier.partition(".")[2]
    if option in SHARED_OPTIONS and option in names:
        return True
    return earlier == "lexicon_rule" and "lexicon" in names


@dataclass(frozen=True)
class Cell:
    model: str
    method: str = BASELINE
    # None is the size of the preset, or else small.
    size: str | None = None
    preset: str | None = None
    decoder: str = NONE
    # What reports call the data.
    name: str | None = None
    # The options of `met prepare`.
    data: Mapping[str, object] = field(default_factory=dict)
    flags: Flags = field(default_factory=dict)
    tuning: Tuning | None = None
    # The file and line of each value that a recipe gave.
    places: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(
        cls, values: Mapping[str, object], places: Mapping[str, str], tuning: Tuning | None = None
    ) -> "Cell":
        if "model" not in values:
            raise InputError(f"give --model: {', '.join(MODELS)}")
        cell = cls(model="", places=places, tuning=tuning).with_values(values)
        for_size = values.get(f"{cell.size or 'small'}_preset")
        return cell if cell.preset or not for_size else replace(cell, preset=str(for_size))

    def with_values(self, values: Mapping[str, object]) -> "Cell":
        names = {k: str(v) for k, v in values.items() if k in (*RUN_AXES, "name")}
        flags = {k: as_value(v) for k, v in values.items() if k.startswith("--")}
        data = {k: v for k, v in values.items() if k not in (*_NAMES, *flags)}
        return replace(self, data={**self.data, **data}, flags=self.flags | flags, **names)  # type: ignore[arg-type]

    def without(self, *names: str) -> "Cell":
        """Return the cell without these options of the data, or flags."""
        data = {name: value for name, value in self.data.items() if name not in names}
        flags = {name: value for name, value in self.flags.items() if name not in names}
        return replace(self, data=data, flags=flags)

    @property
    def benchmark(self) -> str | None:
        return str(self.data["benchmark"]) if "benchmark" in self.data else None

    @property
    def augment(self) -> str:
        return str(self.data.get("augment", NONE))

    def values(self) -> dict[str, object]:
        """Return what `of` takes to make this cell."""
        names = {name: getattr(self, name) for name in (*RUN_AXES, "name")}
        return {k: v for k, v in names.items() if v not in (None, NONE)} | {
            **self.data,
            **self.flags,
        }
