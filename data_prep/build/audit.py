"""Leaks: how much of the test set training can see, as a pair or as a negative."""

from collections.abc import Iterator, Sequence

from data_prep.base.pairs import Pair, Sentence, source_words
from data_prep.words.classes import Classes


def audit_leaks(
    original: Sequence[Pair], augmented: Sequence[Pair], test: Sequence[Pair], classes: Classes
) -> dict[str, int]:
    """Counts of test rows. A row already in training is not counted as a negative's as well."""
    unaugmented = {pair.source for pair in original}
    trained = {pair.source for pair in augmented}
    unseen = [pair.source for pair in test if pair.source not in trained]
    test_words = source_words(test)
    # A source with two words foreign to the test set is more than one edit from all of it.
    close = [source for source in trained if sum(word not in test_words for word in source) < 2]
    whole = {hash(source) for source in close}
    blanked = {key for source in close for key in _blanks(source, classes)}
    shortened = {key for source in close for key in _deletions(source)}

    by_substitution = by_any_edit = 0
    for source in unseen:
        substituted = any(key in blanked for key in _blanks(source, classes))
        inserted = any(
            word in classes and rest in whole
            for word, rest in zip(source, _deletions(source), strict=True)
        )
        by_substitution += substituted
        by_any_edit += substituted or inserted or hash(source) in shortened
    return {
        "test_rows": len(test),
        "in_unaugmented_training": sum(pair.source in unaugmented for pair in test),
        "in_training": len(test) - len(unseen),
        "reachable_by_substitution": by_substitution,
        "reachable_by_any_edit": by_any_edit,
    }


def _blanks(source: Sentence, classes: Classes) -> Iterator[int]:
    """Hashes of the source with one word replaced by its class; hashes keep memory small."""
    for at, word in enumerate(source):
        if word in classes:
            yield hash((source[:at], classes[word], source[at + 1 :]))


def _deletions(source: Sentence) -> Iterator[int]:
    """Hashes of the source without each of its words in turn."""
    return (hash(source[:at] + source[at + 1 :]) for at in range(len(source)))
