"""New pairs, each a training pair with modifiers added or removed."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from statistics import mode

from data_prep.augmenters.modifiers.meanings import Meanings
from data_prep.augmenters.modifiers.phrases import Phrases
from data_prep.base.pairs import Pair, Sentence

_MOST_EDITS = 3


class Editor:
    """It draws a target and then one of its pairs, so that rare targets get their turn."""

    def __init__(
        self, groups: Sequence[list[Pair]], phrases: Phrases, meanings: Meanings, rng: random.Random
    ) -> None:
        self._groups, self._phrases, self._rng = groups, phrases, rng
        self._items = meanings.items
        self._with, self._without = cache(meanings.with_), cache(meanings.without)
        self._wordings: dict[str, list[Sentence]] = defaultdict(list)
        for phrase in (each for pairs in groups for pair in pairs for each in phrases.of(pair)):
            if phrase.token in meanings.items and phrases.has_one_meaning(phrase):
                self._wordings[phrase.token].append(phrase.words)

    def lines(self) -> Iterator[str]:
        """Yield each modifier's commonest wording, with the fewest items that it adds."""
        for token, wordings in self._wordings.items():
            items = (" ".join(item) for item in sorted(self._items[token][0]))
            yield f"{' '.join(mode(wordings))} -> {' | '.join(items)}"

    def draw(self) -> Pair:
        pair = self._rng.choice(self._rng.choice(self._groups))
        for _ in range(self._rng.randint(1, _MOST_EDITS)):
            new = self._rng.choice((self._added, self._removed))(pair)
            if new and self._phrases.keep_their_items(new):
                pair = new
        return pair

    def _added(self, pair: Pair) -> Pair | None:
        token = self._rng.choice(list(self._wordings))
        if token in pair.target or not (target := self._with(pair.target, token)):
            return None
        words, old = self._rng.choice(self._wordings[token]), pair.source
        joined = (self._phrases.joined(old[:at], words, old[at:]) for at in range(len(old) + 1))
        sources = list(filter(None, joined))
        return Pair(self._rng.choice(sources), target) if sources else None

    def _removed(self, pair: Pair) -> Pair | None:
        if not (phrases := list(self._phrases.of(pair))):
            return None
        start, words, token = self._rng.choice(phrases)
        source = self._phrases.joined(pair.source[:start], (), pair.source[start + len(words) :])
        target = self._without(pair.target, token)
        # Another word may stand for the token too, as "year" does in "in the year 2019".
        is_gone = sum(phrase.token == token for phrase in phrases) == 1
        return Pair(source, target) if source and target and is_gone else None
