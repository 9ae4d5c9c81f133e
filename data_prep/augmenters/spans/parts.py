"""A span of a source with the tokens that it stands for, and whether the two can be trusted."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from itertools import groupby
from typing import NamedTuple

from data_prep.analysis.cues import Cues
from data_prep.base.pairs import Pair, Sentence

_MOST_CONTRADICTED = 0.1


class Part(NamedTuple):
    pair: Pair
    start: int
    end: int
    tokens: Sentence
    # The rest of the target: what stands before, between and after the copies of `tokens`.
    gaps: tuple[Sentence, ...]
    # A part may go where one of its kind has stood in a slot of this kind.
    kind: Hashable
    slot: Hashable
    # Parts, and surroundings, that differ only in their names have one shape.
    shape: Hashable
    surroundings: Hashable
    # How many words on its left and right mean nothing, and so may come along or be left out.
    spare: tuple[int, int] = (0, 0)

    @property
    def words(self) -> Sentence:
        return self.pair.source[self.start : self.end]

    def target_with(self, tokens: Sentence) -> Sentence:
        return self.gaps[0] + tuple(token for gap in self.gaps[1:] for token in tokens + gap)


def is_self_contained(part: Part, cues: Cues) -> bool:
    """Tell whether the part's words explain its tokens, and the other words the other tokens."""
    source, target, _ = part.pair
    rest = cues.unmatched(source[: part.start] + source[part.end :], part.target_with(()))
    is_explained = cues.are_understood(part.tokens) and not cues.unmatched(part.words, part.tokens)
    # A rare wording elsewhere in the pair is no fault of the part.
    return is_explained and rest <= cues.unmatched(source, target)


def trustworthy(parts: Sequence[Part]) -> list[Part]:
    """Drop the shapes that change the target around them, as no part put in their place would.

    Single words show what the target around a place is. A longer shape must agree with shorter
    trusted ones somewhere, and disagree in no kind of slot.
    """
    trusted: list[Part] = []
    known: dict[Hashable, set[Hashable]] = defaultdict(set)
    for length, group in groupby(sorted(parts, key=_length), _length):
        alike = list(group)
        checked = [part for part in alike if _place(part) in known]
        tried = Counter((part.shape, part.slot) for part in checked)
        failed = Counter((p.shape, p.slot) for p in checked if p.gaps not in known[_place(p)])
        doubted = {key[0] for key, n in failed.items() if n > _MOST_CONTRADICTED * tried[key]}
        shapes = {shape for shape, _ in tried} - doubted
        uses = {(part.kind, part.slot) for part in checked if part.gaps in known[_place(part)]}
        for part in alike:
            if length == 1 or (part.shape in shapes and (part.kind, part.slot) in uses):
                trusted.append(part)
                known[_place(part)].add(part.gaps)
    return trusted


def _length(part: Part) -> int:
    return part.end - part.start


def _place(part: Part) -> tuple[Sentence, Sentence]:
    return part.pair.source[: part.start], part.pair.source[part.end :]
