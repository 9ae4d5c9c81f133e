"""What augmenters are given, what they return, and how one is registered."""

import inspect
import math
import random
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, NamedTuple, TypeVar, get_type_hints

from pydantic import BaseModel, Field, create_model

from data_prep.analysis.corpus import Analysis
from data_prep.analysis.lexicon import Lexicon
from data_prep.base.errors import InputError
from data_prep.base.limits import MAX_SENTENCE_TOKENS, MAX_TRAINING_ROWS
from data_prep.base.pairs import Pair, Progress, no_progress
from data_prep.base.plugins import Registry
from data_prep.base.validation import Frozen
from data_prep.benchmarks.base import Hints
from data_prep.formats import TargetFormat

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Check = Callable[[Pair], bool]
Copies = Annotated[int, Field(ge=1, le=MAX_TRAINING_ROWS)]
ShareOfRows = Annotated[float, Field(ge=0, le=0.9)]

# A recombining augmenter may build a pair with a held-out combination; a strict one never does.
STRICT, RECOMBINING = TRACKS = "strict", "recombining"
_MOST_COPIES, _USUAL_NEW_ROWS, _DRAWS_PER_ROW = 40, 20_000, 5
_SECONDS_BETWEEN_REPORTS = 3


@dataclass
class Request:
    name: str
    # As the augmenters before this one left them, with their analysis.
    pairs: Sequence[Pair]
    analysis: Analysis
    rng: random.Random
    # The pairs as they were at first, and the entries of their lexicon that may be renamed.
    unaugmented: Sequence[Pair] = ()
    primitives: Lexicon = field(default_factory=dict)
    # Every token of the data, and every fresh one so far.
    taken: set[str] = field(default_factory=set)
    hints: Hints = field(default_factory=Hints)
    target_format: TargetFormat = field(default_factory=TargetFormat)
    progress: Progress = no_progress
    _unsupported: set[int] = field(default_factory=set, init=False)

    def rows_wanted(self, copies: int | None) -> int:
        """Return `copies` for each row. By default small data gets more, having more to gain."""
        rows = len(self.pairs)
        wanted = copies * rows if copies else max(rows, min(_MOST_COPIES * rows, _USUAL_NEW_ROWS))
        check_row_count(rows + wanted)
        return wanted

    def counted(self, items: Sequence[Item], doing: str) -> Iterator[Item]:
        """Yield the items, and report the progress every few seconds."""
        said = -math.inf
        for number, item in enumerate(items):
            if time.monotonic() - said > _SECONDS_BETWEEN_REPORTS:
                said = time.monotonic()
                self.progress(f"{self.name}: {doing}, {number:,} of {len(items):,}")
            yield item

    def first_new(
        self, candidates: Iterable[Pair | None], count: int, check: Check | None = None
    ) -> list[Pair]:
        """Return up to `count` well-formed pairs that pass the check, each with a new source."""
        seen, new = {pair.source for pair in self.pairs}, []
        for pair in candidates:
            if pair and pair.source not in seen and self.accepts(pair, check):
                seen.add(pair.source)
                new.append(pair)
                if len(new) == count:
                    break
        return new

    def accepts(self, pair: Pair, check: Check | None) -> bool:
        if max(len(pair.source), len(pair.target)) > MAX_SENTENCE_TOKENS:
            return False
        if check and not check(pair):
            self._unsupported.add(hash(pair))
            return False
        return self.analysis.grammar.is_well_formed(pair.target)

    def drawn(self, draw: Callable[[], Pair | None], count: int, check: Check | None) -> list[Pair]:
        pairs = (draw() for _ in self.counted(range(_DRAWS_PER_ROW * count), "drawing"))
        return self.first_new(pairs, count, check)

    def notes(self) -> list[str]:
        if not self._unsupported:
            return []
        return [
            f"{self.name} left out {len(self._unsupported):,} pairs that training does not "
            f"support; --set {self.name}.checked=false keeps such pairs, of which many are wrong"
        ]

    def with_new(self, new: list[Pair], cause_of_none: str, originals: float = 0) -> "Augmented":
        """Add the new pairs, and repeat the given ones until they are the share `originals`."""
        if not new:
            # Going on would label unaugmented data as augmented.
            cause = "no new pair that training supports" if self._unsupported else cause_of_none
            raise InputError(f"{self.name} adds nothing: it finds {cause}")
        repeats = max(0, round(originals / (1 - originals) * len(new) / len(self.pairs)) - 1)
        check_row_count((1 + repeats) * len(self.pairs) + len(new))
        pairs = [*self.pairs, *new, *repeats * list(self.pairs)]
        return Augmented(pairs, facts=self.facts_of(new), notes=self.notes())

    def facts_of(self, new: Sequence[Pair]) -> dict[str, object]:
        guesses = sum(self.analysis.grammar.is_a_guess(pair.target) for pair in new)
        return {"new_rows": len(new), "guessed_percent": round(100 * guesses / len(new), 1)}


@dataclass
class Augmented:
    pairs: list[Pair]
    # Each fresh source word, with an original word whose class it takes.
    origins: dict[str, str] = field(default_factory=dict)
    # For the manifest.
    facts: dict[str, object] = field(default_factory=dict)
    # The lines of files for the prepared folder, by name.
    files: dict[str, list[str]] = field(default_factory=dict)
    # The token of each fresh source word.
    lexicon: Lexicon = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


class Augmenter(NamedTuple):
    # Takes a Request, and its options as keywords.
    apply: Callable[..., Augmented]
    options: type[BaseModel]
    track: str
    # What a report must say beside a score.
    caveat: str = ""
    must_come_first: bool = False
    # It gets the targets with all their brackets, even if the model will not.
    wants_trees: bool = False
    # It gets a name of several words as one token.
    wants_whole_names: bool = False


AUGMENTERS = Registry[Augmenter]("augmenter")


def options_of(function: Callable[..., Any]) -> type[BaseModel]:
    """Return a model of its parameters that have a default, whose type is the default one."""
    hints = get_type_hints(function, include_extras=True)
    fields = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if (default := parameter.default) is not parameter.empty:
            fields[name] = hints.get(name, str if default is None else type(default)), default
        elif parameter.kind is parameter.KEYWORD_ONLY:
            raise InputError(f"the option {name!r} needs a default")
    return create_model("Options", __base__=Frozen, **fields)  # type: ignore[call-overload]


def augmenter(
    name: str, track: str, caveat: str = "", **needs: bool
) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        entry = Augmenter(function, options_of(function), track, caveat, **needs)
        AUGMENTERS.add(name, entry, function.__module__)
        return function

    return register


def check_row_count(rows: int) -> None:
    if rows > MAX_TRAINING_ROWS:
        raise InputError(
            f"the training set would have {rows:,} pairs, above the limit of "
            f"{MAX_TRAINING_ROWS:,}; lower --copies, or use less data"
        )
