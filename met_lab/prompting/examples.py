"""Which training pairs stand in the prompt of an input."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from data_prep.base.errors import InputError
from data_prep.base.pairs import Pair, Sentence

# BM25's usual k1 and b: how soon repeats stop counting, and how much a long source is held back.
_SATURATION, _LENGTH_WEIGHT = 1.5, 0.75


def _terms(source: Sentence) -> Counter[str]:
    return Counter(re.findall(r"\w+|\S", " ".join(source).casefold()))


class _Occurrences(NamedTuple):
    """The pairs whose sources have a term, and how often each has it."""

    rows: np.ndarray
    counts: np.ndarray


class Examples:
    def __init__(self, pairs: Iterable[Pair], rule: str, shots: int, seed: int) -> None:
        # Every tie goes to the first pair in this order.
        self._pairs = list(dict.fromkeys(pairs))
        random.Random(seed).shuffle(self._pairs)
        if shots > len(self._pairs):
            raise InputError(
                f"--shots {shots} is more than the {len(self._pairs):,} training pairs"
            )
        self._shots, self._seed = shots, seed
        rules = {"random": self._at_random, "bm25": self._nearest, "cover": self._covering}
        self._pick = rules[rule]

    def for_input(self, source: Sentence) -> list[Pair]:
        """Return the examples in a random order. They depend on the seed and the input alone."""
        rng = random.Random(f"{self._seed} {' '.join(source)}")
        rows = self._pick(_terms(source), rng) if self._shots else []
        return [self._pairs[row] for row in rng.sample(rows, len(rows))]

    def _at_random(self, terms: Counter[str], rng: random.Random) -> list[int]:
        return rng.sample(range(len(self._pairs)), self._shots)

    @cached_property
    def _index(self) -> dict[str, _Occurrences]:
        found = defaultdict(list)
        for row, pair in enumerate(self._pairs):
            for term, count in _terms(pair.source).items():
                found[term].append((row, count))
        return {term: _Occurrences(*np.array(places).T) for term, places in found.items()}

    @cached_property
    def _relative_lengths(self) -> np.ndarray:
        lengths = np.array([_terms(pair.source).total() for pair in self._pairs])
        return lengths / lengths.mean()

    def _nearest(self, terms: Counter[str], rng: random.Random) -> list[int]:
        """Return the rows with the highest BM25 scores, in Lucene's variant."""
        scores = np.zeros(len(self._pairs))
        for term in filter(self._index.__contains__, terms):
            rows, counts = self._index[term]
            rarity = np.log1p((len(scores) - len(rows) + 0.5) / (len(rows) + 0.5))
            length = 1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * self._relative_lengths[rows]
            scores[rows] += terms[term] * rarity * counts / (counts + _SATURATION * length)
        return np.argsort(-scores, kind="stable")[: self._shots].tolist()

    def _covering(self, terms: Counter[str], rng: random.Random) -> list[int]:
        """Return rows that each add the most words still missing. When none is, start again."""
        chosen: list[int] = []
        missing: list[str] = []
        while len(chosen) < self._shots:
            if not (gains := self._gains(missing, chosen)).max() > 0:
                missing = [term for term in terms if term in self._index]
                gains = self._gains(missing, chosen)
            chosen.append(int(gains.argmax()))
            covered = _terms(self._pairs[chosen[-1]].source)
            missing = [term for term in missing if term not in covered]
        return chosen

    def _gains(self, missing: Sequence[str], chosen: list[int]) -> np.ndarray:
        gains = np.zeros(len(self._pairs))
        for term in missing:
            # Between pairs with equally many, the one with the rarer words wins.
            rows = self._index[term].rows
            gains[rows] += 1 + 1 / (len(missing) * (1 + len(rows)))
        gains[chosen] = -1
        return gains
