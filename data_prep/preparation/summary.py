"""What `met prepare` tells the user at its end."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from data_prep.base.pairs import Pair, source_words, target_words
from data_prep.preparation.folder import PreparedFolder
from data_prep.preparation.inspection import inspect_augmented, inspect_negatives
from data_prep.preparation.pipeline import Dataset
from data_prep.splitting.overlap import describe_overlap
from data_prep.words.classes import members_by_class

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


def sample_lines(folder: PreparedFolder) -> Iterator[str]:
    """A few added pairs and negatives."""
    if folder.manifest["augmentation"]:
        yield from inspect_augmented(folder, _SAMPLES).lines
    yield from inspect_negatives(folder, _SAMPLES).lines
    yield "more       met inspect DIR negatives, augmented, lexicon or classes"


def summary_lines(dataset: Dataset, manifest: dict[str, Any]) -> Iterator[str]:
    counts, audit = manifest["counts"], manifest["audit"]
    sizes = ", ".join(f"{counts[subset]:,} {subset}" for subset in dataset.subsets)
    before = f" ({counts['unaugmented_train']:,} before augmentation)"
    yield from (f"note       {note}" for note in manifest["notes"])
    yield f"pairs      {sizes}{before if dataset.augmentation else ''}"
    yield f"dev set    {dataset.selection.description}"
    yield from _unseen_words(dataset.subsets["train"], dataset.subsets["test"])
    yield from (f"overlap    {line}" for line in describe_overlap(audit))
    yield (
        f"leaks      {audit['in_training']:,} test inputs are in what the model trains on; "
        f"MET could draw {audit['reachable_by_substitution']:,} more as negatives"
    )
    frequency = Counter(word for pair in dataset.originals["train"] for word in pair.source)

    def commonest_first(words: Iterable[str]) -> list[str]:
        return sorted(words, key=lambda word: -frequency[word])

    entries = (f"{word} -> {dataset.lexicon[word]}" for word in commonest_first(dataset.lexicon))
    yield f"lexicon    {len(dataset.lexicon):,} entries: {_some(entries)}"
    for name, settings in dataset.augmentation.items():
        if "new_rows" not in settings:
            changed = commonest_first(settings["primitives"])
            yield (
                f"{name:10} {settings['variants']} variants, up to {settings['copies']} copies; "
                f"changes {len(changed):,} words: {_some(changed)}"
            )
        else:
            yield f"{name:10} {settings['new_rows']:,} new pairs"
        if "derived_percent" in settings:
            yield f"           grammar.txt derives {settings['derived_percent']}% of training pairs"
    classes = members_by_class({word: dataset.classes[word] for word in frequency})
    shared = [words for words in classes.values() if len(words) > 1]
    alone = len(classes) - len(shared)
    yield f"classes    {len(shared):,} with two words or more; {alone:,} words stand alone"
    for words in sorted(shared, key=len, reverse=True)[:5]:
        yield f"           {len(words):,} words: {_some(commonest_first(words), 8)}"
