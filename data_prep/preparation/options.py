"""The options of `met prepare`: declared and checked once, for commands, recipes and Python."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from data_prep.augmenters import AUGMENTERS, find_augmenters, unmet_need
from data_prep.augmenters.base import Copies
from data_prep.augmenters.renaming import Count, Share, Variants, Words
from data_prep.base.errors import InputError, choose
from data_prep.base.validation import Frozen, checked
from data_prep.benchmarks import BENCHMARKS, find_target_format
from data_prep.metrics import EXACT_MATCH, EXAMPLE_METRICS, VALIDATORS

SUBSET_FILES = ("train", "train_target", "valid", "valid_target", "test", "test_target")
FILE_OPTIONS = (*SUBSET_FILES, "lexicon", "classes")
COLUMN_OPTIONS = ("source_column", "target_column", "case_column")
# Each goes to every augmenter that has an option of its name.
SHARED_OPTIONS = ("variants", "copies", "primitives", "max_frequency", "min_count")

_OWN, _AUGMENT = "Your own data", "Augmentation"
_PAIRS, _TARGETS = (
    "A file of pairs, such as TSV, CSV or JSON Lines.",
    "The targets, for two parallel files.",
)
_COLUMN = "A column's name, or its number from 1."


def flag(name: str) -> str:
    if name.startswith("--"):
        return name
    return f"--set {name}" if "." in name else "--" + name.replace("_", "-")


def _help(panel: str | None, text: str) -> Any:
    return Field(title=panel, description=text)


class PrepareOptions(Frozen):
    """None means the benchmark's own setting, or else the general default."""

    benchmark: str | None = None
    train: Annotated[Path | None, _help(_OWN, f"{_PAIRS} It may replace a benchmark's.")] = None
    train_target: Annotated[Path | None, _help(_OWN, _TARGETS)] = None
    valid: Annotated[Path | None, _help(_OWN, _PAIRS)] = None
    valid_target: Annotated[Path | None, _help(_OWN, _TARGETS)] = None
    test: Annotated[Path | None, _help(_OWN, _PAIRS)] = None
    test_target: Annotated[Path | None, _help(_OWN, _TARGETS)] = None
    source_column: Annotated[str | None, _help(_OWN, f"{_COLUMN} Several, as 1,3, are joined.")] = (
        None
    )
    target_column: Annotated[str | None, _help(_OWN, _COLUMN)] = None
    case_column: Annotated[str | None, _help(_OWN, _COLUMN)] = None
    encoding: Annotated[str | None, _help(_OWN, "Such as cp1252, if it is not Unicode.")] = None
    split_punctuation: Annotated[
        bool, _help(_OWN, "Split targets like f(g(x)); they are joined again for scoring.")
    ] = False
    split_characters: Annotated[
        bool, _help(_OWN, "Split the target and the source's first column into characters.")
    ] = False
    target_format: Annotated[
        str | None,
        _help(
            _AUGMENT,
            "plain or characters; COGS: tree, flat, short; SLOG: tree, flat; SCAN: marked.",
        ),
    ] = None
    lexicon: Annotated[Path | None, _help(_OWN, "Lines of: source word, tab, target token.")] = None
    lexicon_rule: Annotated[
        Literal["jiang", "alignment"] | None,
        _help(_OWN, "How to find the lexicon: jiang, or alignment for natural language."),
    ] = None
    classes: Annotated[Path | None, _help(_OWN, "Lines of: source word, tab, class.")] = None
    augment: Annotated[str, _help(_AUGMENT, f"none, {', '.join(AUGMENTERS)}, or a+b.")] = "none"
    variants: Annotated[
        Variants | None,
        _help(_AUGMENT, "Made-up words for each primitive (prim2primx) or class (artificial)."),
    ] = None
    copies: Annotated[
        Copies | None, _help(_AUGMENT, "New pairs for each training pair, at most.")
    ] = None
    primitives: Annotated[Words | None, _help(_AUGMENT, "The words to change, as W,W.")] = None
    max_frequency: Annotated[
        Share | None, _help(_AUGMENT, "Leave alone words in more than this share of sentences.")
    ] = None
    min_count: Annotated[Count | None, _help(_AUGMENT, "Leave alone words in fewer sentences.")] = (
        None
    )
    validator: Annotated[
        str | None, _help(_AUGMENT, "A plugin's check of added pairs, and of outputs.")
    ] = None
    train_size: Annotated[
        Annotated[int, Field(ge=1)] | None,
        _help(None, "Train on only this many pairs, which each seed draws; or on all."),
    ] = None
    dev_fraction: Annotated[
        Annotated[float, Field(ge=0, le=0.9)] | None,
        _help(
            None,
            "The share of the test set that picks the checkpoint where there is no dev set: 0.1 on "
            "a benchmark, and 0 on your own files. 0 scores the last checkpoint on all of it.",
        ),
    ] = None
    metric: Annotated[
        str | None,
        _help(None, "The metric that picks the checkpoint and heads the table, or a plugin's."),
    ] = None
    select_by: Annotated[
        Literal["consistency"] | None,
        _help(None, "consistency: pick the checkpoint with no test data, by two dropout passes."),
    ] = None
    test_sample: Annotated[
        Annotated[int, Field(ge=1)] | None,
        _help(None, "Score only this many test examples, the same random ones in every run."),
    ] = None
    # It leaves out the test set, and says how to make dev.
    for_tuning: Literal["usual", "template", "length", "mcd"] | None = None
    seed: int = 1
    # One augmenter's options, as NAME.OPTION.
    by_augmenter: dict[str, object] = Field(default_factory=dict)

    @classmethod
    def of(cls, values: Mapping[str, object], needs_test: bool = True) -> "PrepareOptions":
        """Check options and NAME.OPTIONs that name their data. None stands for no value."""
        options = cls.in_memory(values)
        needs_test = needs_test and not options.for_tuning
        if not (options.benchmark or (options.train and (options.test or not needs_test))):
            files = "--train and --test" if needs_test else "--train"
            raise InputError(f"name a benchmark, such as scan/jump, or give {files}")
        return options

    @classmethod
    def in_memory(cls, values: Mapping[str, object]) -> "PrepareOptions":
        """Check options for pairs that the caller has already read."""
        given = {k: checked_option(k, v) for k, v in values.items() if v is not None}
        own = {name: given.pop(name) for name in sorted(given) if "." in name}
        return cls(**given, by_augmenter=own)

    @model_validator(mode="after")
    def _fit_together(self) -> "PrepareOptions":
        find_augmenters(self.augment)
        if self.benchmark is not None:
            reading = () if self.train else ("train_target", *COLUMN_OPTIONS)
            own = (*SUBSET_FILES[2:], *reading, "split_characters")
            self._refuse(own, "is for your own data, not a benchmark")
        elif self.test is None:
            self._refuse(("test_target",), "needs --test")
            if self.dev_fraction and not self.valid:
                raise InputError("--dev-fraction needs --test")
        if self.valid is None:
            self._refuse(("valid_target",), "needs --valid")
        if not self.given().keys() & FILE_OPTIONS:
            self._refuse(("encoding",), "is for your own files")
        for name in self.given():
            if need := unmet_need(name, self.augment):
                self._refuse((name,), f"needs {need}")
        if self.select_by:
            self._refuse(
                ("dev_fraction", "valid"), "cannot go with --select-by, which makes its own dev set"
            )
        if self.for_tuning:
            self._refuse(("select_by",), "gives no dev score to tune on")
        if self.lexicon:
            self._refuse(("lexicon_rule",), "cannot go with --lexicon")
        if self.split_punctuation:
            self._refuse(("target_format",), "cannot go with --split-punctuation")
        if self.split_characters:
            self._refuse(
                ("split_punctuation", "target_format"), "cannot go with --split-characters"
            )
        find_target_format(self.format_name, self.benchmark)
        return self

    def _refuse(self, names: tuple[str, ...], reason: str) -> None:
        for name in names:
            if name in self.given():
                raise InputError(f"{flag(name)} {reason}")

    def given(self) -> dict[str, Any]:
        """Return the options that have a value, as `of` takes them."""
        values = {name: getattr(self, name) for name in OPTION_NAMES}
        general = {k: v for k, v in values.items() if v is not None and v is not False}
        return general | self.by_augmenter

    def for_augmenter(self, name: str) -> dict[str, object]:
        given, taken = self.given(), AUGMENTERS[name].options.model_fields
        shared = {k: given[k] for k in SHARED_OPTIONS if k in given and k in taken}
        return shared | {k: given[f"{name}.{k}"] for k in taken if f"{name}.{k}" in given}

    @property
    def has_dev_set(self) -> bool:
        """False if the last checkpoint is scored. A user's own test set chooses nothing unasked."""
        if self.dev_fraction is not None:
            return self.dev_fraction > 0
        return bool(self.benchmark or self.valid or self.select_by or self.for_tuning)

    @property
    def format_name(self) -> str:
        if self.split_characters:
            return "characters"
        return "punctuation" if self.split_punctuation else self.target_format or "plain"


def metric_of(options: Mapping[str, Any]) -> str:
    """Return the metric that was asked for, or else the benchmark's official one."""
    benchmark = BENCHMARKS.get(options.get("benchmark", ""))
    return options.get("metric") or (benchmark.metric if benchmark else EXACT_MATCH)


OPTION_NAMES = tuple(name for name in PrepareOptions.model_fields if name != "by_augmenter")


def _forms(value: Any) -> Iterator[Any]:
    """Yield the value, and the lists that a text may stand for, as JSON or as `a,b`."""
    yield value
    if isinstance(value, str):
        with suppress(ValueError):
            yield json.loads(value)
        yield value.split(",")


def checked_option(name: str, value: Any) -> Any:
    """Return the value of an option, or of NAME.OPTION, in its proper type."""
    if "." in name:
        owner, _, option = name.partition(".")
        model = choose("augmenter", owner, AUGMENTERS).options
        choose(f"option of {owner}", option, model.model_fields)
        for form in _forms(value):
            with suppress(InputError):
                return checked(model, option, form, flag(name))
        return checked(model, option, value, flag(name))
    choose("option", name, dict.fromkeys(OPTION_NAMES))
    if name == "train_size" and value == "all":
        return None
    value = checked(PrepareOptions, name, value, flag(name))
    if name == "benchmark":
        choose("benchmark", value, BENCHMARKS)
    elif name == "metric":
        choose("metric", value, EXAMPLE_METRICS)
    elif name == "validator" and value not in VALIDATORS:
        raise InputError(f"unknown validator {value!r}; give --plugin with the file that has it")
    elif name == "augment":
        find_augmenters(value)
    elif name in FILE_OPTIONS and not value.exists():
        raise InputError(f"{value}: No such file, for {flag(name)}")
    return value
