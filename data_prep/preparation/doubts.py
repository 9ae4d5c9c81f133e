"""Reasons why a method cannot work on some data, and options that would help."""

from collections import Counter
from collections.abc import Iterator

from data_prep.base.pairs import Pair
from data_prep.formats.punctuation import without_glue
from data_prep.preparation.corpus import LAST_CHECKPOINT
from data_prep.preparation.options import PrepareOptions
from data_prep.preparation.pipeline import Dataset

_GIANT_CLASS_SHARE = 0.9
_FEWEST_USEFUL_DEV_ROWS = 10
_LEAST_COVERED, _MOST_GLUED, _ROWS_SAMPLED = 0.25, 0.05, 2_000


def warnings(dataset: Dataset, audit: dict[str, int]) -> Iterator[str]:
    if shared := audit.get("inputs_in_dev"):
        yield (
            f"{shared:,} of the {audit['test_rows']:,} test inputs are also in the dev set, so "
            "they help to pick the checkpoint; --dev-fraction 0 scores the last one"
        )
    if not dataset.lexicon:
        yield "the lexicon is empty, so no word can be renamed; give --lexicon"
    words = Counter(word for pair in dataset.originals["train"] for word in set(pair.source))
    for settings in dataset.augmentation.values():
        if settings.get("rows_of_two_clauses") == 0:
            yield "no training pair joins two others, so artificial.by_clause changes nothing"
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
        yield (
            "every target is a single token; --split-punctuation splits those like f(g(x)), "
            "and --split-characters splits words"
        )


def suggestions(options: PrepareOptions, dataset: Dataset) -> Iterator[str]:
    """Options that would probably help on the user's own data."""
    if options.benchmark:
        return
    train = dataset.originals["train"]
    words = [word for pair in train for word in pair.source]
    covered = sum(word in dataset.lexicon for word in words) / len(words)
    if dataset.lexicon_rule == "jiang" and covered < _LEAST_COVERED:
        yield f"the lexicon covers {covered:.0%} of the text; try --lexicon-rule alignment"
    sample = train[:: 1 + len(train) // _ROWS_SAMPLED]
    if dataset.target_format == "plain" and any(len(pair.target) > 1 for pair in sample):
        glued = [pair for pair in sample if _has_a_glued_word(pair)]
        if dataset.brackets.stick_to_names:
            yield "brackets are stuck to names in the targets; --split-punctuation would free them"
        elif len(glued) > _MOST_GLUED * len(sample):
            yield (
                f"in {len(glued) / len(sample):.0%} of the pairs a word of the source is stuck to "
                "punctuation in the target; --split-punctuation would free it"
            )


def _has_a_glued_word(pair: Pair) -> bool:
    freed = set(without_glue(pair.target)).difference(pair.target)
    return any(word.isalnum() for word in freed.intersection(pair.source))
