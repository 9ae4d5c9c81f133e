"""How a target spells the words that it copies, as `tulo` for the `Tulo.` of a source."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, get_args

from data_prep.base.pairs import Pair, Sentence, spread_sample

Case = Literal["same", "lower", "upper", "capitalized"]

_PAIRS_READ = 3_000
_FEWEST_NAMES_GAINED = 2


@dataclass(frozen=True)
class Spelling:
    case: Case = "same"
    # Whether a copy loses the punctuation at its two ends, apart from the marks in `kept`.
    strips: bool = False
    kept: str = ""

    @classmethod
    def learn(cls, pairs: Sequence[Pair]) -> "Spelling":
        """Return the rule that copies the most different tokens, if it beats plain copying."""
        pairs = spread_sample(pairs, _PAIRS_READ)
        rules = [cls(case) for case in get_args(Case)]
        rules += [cls(case, True, _kept_marks(cls(case, True), pairs)) for case in get_args(Case)]
        copied = {rule: rule._count_copied(pairs) for rule in rules}
        best = max(rules, key=copied.__getitem__)
        return best if copied[best] >= copied[cls()] + _FEWEST_NAMES_GAINED else cls()

    def _count_copied(self, pairs: Sequence[Pair]) -> int:
        found: set[str] = set()
        for pair in pairs:
            found.update(set(pair.target).intersection(self.copies(pair.source)))
        return sum(any(map(str.isalnum, token)) for token in found)

    def copy(self, word: str) -> str:
        return _copy(word, self.case, self.strips, self.kept)

    def copies(self, source: Sequence[str]) -> Sentence:
        return tuple(map(self.copy, source))


def _marks_of(word: str) -> set[str]:
    return {character for character in word if unicodedata.category(character)[0] in "PS"}


@lru_cache(2**16)
def _copy(word: str, case: Case, strips: bool, kept: str) -> str:
    if strips:
        word = word.strip("".join(_marks_of(word).difference(kept))) or word
    if case == "same":
        return word
    return {"lower": word.lower(), "upper": word.upper(), "capitalized": word.capitalize()}[case]


def _kept_marks(stripping: Spelling, pairs: Sequence[Pair]) -> str:
    """Return the marks that a copy keeps more often than it loses them, as the $ of $5."""
    votes: Counter[str] = Counter()
    for pair in pairs:
        for word in pair.source:
            whole, bare = Spelling(stripping.case).copy(word), stripping.copy(word)
            if whole != bare:
                for mark in _marks_of(whole) - _marks_of(bare):
                    votes[mark] += (whole in pair.target) - (bare in pair.target)
    return "".join(sorted(+votes))
