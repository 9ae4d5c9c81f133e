"""A target's template, atoms and compounds, and how far two sets of targets differ in them."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from functools import cache, cached_property
from itertools import pairwise

from data_prep.analysis.corpus import Analysis
from data_prep.analysis.lexicon import jiang_lexicon
from data_prep.analysis.syntax import Node, unglued
from data_prep.base.pairs import Pair, Sentence
from data_prep.splitting import sql

# The weight of training in the Chernoff coefficient (Keysers et al., 2020).
ATOM_WEIGHT, COMPOUND_WEIGHT = 0.5, 0.1
_MOSTLY = 0.75


class Structure:
    """Of targets that are plain sequences. Each method sees the target alone."""

    kind = "tokens"

    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis

    @cached_property
    def copied(self) -> set[str]:
        """The tokens that the source also has, in most of their pairs."""
        rows: Counter[str] = Counter()
        copies: Counter[str] = Counter()
        for pair in self.analysis.pairs:
            tokens = set(unglued(pair.target))
            words = {word.casefold() for word in self.analysis.spelling.copies(pair.source)}
            rows.update(tokens)
            copies.update(token for token in tokens if token.casefold() in words)
        return {token for token, count in copies.items() if count > rows[token] / 2}

    @cached_property
    def _constants(self) -> set[str]:
        counts = self.analysis.counts
        numbers = filter(str.isdecimal, counts.tokens)
        return {*self.copied, *numbers, *jiang_lexicon(counts).values()}

    @cached_property
    def _is_mostly_copied(self) -> bool:
        tokens = [token for pair in self.analysis.pairs for token in pair.target]
        return sum(token in self.copied for token in tokens) > _MOSTLY * len(tokens)

    def template(self, target: Sentence) -> Hashable:
        """Return the target with a placeholder for each number, and each token that a word names.

        Where most tokens are copied, that would leave only the length, so they keep their class.
        """
        if self._is_mostly_copied:
            return tuple(self._class_of_copy.get(token, token) for token in target)
        constants = self._constants
        numbers: dict[str, int] = {}
        return tuple(numbers.setdefault(t, len(numbers)) if t in constants else t for t in target)

    @cached_property
    def _class_of_copy(self) -> dict[str, str]:
        copies, classes = self.analysis.counts.copies, self.analysis.classes
        return {token: classes[word] for word, token in copies.items()}

    def atoms(self, target: Sentence) -> list[str]:
        return list(target)

    def functions(self, target: Sentence) -> list[str]:
        """Return the atoms that take arguments."""
        return []

    def compounds(self, target: Sentence) -> list[Hashable]:
        return [*pairwise(target), *pairwise(pairwise(target))]


class _Trees(Structure):
    kind = "trees"

    def _tree(self, target: Sentence) -> tuple[Sentence, Node]:
        tokens = unglued(target)
        return tokens, self.analysis.syntax.tree(tokens)

    def template(self, target: Sentence) -> Hashable:
        """Return each function with the functions that it holds, and labels as in `label = value`.

        Any other plain argument leaves no trace, not even a gap.
        """
        tokens, root = self._tree(target)

        def kept(node: Node) -> str:
            if node.head:
                return node.head
            end = node.end + 1 if tokens[node.end : node.end + 1] == ("=",) else node.end
            label, equals, _ = "".join(tokens[node.start : end]).partition("=")
            return label + equals if label and equals else ""

        functions = [root, *(node for *_, node in root.below() if node.head)]
        return tuple(tuple(filter(None, map(kept, node.children))) for node in functions)

    def atoms(self, target: Sentence) -> list[str]:
        return [token for token in unglued(target) if not self.analysis.syntax.is_syntax(token)]

    def functions(self, target: Sentence) -> list[str]:
        return [node.head for *_, node in self._tree(target)[1].below() if node.head]

    def compounds(self, target: Sentence) -> list[Hashable]:
        """Return each function with each of its arguments, as in Shaw et al. (2021)."""
        nodes = self._tree(target)[1].below()
        return [(parent.head, place, child.label) for parent, place, child in nodes if parent.head]


class _Queries(Structure):
    kind = "SQL"

    def __init__(self, analysis: Analysis) -> None:
        super().__init__(analysis)
        self._parts = cache(sql.parts)

    def template(self, target: Sentence) -> str:
        return sql.template(target)

    def atoms(self, target: Sentence) -> list[str]:
        parts = self._parts(self.template(target))
        return parts.operators + parts.names

    def functions(self, target: Sentence) -> list[str]:
        return self._parts(self.template(target)).operators

    def compounds(self, target: Sentence) -> list[Hashable]:
        return self._parts(self.template(target)).compounds


def structure_of(pairs: Sequence[Pair]) -> Structure:
    """Read the targets as SQL if most are, else as trees if most are, else as sequences."""
    analysis = Analysis(pairs)
    if sql.are_queries(list(dict.fromkeys(pair.target for pair in pairs))):
        return _Queries(analysis)
    return _Trees(analysis) if analysis.syntax.makes_trees else Structure(analysis)


def divergence(train: Iterable[Iterable], test: Iterable[Iterable], weight: float) -> float:
    """Return 1 - sum_k p_k^weight q_k^(1 - weight), over the items of all rows."""
    p, q = (Counter(item for row in rows for item in row) for rows in (train, test))
    if not (p and q):
        return 0.0
    overlap = sum(p[item] ** weight * count ** (1 - weight) for item, count in q.items())
    return max(0.0, 1 - overlap / (p.total() ** weight * q.total() ** (1 - weight)))
