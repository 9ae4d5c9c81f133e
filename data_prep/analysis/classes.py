"""Word classes from a training set's sources: words that may replace one another."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from data_prep.base.pairs import Sentence

Classes = dict[str, str]

_MIN_SHARED_CONTEXTS = 0.8
_SMALL_VOCABULARY = 50
_MAX_VOCABULARY_FOR_CONTEXTS = 2_000
_MAX_SHARE_OF_LONE_CONTEXTS = 0.02
_EDGE = ""


def induce_classes(sources: Iterable[Sentence]) -> Classes:
    """Group words by their contexts where those recur, as in SCAN, and else by clustering.

    When many contexts are seen only once, rare words would chain every class into one.
    """
    trigrams = _trigrams(sources)
    vocabulary = {word for _, word, _ in trigrams}
    lone = sum(count == 1 for count in trigrams.values())
    contexts_recur = lone <= _MAX_SHARE_OF_LONE_CONTEXTS * trigrams.total()
    if len(vocabulary) <= (_MAX_VOCABULARY_FOR_CONTEXTS if contexts_recur else _SMALL_VOCABULARY):
        groups = _context_groups(trigrams)
        if not (contexts_recur or _most_have_company(groups)):
            # Too few rows to show a word between all of its neighbours, but maybe beside them.
            beside: list[tuple[str | None, str, str | None]]
            beside = [(left, word, None) for left, word, _ in trigrams]
            beside += [(None, word, right) for _, word, right in trigrams]
            groups = max(groups, _context_groups(dict.fromkeys(beside)), key=_with_company)
        if contexts_recur or _most_have_company(groups):
            return _numbered(groups)
    from data_prep.analysis.clustering import cluster_words

    return _numbered(cluster_words(trigrams))


def _with_company(groups: Sequence[Sequence[str]]) -> int:
    return sum(len(group) for group in groups if len(group) > 1)


def _most_have_company(groups: Sequence[Sequence[str]]) -> bool:
    return 2 * _with_company(groups) >= sum(map(len, groups))


def context_classes(sources: Iterable[Sentence]) -> Classes:
    """Group words by their contexts, in a regular language where one use shows a word's class."""
    return _numbered(_context_groups(_trigrams(sources)))


def _trigrams(sources: Iterable[Sentence]) -> Counter[tuple[str, str, str]]:
    trigrams: Counter[tuple[str, str, str]] = Counter()
    for source in sources:
        trigrams.update(zip((_EDGE, *source), source, (*source[1:], _EDGE), strict=False))
    return trigrams


def _context_groups(trigrams: Iterable[tuple[str | None, str, str | None]]) -> list[list[str]]:
    """Join two words when most (left, right) neighbours of the rarer are the other's too."""
    import numpy as np
    from scipy import sparse
    from scipy.sparse.csgraph import connected_components

    words: dict[str, int] = {}
    contexts: dict[tuple[str | None, str | None], int] = {}
    cells = [
        (words.setdefault(word, len(words)), contexts.setdefault((left, right), len(contexts)))
        for left, word, right in trigrams
    ]
    seen = sparse.csr_matrix((np.ones(len(cells)), tuple(zip(*cells, strict=True))))
    shared = (seen @ seen.T).toarray()
    sizes = shared.diagonal()
    joined = shared / np.minimum.outer(sizes, sizes) >= _MIN_SHARED_CONTEXTS
    _, labels = connected_components(joined)
    return list(members_by_class(dict(zip(words, map(str, labels), strict=True))).values())


def _numbered(groups: Iterable[Sequence[str]]) -> Classes:
    ordered = sorted((sorted(group) for group in groups), key=lambda group: (-len(group), group))
    return {word: f"class{number}" for number, group in enumerate(ordered, 1) for word in group}


def members_by_class(classes: Mapping[str, str]) -> dict[str, list[str]]:
    members = defaultdict(list)
    for word, name in classes.items():
        members[name].append(word)
    return dict(members)
