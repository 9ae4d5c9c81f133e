"""A pair's atoms, compounds and template, and how far two sets of pairs differ in them."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from itertools import pairwise

from data_prep.base.pairs import Pair
from data_prep.formats.brackets import Brackets, Node
from data_prep.words.lexicon import induce_lexicon

# The weight of training in the Chernoff coefficient (Keysers et al., 2020).
ATOM_WEIGHT, COMPOUND_WEIGHT = 0.5, 0.1


class Structure:
    """Read from the target where targets are trees, as Shaw et al. (2021) do; else the source."""

    def __init__(self, pairs: Sequence[Pair]) -> None:
        self._brackets = Brackets([pair.target for pair in pairs])
        self.is_of_trees = self._brackets.make_trees
        self._lexicon = {} if self.is_of_trees else induce_lexicon(pairs)

    def _links(self, pair: Pair) -> Iterable[tuple[Node, int, Node]]:
        return self._brackets.tree(pair.target).below()

    def atoms(self, pair: Pair) -> list[str]:
        if self.is_of_trees:
            return [token for token in pair.target if not self._brackets.is_syntax(token)]
        return list(pair.source)

    def functions(self, pair: Pair) -> list[str]:
        """The atoms that a template keeps, where there are trees."""
        if not self.is_of_trees:
            return []
        return [child.head for *_, child in self._links(pair) if child.head]

    def compounds(self, pair: Pair) -> list[Hashable]:
        """A function with one of its arguments; or two or three words in a row."""
        if not self.is_of_trees:
            return [*pairwise(pair.source), *pairwise(pairwise(pair.source))]
        return [
            (parent.head, place, child.head or " ".join(pair.target[child.start : child.end]))
            for parent, place, child in self._links(pair)
            if parent.head
        ]

    def template(self, pair: Pair) -> Hashable:
        """The target without its plain arguments; or without the tokens that words name."""
        if self.is_of_trees:
            return tuple((place, child.head) for _, place, child in self._links(pair))
        named = {*pair.source, *map(self._lexicon.get, pair.source)}
        numbers: dict[str, int] = {}
        return tuple(numbers.setdefault(t, len(numbers)) if t in named else t for t in pair.target)


def divergence(train: Iterable[Iterable], test: Iterable[Iterable], weight: float) -> float:
    """1 - sum_k p_k^weight q_k^(1 - weight), over the items of all rows."""
    p, q = (Counter(item for row in rows for item in row) for rows in (train, test))
    if not (p and q):
        return 0.0
    overlap = sum(p[item] ** weight * count ** (1 - weight) for item, count in q.items())
    return max(0.0, 1 - overlap / (p.total() ** weight * q.total() ** (1 - weight)))
