"""IBM model 1 on arrays. NLTK's, which gives the same table, is too slow for long sentences."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from data_prep.base.pairs import Sentence

_ROUNDS, _LEAST_PROBABILITY, _CELLS_AT_ONCE = 8, 1e-12, 500_000


def _distinct(keys: np.ndarray) -> np.ndarray:
    # Without the counts, numpy hashes instead of sorting, which is many times slower here.
    return np.unique(keys, return_counts=True)[0]


class Model1:
    """p(a | b) for a word a of a row's first side, and b of its second side or None."""

    def __init__(
        self, rows: Iterable[tuple[Sentence, Sentence]], progress: Callable[[str], None]
    ) -> None:
        rows = [row for row in rows if row[0]]
        words = dict.fromkeys(word for ours, theirs in rows for word in ours + theirs)
        # 0 stands for None, and 1 for any word that no row has.
        self._numbers = {word: number for number, word in enumerate(words, 2)}
        self._size = size = len(words) + 2
        found = [_distinct(keys) for keys, _ in self._chunks(rows)]
        # The last key is above any that is looked for.
        self._keys = _distinct(np.concatenate([*found, [size * size]]))
        cells = [(self._keys.searchsorted(k).astype(np.int32), w) for k, w in self._chunks(rows)]
        given = self._keys % size
        self._table = np.full(len(given), 1 / max(1, len({a for ours, _ in rows for a in ours})))
        for number in range(_ROUNDS):
            progress(f"round {number + 1} of {_ROUNDS}")
            counts, totals = np.zeros(len(given)), np.zeros(size)
            for entries, widths in cells:
                word = np.repeat(np.arange(len(widths)), widths)
                shares = self._table[entries]
                shares /= np.bincount(word, shares)[word]
                np.add.at(counts, entries, shares)
                np.add.at(totals, given[entries], shares)
            self._table[:-1] = np.maximum(counts[:-1] / totals[given[:-1]], _LEAST_PROBABILITY)

    def _key_block(self, ours: Sentence, theirs: Sentence) -> np.ndarray:
        firsts = [self._numbers.get(word, 1) * self._size for word in ours]
        seconds = [0, *(self._numbers.get(word, 1) for word in theirs)]
        return np.array(firsts, np.int64)[:, None] + seconds

    def _chunks(
        self, rows: Sequence[tuple[Sentence, Sentence]]
    ) -> Iterator[tuple[np.ndarray, list[int]]]:
        """Yield the keys of some rows' pairs of words, and how many of them each first word has."""
        blocks, widths, cells = [], [], 0
        for number, (ours, theirs) in enumerate(rows, 1):
            blocks.append(self._key_block(ours, theirs).ravel())
            widths += [len(theirs) + 1] * len(ours)
            cells += len(blocks[-1])
            if cells > _CELLS_AT_ONCE or number == len(rows):
                yield np.concatenate(blocks), widths
                blocks, widths, cells = [], [], 0

    def probabilities(self, ours: Sentence, theirs: Sentence) -> np.ndarray:
        """Return a table (ours, 1 + theirs), with None first. Words that share no row have 0."""
        keys = self._key_block(ours, theirs)
        entries = np.searchsorted(self._keys, keys)
        return np.where(self._keys[entries] == keys, self._table[entries], 0)
