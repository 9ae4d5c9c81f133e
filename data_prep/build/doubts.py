"""Reasons why a method cannot work on some data."""

from collections import Counter
from collections.abc import Iterator

from data_prep.build.corpus import LAST_CHECKPOINT
from data_prep.build.pipeline import Dataset

_GIANT_CLASS_SHARE = 0.9
_FEWEST_USEFUL_DEV_ROWS = 10


def warnings(dataset: Dataset) -> Iterator[str]:
    if not dataset.lexicon:
        yield "the lexicon is empty, so no augmenter but concat can work; give --lexicon"
    words = Counter(word for pair in dataset.originals["train"] for word in set(pair.source))
    for settings in dataset.augmentation.values():
        changed = [] if "new_rows" in settings else settings["primitives"]
        seen_once = sum(words[word] == 1 for word in changed)
        if seen_once > len(changed) / 2:
            yield (
                f"{seen_once:,} of the changed words are in one sentence only, where the lexicon "
                "is a guess; --min-count 2 leaves them alone"
            )
    dev_rows = len(dataset.subsets["valid"])
    if dev_rows < _FEWEST_USEFUL_DEV_ROWS and dataset.selection.name != LAST_CHECKPOINT:
        yield f"a dev set of {dev_rows} picks the checkpoint almost at random; try --dev-fraction 0"
    largest = max(Counter(dataset.classes.get(word, word) for word in words).values())
    if len(set(dataset.classes.values())) == len(dataset.classes):
        yield "no class has two words, so MET has no word to substitute; give --classes"
    elif largest > _GIANT_CLASS_SHARE * len(words):
        yield (
            f"one class holds {largest:,} of {len(words):,} words, so most of MET's negatives "
            "may be ungrammatical; give --classes"
        )
    train = dataset.subsets["train"]
    if all(len(pair.target) == 1 for pair in train) and dataset.target_format == "plain":
        yield "every target is a single token; --split-punctuation splits those like f(g(x))"
