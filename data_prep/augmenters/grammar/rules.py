"""Rules with slots, and the derivations that they make."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from data_prep.base.pairs import Sentence

# A word, or the number of a slot.
Symbol = str | int
Side = tuple[Symbol, ...]


class Rule(NamedTuple):
    """The source holds each slot once, numbered from 0; the target holds each once or more."""

    source: Side
    target: Side

    @classmethod
    def renumbered(cls, source: Side, target: Side) -> "Rule":
        number = {slot: new for new, slot in enumerate(slots_in(source))}
        return cls(*(tuple(map(number.get, side, side)) for side in (source, target)))  # type: ignore[arg-type]

    @property
    def size(self) -> int:
        return len(self.source) + len(self.target)

    def __str__(self) -> str:
        sides = (" ".join(s if isinstance(s, str) else f"[{s + 1}]" for s in side) for side in self)
        return " -> ".join(sides)


def slots_in(side: Side) -> list[int]:
    return [symbol for symbol in side if isinstance(symbol, int)]


def filled(side: Side, fillers: Sequence[Sentence]) -> Sentence:
    words: list[str] = []
    for symbol in side:
        words += [symbol] if isinstance(symbol, str) else fillers[symbol]
    return tuple(words)


# The place of a rule in a grammar's list, and the number of one of its slots.
Slot = tuple[int, int]
ROOT: Slot = (-1, 0)
# A slot, and the rule that fills it.
Filling = tuple[Slot, int]
# For each slot, a number for each rule that may fill it.
BySlot = dict[Slot, dict[int, float]]


class Derivation(NamedTuple):
    rule: int
    children: tuple["Derivation", ...]
    target: Sentence
    # The product of its fillings' supports.
    support: float

    def fillings(self, slot: Slot = ROOT) -> Iterator[Filling]:
        yield slot, self.rule
        for number, child in enumerate(self.children):
            yield from child.fillings((self.rule, number))
