"""How often words and tokens occur together. Every rule for a lexicon reads these counts."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cache, cached_property
from typing import TypeVar

from data_prep.analysis.spelling import Spelling
from data_prep.base.pairs import Pair, Sentence

T = TypeVar("T")


def always_beside(sides: Iterable[tuple[Iterable[T], Iterable[T]]]) -> dict[T, frozenset[T]]:
    """Return, for each item of a first side, the items that the second side holds every time."""
    companions: dict[T, frozenset[T]] = {}
    for words, others in sides:
        present = frozenset(others)
        for word in set(words):
            companions[word] = companions[word] & present if word in companions else present
    return companions


def _index(pairs: Sequence[Pair], sides: Iterable[Sentence]) -> dict[str, list[Pair]]:
    index = defaultdict(list)
    for pair, side in zip(pairs, sides, strict=True):
        for word in dict.fromkeys(side):
            index[word].append(pair)
    return dict(index)


class Counts:
    """A *word* is in a source and a *token* in a target. A pair that is repeated counts once."""

    def __init__(self, pairs: Iterable[Pair], spelling: Spelling | None = None) -> None:
        self.pairs = list(dict.fromkeys(Pair(pair.source, pair.target) for pair in pairs))
        self.spelling = spelling or Spelling()
        self.with_word = _index(self.pairs, (pair.source for pair in self.pairs))
        self.with_token = _index(self.pairs, (pair.target for pair in self.pairs))
        self.words = Counter({word: len(found) for word, found in self.with_word.items()})
        self.tokens = Counter({token: len(found) for token, found in self.with_token.items()})
        self.together = cache(self._count_together)
        self.tokens_beside = cache(self._count_tokens_beside)

    def _count_together(self, word: str, token: str) -> int:
        if self.words[word] < self.tokens[token]:
            return sum(token in pair.target for pair in self.with_word.get(word, ()))
        return sum(word in pair.source for pair in self.with_token.get(token, ()))

    def _count_tokens_beside(self, word: str) -> Counter[str]:
        counts: Counter[str] = Counter()
        for pair in self.with_word.get(word, ()):
            counts.update(dict.fromkeys(pair.target).keys())
        return counts

    @cached_property
    def implied(self) -> dict[str, frozenset[str]]:
        """The tokens that are in every pair of each word."""
        return always_beside((pair.source, pair.target) for pair in self.pairs)

    @cached_property
    def necessary(self) -> dict[str, frozenset[str]]:
        """The words that are in every pair of each token."""
        return always_beside((pair.target, pair.source) for pair in self.pairs)

    def share_explained(self, token: str, words: Collection[str]) -> float:
        """Return the share of the token's pairs that have one of the words."""
        cues = set(words)
        found = self.with_token[token]
        return sum(not cues.isdisjoint(pair.source) for pair in found) / len(found)

    def lift(self, word: str, token: str) -> float:
        """Return how many times likelier the word makes the token."""
        return self.together(word, token) / self.words[word] * len(self.pairs) / self.tokens[token]

    @cached_property
    def copies(self) -> dict[str, str]:
        """The words that are copied in half of their pairs or more, each with its copy."""
        found: dict[str, str] = {}
        for word, count in self.words.items():
            for token in (word, self.spelling.copy(word)):
                if self.together(word, token) >= count / 2:
                    found.setdefault(word, token)
        return found
