"""Word classes for natural language, by the exchange algorithm (Kneser and Ney, 1993).

Each word in turn moves to the class that makes the text likeliest under a class bigram model.
"""

import math
from collections import Counter
from collections.abc import Mapping

import numpy as np
from scipy import sparse
from scipy.special import xlogy

_MAX_CLASSES = 64
_MAX_PASSES = 8
_MIN_COUNT = 2  # One sighting says too little; such a word stays alone.


def cluster_words(trigrams: Mapping[tuple[str, str, str], int]) -> list[list[str]]:
    """Group the middle words of (left, word, right) counts; "" stands for a sentence's edge."""
    counts: Counter[str] = Counter()
    bigrams: Counter[tuple[str, str]] = Counter()
    for (left, word, right), count in trigrams.items():
        counts[word] += count
        bigrams[left, word] += count
        if not right:
            bigrams[word, right] += count
    ranked = sorted(counts, key=lambda word: (-counts[word], word))
    words = [word for word in ranked if counts[word] >= _MIN_COUNT]
    alone = [[word] for word in ranked[len(words) :]]
    if not words:
        return alone

    rare, edge = len(words), len(words) + 1
    index = {word: number for number, word in enumerate(words)} | {"": edge}
    rows, columns = ([index.get(pair[side], rare) for pair in bigrams] for side in (0, 1))
    follows = sparse.csr_matrix(
        (list(bigrams.values()), (rows, columns)), shape=(edge + 1, edge + 1), dtype=np.float64
    )
    class_count = min(_MAX_CLASSES, math.ceil(math.sqrt(len(words))))
    groups: list[list[str]] = [[] for _ in range(class_count)]
    for word, label in zip(words, _exchange(follows, class_count), strict=False):
        groups[label].append(word)
    return [group for group in groups if group] + alone


def _exchange(follows: sparse.csr_matrix, class_count: int) -> np.ndarray:
    """Labels (V,) for bigram counts (V, V), frequent words first. The last two rows stay put."""
    movable = follows.shape[0] - 2
    labels = np.arange(movable + 2) % class_count
    labels[movable:] = class_count, class_count + 1
    repeats = follows.diagonal()
    after = (follows - sparse.diags(repeats)).tocsr()
    before = after.T.tocsr()
    cells = follows.tocoo()
    table = np.zeros((class_count + 2, class_count + 2))
    np.add.at(table, (labels[cells.row], labels[cells.col]), cells.data)

    def by_class(matrix: sparse.csr_matrix, word: int) -> np.ndarray:
        span = slice(matrix.indptr[word], matrix.indptr[word + 1])
        return np.bincount(labels[matrix.indices[span]], matrix.data[span], class_count + 2)

    for _ in range(_MAX_PASSES):
        previous = labels.copy()
        for word in range(movable):
            right, left = by_class(after, word), by_class(before, word)
            _add_word(table, labels[word], -right, -left, -repeats[word])
            labels[word] = _gains(table, right, left, repeats[word])[:class_count].argmax()
            _add_word(table, labels[word], right, left, repeats[word])
        if (previous == labels).all():
            break
    return labels


def _add_word(
    table: np.ndarray, label: int, right: np.ndarray, left: np.ndarray, repeats: float
) -> None:
    table[label] += right
    table[:, label] += left
    table[label, label] += repeats


def _growth(counts: np.ndarray, added: np.ndarray | float) -> np.ndarray:
    return xlogy(counts + added, counts + added) - xlogy(counts, counts)


def _gains(table: np.ndarray, right: np.ndarray, left: np.ndarray, repeats: float) -> np.ndarray:
    """Return the gain in log-likelihood (K,) from adding a word to each class of `table` (K, K)."""
    followed, preceded, own = right.nonzero()[0], left.nonzero()[0], table.diagonal()
    return (
        _growth(table[:, followed], right[followed]).sum(1)
        + _growth(table[preceded].T, left[preceded]).sum(1)
        # The two sums above each counted the class's own cell apart.
        + _growth(own, right + left + repeats)
        - _growth(own, right)
        - _growth(own, left)
        - 2 * _growth(table.sum(1), right.sum() + repeats)
    )
