"""From options to training, dev and test pairs."""

from functools import partial

from data_prep.benchmarks import BENCHMARKS
from data_prep.benchmarks.base import Benchmark
from data_prep.errors import InputError, choose
from data_prep.options import PrepareOptions
from data_prep.pairs import Corpus, Pair, draw_rows
from data_prep.readers import Columns, read_pairs

DEFAULT_DEV_FRACTION = 0.1
LAST_CHECKPOINT = "last"
_MONITORED_TRAINING_ROWS = 500


def find_benchmark(options: PrepareOptions) -> Benchmark:
    if options.benchmark is None:
        return Benchmark(partial(_read_own_files, options))
    return choose("benchmark", options.benchmark, BENCHMARKS)


def _read_own_files(options: PrepareOptions) -> Corpus:
    columns = Columns(options.source_column, options.target_column, options.case_column)
    readings = {
        subset: read_pairs(path, getattr(options, f"{subset}_target"), columns)
        for subset in ("train", "valid", "test")
        if (path := getattr(options, subset)) is not None
    }
    train, test = readings["train"], readings["test"]
    if options.case_column and not any(pair.case for pair in test.pairs):
        raise InputError(f"{options.test} has no cases in a column {options.case_column!r}")
    guessed = any("has no header" in note for note in test.notes)
    if guessed and train.pairs[0] == test.pairs[0] and not set(test.pairs) <= set(train.pairs):
        source, target = (" ".join(side) for side in (test.pairs[0].source, test.pairs[0].target))
        raise InputError(
            f"{options.train} and {options.test} both begin with {source!r}, {target!r}, which may "
            "be a header; give these to --source-column and --target-column, or 1 and 2 if not"
        )
    return Corpus(
        train=train.pairs,
        test=test.pairs,
        valid=readings["valid"].pairs if "valid" in readings else None,
        notes=[note for reading in readings.values() for note in reading.notes],
    )


def choose_dev(corpus: Corpus, fraction: float | None) -> tuple[list[Pair], list[Pair], str]:
    """The dev pairs, the test pairs, and the name of the rule that picks a checkpoint."""
    if fraction == 0:
        # fairseq wants a validation set. These rows only show progress.
        return draw_rows(corpus.train, _MONITORED_TRAINING_ROWS)[0], corpus.test, LAST_CHECKPOINT
    if corpus.valid is not None:
        if fraction is not None:
            raise InputError("this data has its own dev set, so --dev-fraction can only be 0")
        return corpus.valid, corpus.test, "best-on-dev"
    fraction = fraction or DEFAULT_DEV_FRACTION
    dev, test = draw_rows(corpus.test, max(1, round(fraction * len(corpus.test))))
    if not test:
        raise InputError("the test set is too small to share; give --valid or --dev-fraction 0")
    return dev, test, f"best-on-{100 * fraction:g}%-of-test"


def describe_selection(selection: str) -> str:
    if selection == LAST_CHECKPOINT:
        return "none: the last checkpoint is scored, and `valid` is a sample of training rows"
    if selection == "best-on-dev":
        return "the one that came with the data"
    share = selection.removeprefix("best-on-").removesuffix("-of-test")
    return f"a fixed random {share} of the test set, which is left out of the score"
