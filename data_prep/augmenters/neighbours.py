"""The words that training shows side by side, by which a seam in a new source is judged."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

from data_prep.base.pairs import Pair

# It stands before and after every source.
EDGE = ("",)


def neighbours(pairs: Iterable[Pair]) -> Iterator[tuple[str, str]]:
    return (two for pair in pairs for two in pairwise(EDGE + pair.source + EDGE))
