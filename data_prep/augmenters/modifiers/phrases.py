"""The modifiers of a source: a word of the lexicon, with the word that introduces it, if any."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from data_prep.analysis.lexicon import Lexicon
from data_prep.augmenters.modifiers.lists import Lists, Piece
from data_prep.base.pairs import EDGE, Pair, Sentence, neighbours

_HALF, _MOST = 0.5, 0.8


class Phrase(NamedTuple):
    start: int
    words: Sentence
    token: str


class Phrases:
    def __init__(self, pairs: Sequence[Pair], lexicon: Lexicon, lists: Lists) -> None:
        self._lexicon, self._lists = lexicon, lists
        twos = list(neighbours(pairs))
        self._neighbours = set(twos)
        uses = Counter(word for word, _ in twos if word and lexicon.get(word) != word)
        before = Counter(word for word, after in twos if after in lexicon)
        self._introducing = {
            word
            for word, n in uses.items()
            if before[word] >= n * (_MOST if word in lexicon else _HALF)
        }
        items_of = Counter(token for item in lists.joiner_of for token in set(item))
        self._many_roles = {token for token, count in items_of.items() if count > 1}
        seen = [(pair, phrase) for pair in pairs for phrase in self.of(pair)]
        targets = defaultdict(list)
        for pair, phrase in seen:
            targets[phrase.words].append(pair.target)
        self._needs = {words: self._usual_items(found) for words, found in targets.items()}
        self._attachments = {each for pair in pairs for each in self._attachments_in(pair)}
        are_usual = defaultdict(list)
        for pair, phrase in seen:
            is_usual = self.has_one_meaning(phrase) and self._is_kept(phrase, pair)
            are_usual[pair.source[: phrase.start][-1:]].append(is_usual)
        # Such as "not", which changes what the phrase after it means.
        self._binding = {
            word for word, found in are_usual.items() if word and sum(found) < _MOST * len(found)
        }

    def _usual_items(self, targets: list[Sentence]) -> set[Piece]:
        counts = Counter(piece for target in targets for piece in self._lists.pieces(target))
        usual = (piece for piece, n in counts.items() if n >= _MOST * len(targets))
        return {piece for piece in usual if piece in self._lists.joiner_of}

    def of(self, pair: Pair) -> Iterator[Phrase]:
        for at, word in enumerate(pair.source):
            token = self._lexicon.get(word)
            if token and token in pair.target and word not in self._introducing:
                start = at - 1 if at and pair.source[at - 1] in self._introducing else at
                yield Phrase(start, pair.source[start : at + 1], token)

    def has_one_meaning(self, phrase: Phrase) -> bool:
        """Tell whether the phrase nearly always has one item, wherever in the source it stands."""
        return any(phrase.token in item for item in self._needs[phrase.words])

    def _is_kept(self, phrase: Phrase, pair: Pair) -> bool:
        needs = self._needs.get(phrase.words)
        return needs is not None and needs <= self._lists.pieces(pair.target)

    def keep_their_items(self, pair: Pair) -> bool:
        """Tell whether each phrase has its usual items, and follows what it does in training."""
        has_items = all(self._is_kept(phrase, pair) for phrase in self.of(pair))
        return has_items and self._attachments.issuperset(self._attachments_in(pair))

    def _attachments_in(self, pair: Pair) -> Iterator[Hashable]:
        """Yield each phrase's role with that of a word before it which may have several roles.

        In "from boston to denver in colorado", a state could belong to either city.
        """
        roles = defaultdict(set)
        for item in self._lists.pieces(pair.target):
            for at, token in enumerate(item):
                roles[token].add(item[:at] + item[at + 1 :])
        for phrase in self.of(pair):
            before = pair.source[phrase.start - 1] if phrase.start else ""
            token = self._lexicon.get(before, "")
            if token in self._many_roles:
                yield frozenset(roles[token]), frozenset(roles[phrase.token])
            elif pair.source.count(before) > 1:
                yield (
                    pair.source[: phrase.start].count(before),
                    before,
                    frozenset(roles[phrase.token]),
                )

    def joined(self, left: Sentence, words: Sentence, right: Sentence) -> Sentence | None:
        """Join the three, if training has the two words at each seam side by side."""
        seams = pairwise([EDGE, *filter(None, (left, words, right)), EDGE])
        is_known = all((a[-1], b[0]) in self._neighbours for a, b in seams)
        return left + words + right if is_known and left[-1:] not in self._binding else None
