"""Rows that are two other rows joined, as `u word v` or `u v`, with their targets end to end."""

from collections.abc import Sequence
from typing import NamedTuple

from data_prep.base.pairs import Pair, Sentence


class Clauses(NamedTuple):
    first: Pair
    link: Sentence
    second: Pair
    # The second clause's target comes first.
    swapped: bool

    def joined(self, first: Pair, second: Pair) -> Pair:
        target = second.target + first.target if self.swapped else first.target + second.target
        return Pair(first.source + self.link + second.source, target)


def find_clauses(pairs: Sequence[Pair]) -> dict[Pair, Clauses]:
    """Only rows with one reading: in others, a token may belong to either clause."""
    row_of = {pair.source: pair for pair in pairs}
    found = {}
    for pair in dict.fromkeys(pairs):
        source = pair.source
        candidates = (
            Clauses(first, source[end:start], second, swapped)
            for end in range(1, len(source))
            if (first := row_of.get(source[:end]))
            for start in (end, end + 1)
            if (second := row_of.get(source[start:]))
            for swapped in (False, True)
        )
        readings = [c for c in candidates if c.joined(c.first, c.second).target == pair.target]
        if len(readings) == 1:
            found[pair] = readings[0]
    return found
