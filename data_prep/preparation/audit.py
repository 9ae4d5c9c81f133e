"""Leaks: how much of the test set training can see, as a pair or as a negative."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from data_prep.analysis.classes import Classes
from data_prep.base.pairs import Pair, Sentence, source_words


def audit_leaks(
    original: Sequence[Pair], augmented: Sequence[Pair], test: Sequence[Pair], classes: Classes
) -> dict[str, int]:
    """Count the test inputs that training has, and the further ones that a negative can reach."""
    unaugmented = {_unpunctuated(pair.source) for pair in original}
    trained = {pair.source for pair in augmented}
    seen = set(map(_unpunctuated, trained))
    unseen = [pair.source for pair in test if _unpunctuated(pair.source) not in seen]
    test_words = source_words(test)
    # A source with two words foreign to the test set is more than one edit from all of it.
    close = [source for source in trained if sum(word not in test_words for word in source) < 2]
    wanted = [_Edits.of(source, classes) for source in unseen]
    sought = {key for edits in wanted for keys in edits for key in keys}
    found = _Edits(set(), set(), set(), set())
    for source in close:
        for keys, kept in zip(_Edits.of(source, classes), found, strict=True):
            kept |= keys & sought

    by_substitution = by_any_edit = 0
    for edits in wanted:
        substituted = bool(edits.blanks & found.blanks)
        resized = edits.without_a_known_word & found.cuts or edits.cuts & found.without_a_word
        by_substitution += substituted
        by_any_edit += substituted or bool(resized)
    return {
        "test_rows": len(test),
        "in_unaugmented_training": sum(_unpunctuated(p.source) in unaugmented for p in test),
        "in_training": len(test) - len(unseen),
        "reachable_by_substitution": by_substitution,
        "reachable_by_any_edit": by_any_edit,
    }


def _unpunctuated(source: Sentence) -> Sentence:
    """Drop the marks that end a word, since an augmenter moves `carrot,` to where `carrot.` was."""
    return tuple(word.rstrip(".,;:!?") or word for word in source)


class _Edits(NamedTuple):
    """Hashes of what stands left and right of each place, which take linear time and memory."""

    # With the class of the word between them.
    blanks: set[int]
    # With no word, any word, or one that a negative can insert, between them.
    cuts: set[int]
    without_a_word: set[int]
    without_a_known_word: set[int]

    @classmethod
    def of(cls, source: Sentence, classes: Classes) -> "_Edits":
        left, right = (list(accumulate(s, _hashed, initial=0)) for s in (source, source[::-1]))
        right.reverse()
        around = list(map(hash, zip(left, right[1:], strict=False)))
        known = [(key, classes[w]) for key, w in zip(around, source, strict=True) if w in classes]
        cuts = set(map(hash, zip(left, right, strict=True)))
        return cls(set(map(hash, known)), cuts, set(around), {key for key, _ in known})


def _hashed(before: int, word: str) -> int:
    return hash((before, word))
