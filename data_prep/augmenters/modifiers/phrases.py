"""The modifiers of a source: a word of the lexicon, with the word that introduces it, if any."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from data_prep.augmenters.modifiers.lists import Lists, Piece
from data_prep.base.pairs import Pair, Sentence
from data_prep.words.lexicon import Lexicon

_EDGE = ("",)
_LEAST_SHARE_INTRODUCING, _LEAST_SHARE_IF_NEEDED = 0.5, 0.8


class Phrase(NamedTuple):
    start: int
    words: Sentence
    token: str


class Phrases:
    def __init__(self, pairs: Sequence[Pair], lexicon: Lexicon, lists: Lists) -> None:
        self._lexicon, self._lists = lexicon, lists
        twos = [two for pair in pairs for two in pairwise(_EDGE + pair.source + _EDGE)]
        self._neighbours = set(twos)
        uses = Counter(word for word, _ in twos if word and word not in lexicon)
        before = Counter(word for word, after in twos if after in lexicon)
        self._introducing = {w for w in uses if before[w] >= _LEAST_SHARE_INTRODUCING * uses[w]}
        targets = defaultdict(list)
        for pair in pairs:
            for phrase in self.of(pair):
                targets[phrase.words].append(pair.target)
        self._needs = {words: self._usual_items(found) for words, found in targets.items()}

    def _usual_items(self, targets: list[Sentence]) -> set[Piece]:
        counts = Counter(piece for target in targets for piece in self._lists.pieces(target))
        usual = (piece for piece, n in counts.items() if n >= _LEAST_SHARE_IF_NEEDED * len(targets))
        return {piece for piece in usual if piece in self._lists.joiner_of}

    def of(self, pair: Pair) -> Iterator[Phrase]:
        for at, word in enumerate(pair.source):
            if (token := self._lexicon.get(word)) and token in pair.target:
                start = at - 1 if at and pair.source[at - 1] in self._introducing else at
                yield Phrase(start, pair.source[start : at + 1], token)

    def has_one_meaning(self, phrase: Phrase) -> bool:
        """Unlike a state's name, whose item depends on the city that it follows."""
        return any(phrase.token in item for item in self._needs[phrase.words])

    def keep_their_items(self, pair: Pair) -> bool:
        """Whether each phrase is known, and has the items that it nearly always has in training."""
        pieces = self._lists.pieces(pair.target)
        return all(
            phrase.words in self._needs and self._needs[phrase.words] <= pieces
            for phrase in self.of(pair)
        )

    def joined(self, *stretches: Sentence) -> Sentence | None:
        """Only if training has the two words at each seam side by side."""
        seams = pairwise([_EDGE, *filter(None, stretches), _EDGE])
        is_known = all((left[-1], right[0]) in self._neighbours for left, right in seams)
        return sum(stretches, ()) if is_known else None
