"""What `met prepare` tells the user at its end."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice

from data_prep.analysis.classes import members_by_class
from data_prep.base.pairs import Pair, source_words, target_words
from data_prep.preparation.folder import PreparedFolder
from data_prep.preparation.inspection import Drawing, inspect_augmented, inspect_negatives
from data_prep.preparation.pipeline import Dataset
from data_prep.preparation.training import Training
from data_prep.splitting.overlap import describe_overlap

_SAMPLES = 3


def _some(items: Iterable[str], count: int = 6) -> str:
    shown = list(islice(items, count + 1))
    return ", ".join(shown[:count]) + (", ..." if len(shown) > count else "")


def _unseen_words(train: Sequence[Pair], test: Sequence[Pair]) -> Iterator[str]:
    for side, words_of in (("source", source_words), ("target", target_words)):
        unseen = words_of(test) - words_of(train)
        rows = sum(not unseen.isdisjoint(getattr(pair, side)) for pair in test)
        detail = f" in {rows:,} examples ({_some(sorted(unseen))})" if unseen else ""
        yield f"unseen     {len(unseen):,} test {side} words that training lacks{detail}"


def summary_lines(dataset: Dataset, folder: PreparedFolder) -> Iterator[str]:
    manifest = folder.manifest
    sizes = ", ".join(f"{len(pairs):,} {subset}" for subset, pairs in dataset.subsets.items())
    if manifest.augmentation:
        sizes += f" ({len(dataset.training.given):,} before augmentation)"
    yield from (f"note       {note}" for note in manifest.notes)
    yield f"pairs      {sizes}"
    yield f"dev set    {dataset.selection.description}"
    if dataset.test:
        yield from _test_lines(dataset, manifest.audit)
    yield from _training_lines(dataset.training)
    if manifest.augmentation:
        yield from inspect_augmented(folder, _SAMPLES).lines
    yield from inspect_negatives(folder, _SAMPLES, Drawing()).lines
    yield "more       met inspect DIR negatives, augmented, lexicon or classes"


def _test_lines(dataset: Dataset, audit: Mapping[str, int]) -> Iterator[str]:
    yield from _unseen_words(dataset.subsets["train"], dataset.subsets["test"])
    if dataset.unwritable:
        yield (
            f"unwritable {len(dataset.unwritable):,} of the {len(dataset.test):,} test targets "
            "hold a token that training lacks and that is no copy, so only a pretrained model "
            f"can write them, as for {' '.join(dataset.unwritable[0].source)[:60]!r}"
        )
    yield from (f"overlap    {line}" for line in describe_overlap(audit))
    yield (
        f"leaks      {audit['in_training']:,} test inputs are in what the model trains on; "
        f"MET could draw {audit['reachable_by_substitution']:,} more as negatives"
    )


def _training_lines(training: Training) -> Iterator[str]:
    frequency = Counter(word for pair in training.given for word in pair.source)

    def commonest_first(words: Iterable[str]) -> list[str]:
        return sorted(words, key=lambda word: -frequency[word])

    lexicon = training.analysis.lexicon
    entries = (f"{word} -> {lexicon[word]}" for word in commonest_first(lexicon))
    yield f"lexicon    {len(lexicon):,} entries: {_some(entries)}"
    for name, done in training.augmentation.items():
        if done.new_rows is None:
            changed = commonest_first(done.primitives or ())
            yield (
                f"{name:10} {done.settings['variants']} variants, up to {done.settings['copies']} "
                f"copies; changes {len(changed):,} words: {_some(changed)}"
            )
        else:
            yield f"{name:10} {done.new_rows:,} new pairs"
        if done.guessed_percent is not None:
            share = f"{done.guessed_percent:g}%"
            yield f"{'':10} {share} of them are guesses, with a structure that training never shows"
        if done.derived_percent is not None:
            yield f"           grammar.txt derives {done.derived_percent}% of training pairs"
    classes = members_by_class({word: training.classes[word] for word in frequency})
    shared = [words for words in classes.values() if len(words) > 1]
    alone = len(classes) - len(shared)
    yield f"classes    {len(shared):,} with two words or more; {alone:,} words stand alone"
    for words in sorted(shared, key=len, reverse=True)[:5]:
        yield f"           {len(words):,} words: {_some(commonest_first(words), 8)}"
