"""Rows that are two other rows joined, as `u word v`, with their targets end to end."""

from collections.abc import Sequence
from typing import NamedTuple

from data_prep.base.pairs import Pair


class Clauses(NamedTuple):
    first: Pair
    link: str
    second: Pair
    # The second clause's target comes first.
    swapped: bool

    def joined(self, first: Pair, second: Pair) -> Pair:
        target = second.target + first.target if self.swapped else first.target + second.target
        return Pair((*first.source, self.link, *second.source), target)


def find_clauses(pairs: Sequence[Pair]) -> dict[Pair, Clauses]:
    """Only rows with one reading and one link, since repeated tokens can match by accident."""
    row_of = {pair.source: pair for pair in pairs}
    found = {}
    for pair in dict.fromkeys(pairs):
        source = pair.source
        candidates = (
            Clauses(first, link, second, swapped)
            for at, link in enumerate(source)
            if (first := row_of.get(source[:at])) and (second := row_of.get(source[at + 1 :]))
            for swapped in (False, True)
        )
        readings = [c for c in candidates if c.joined(c.first, c.second).target == pair.target]
        if len(readings) == 1:
            found[pair] = readings[0]
    links = {each.link for each in found.values()}
    return {p: each for p, each in found.items() if sum(word in links for word in p.source) == 1}
