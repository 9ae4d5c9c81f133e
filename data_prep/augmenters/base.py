"""What augmenters are given, what they return, and how one is registered."""

import inspect
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, NamedTuple, TypeVar, get_type_hints

from pydantic import BaseModel, Field, create_model

from data_prep.base.errors import InputError
from data_prep.base.limits import MAX_TRAINING_ROWS
from data_prep.base.pairs import Pair
from data_prep.base.plugins import Registry
from data_prep.base.validation import Frozen
from data_prep.benchmarks.base import Hints
from data_prep.formats import TargetFormat
from data_prep.words.classes import Classes
from data_prep.words.lexicon import Lexicon

Function = TypeVar("Function", bound=Callable[..., Any])
Copies = Annotated[int, Field(ge=1, le=MAX_TRAINING_ROWS)]

# A recombining augmenter may build a pair with a held-out combination; a strict one never does.
STRICT, RECOMBINING = TRACKS = "strict", "recombining"


@dataclass
class Request:
    name: str
    # As the augmenters before this one left them, and as they were at first.
    pairs: Sequence[Pair]
    unaugmented: Sequence[Pair]
    rng: random.Random
    lexicon: Lexicon = field(default_factory=dict)
    classes: Classes = field(default_factory=dict)
    # Every token of the data, and every fresh one so far.
    taken: set[str] = field(default_factory=set)
    hints: Hints = field(default_factory=Hints)
    target_format: TargetFormat = field(default_factory=TargetFormat)


@dataclass
class Augmented:
    pairs: list[Pair]
    # Each fresh source word, with an original word whose class it takes.
    origins: dict[str, str] = field(default_factory=dict)
    # For the manifest.
    facts: dict[str, Any] = field(default_factory=dict)
    # The lines of files for the prepared folder, by name.
    files: dict[str, list[str]] = field(default_factory=dict)


class Augmenter(NamedTuple):
    # Takes a Request, and its options as keywords.
    apply: Callable[..., Augmented]
    options: type[BaseModel]
    track: str
    # What a report must say beside a score.
    caveat: str = ""
    must_come_first: bool = False


AUGMENTERS = Registry[Augmenter]("augmenter")


def options_of(function: Callable[..., Any]) -> type[BaseModel]:
    """Its parameters that have a default. One without an annotation takes the default's type."""
    hints = get_type_hints(function, include_extras=True)
    fields: dict[str, Any] = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if (default := parameter.default) is not parameter.empty:
            fields[name] = hints.get(name, str if default is None else type(default)), default
        elif parameter.kind is parameter.KEYWORD_ONLY:
            raise InputError(f"the option {name!r} needs a default")
    return create_model("Options", __base__=Frozen, **fields)


def augmenter(
    name: str, track: str, caveat: str = "", must_come_first: bool = False
) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        entry = Augmenter(function, options_of(function), track, caveat, must_come_first)
        AUGMENTERS.add(name, entry, function.__module__)
        return function

    return register


def check_row_count(rows: int) -> None:
    if rows > MAX_TRAINING_ROWS:
        raise InputError(
            f"the training set would have {rows:,} rows, above the limit of "
            f"{MAX_TRAINING_ROWS:,}; lower --copies, or use less data"
        )
