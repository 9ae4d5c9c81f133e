"""What each held-out example has that training lacks, and which examples share a template."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise

from data_prep.base.pairs import Pair, Sentence, source_words, target_words
from data_prep.splitting.structure import Structure

NOTHING_NEW = "nothing"


class Novelty:
    def __init__(self, structure: Structure, train: Sequence[Pair]) -> None:
        self._structure = structure
        self._words, self._tokens = source_words(train), target_words(train)
        targets = {pair.target for pair in train}
        self._parts = {part for target in targets for part in self._local_structures(target)}
        self._longest = max(map(len, targets))

    def _local_structures(self, target: Sentence) -> Sequence[Hashable]:
        """Return each function with each of its arguments, or a plain sequence's bigrams."""
        if self._structure.kind == "tokens":
            return list(pairwise(target))
        return self._structure.compounds(target)

    def _kinds(self, pair: Pair) -> Iterator[str]:
        if not self._words.issuperset(pair.source):
            yield "source word"
        if not self._tokens.issuperset(pair.target):
            yield "target token"
        if not self._parts.issuperset(self._local_structures(pair.target)):
            yield "local structure"
        if len(pair.target) > self._longest:
            yield "length"

    def of(self, pair: Pair) -> list[str]:
        return list(self._kinds(pair)) or [NOTHING_NEW]


def template_numbers(structure: Structure, pairs: Sequence[Pair]) -> list[int]:
    numbers: dict[Hashable, int] = {}
    return [numbers.setdefault(structure.template(p.target), len(numbers)) for p in pairs]
