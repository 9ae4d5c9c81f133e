"""The edits of one word that may turn a source into a negative (Jiang et al., section 3.1)."""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple, TypeVar

from data_prep.base.errors import choose
from data_prep.base.pairs import Sentence

T = TypeVar("T")

EDITS = ("substitute", "insert", "delete")
# It bounds the time that a source with no usable edit takes.
_WORDS_TRIED_IN_A_PLACE = 32


class Edit(NamedTuple):
    """`old` is None in an insertion, and `new` in a deletion."""

    at: int
    old: str | None
    new: str | None

    def applied_to(self, source: Sentence) -> Sentence:
        after = source[self.at :] if self.old is None else source[self.at + 1 :]
        if self.new is None:
            return source[: self.at] + after
        return (*source[: self.at], self.new, *after)


def _in_random_order(items: Iterable[T], rng: random.Random) -> Iterator[T]:
    """Yield the items in random order, shuffling only as far as they are read."""
    left = list(items)
    while left:
        yield left.pop(rng.randrange(len(left)))


class Editor:
    def __init__(self, classes: Mapping[str, str], kinds: Sequence[str]) -> None:
        self._vocabulary = sorted(classes)
        members = defaultdict(list)
        for word in self._vocabulary:
            members[classes[word]].append(word)
        self._classes = {word: members[name] for word, name in classes.items()}
        known = {
            "substitute": self._substitutions,
            "insert": self._insertions,
            "delete": self._deletions,
        }
        self._kinds = [choose("edit", kind, known) for kind in kinds]

    def class_of(self, word: str) -> Sequence[str]:
        return self._classes.get(word, ())

    def edits(self, source: Sentence, rng: random.Random) -> Iterator[Edit]:
        """Yield edits in random order: first a kind of edit, then a place, then a word."""
        for kind in _in_random_order(self._kinds, rng):
            yield from kind(source, rng)

    def _substitutions(self, source: Sentence, rng: random.Random) -> Iterator[Edit]:
        places = [at for at, word in enumerate(source) if len(self.class_of(word)) > 1]
        for at in _in_random_order(places, rng):
            for word in _some(self.class_of(source[at]), rng):
                if word != source[at]:
                    yield Edit(at, source[at], word)

    def _insertions(self, source: Sentence, rng: random.Random) -> Iterator[Edit]:
        for at in _in_random_order(range(len(source) + 1), rng):
            for word in _some(self._vocabulary, rng):
                yield Edit(at, None, word)

    def _deletions(self, source: Sentence, rng: random.Random) -> Iterator[Edit]:
        if len(source) > 1:
            for at in _in_random_order(range(len(source)), rng):
                yield Edit(at, source[at], None)


def _some(words: Sequence[str], rng: random.Random) -> Iterator[str]:
    return islice(_in_random_order(words, rng), _WORDS_TRIED_IN_A_PLACE)
