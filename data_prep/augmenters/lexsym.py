"""LexSym (Akyürek and Andreas, 2023): swap two words that act alike, and their tokens too."""

import random
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from data_prep.analysis.lexicon import Lexicon
from data_prep.augmenters.base import RECOMBINING, Augmented, Copies, Request, augmenter
from data_prep.base.pairs import Pair, renamed

_UNIONS_KEPT = 1_000


def _sole_words(pair: Pair, lexicon: Lexicon) -> list[str]:
    """Return the source's words whose token the target has, and no other word explains."""
    words = [word for word in dict.fromkeys(pair.source) if lexicon.get(word) in pair.target]
    tokens = [lexicon[word] for word in words]
    return [word for word in words if tokens.count(lexicon[word]) == 1]


class Partners:
    """Two words are partners if two pairs differ only by them and their tokens.

    It keeps groups of partners, since a list for each word would grow as their number squared.
    """

    def __init__(self, pairs: Iterable[Pair], lexicon: Lexicon) -> None:
        import numpy as np

        self._words = sorted(lexicon)
        self._numbers = {word: number for number, word in enumerate(self._words)}
        fillers = defaultdict(set)
        for pair in pairs:
            for word in _sole_words(pair, lexicon):
                frame = renamed(pair, {word: ""}, {lexicon[word]: ""})
                fillers[hash(frame)].add(self._numbers[word])
        distinct = {frozenset(group) for group in fillers.values() if len(group) > 1}
        groups = [np.array(list(group)) for group in distinct]
        found = defaultdict(list)
        for at, group in enumerate(groups):
            for number in group:
                found[self._words[number]].append(at)
        self._groups_of = {word: tuple(places) for word, places in found.items()}

        @lru_cache(_UNIONS_KEPT)
        def union(places: tuple[int, ...]) -> np.ndarray:
            is_member = np.zeros(len(self._words), bool)
            for at in places:
                is_member[groups[at]] = True
            return is_member.nonzero()[0].astype(np.int32)

        self._union = union

    def __contains__(self, word: str) -> bool:
        return word in self._groups_of

    def draw(self, word: str, rng: random.Random) -> str:
        members = self._union(self._groups_of[word])
        at = rng.randrange(len(members) - 1)
        if members[at] >= self._numbers[word]:  # The word itself is passed over.
            at += 1
        return self._words[members[at]]


@augmenter("lexsym", RECOMBINING, wants_whole_names=True)
def _lexsym(request: Request, *, copies: Copies | None = None, checked: bool = True) -> Augmented:
    pairs, lexicon, rng = request.analysis.pairs, request.analysis.lexicon, request.rng
    partners = Partners(request.counted(pairs, "finding partners"), lexicon)

    def draw() -> Pair | None:
        pair = rng.choice(pairs)
        sole = _sole_words(pair, lexicon)
        if not (words := [word for word in sole if word in partners]):
            return None
        word = rng.choice(words)
        other = partners.draw(word, rng)
        ours, theirs = lexicon[word], lexicon[other]
        # A partner that the pair has on one side alone would change its meaning.
        if other not in sole and (
            other in pair.source or (theirs != ours and theirs in pair.target)
        ):
            return None
        return renamed(pair, {word: other, other: word}, {ours: theirs, theirs: ours})

    check = request.analysis.supports if checked else None
    new = request.drawn(draw, request.rows_wanted(copies), check)
    return request.with_new(new, "no two pairs that differ only in a word of the lexicon")
