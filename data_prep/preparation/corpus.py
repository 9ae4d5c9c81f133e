"""From options to training, dev and test pairs."""

import re
from collections.abc import Container
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import NamedTuple

from data_prep.base.errors import InputError
from data_prep.base.pairs import Corpus, Pair, Sentence, fixed_sample
from data_prep.benchmarks import BENCHMARKS
from data_prep.benchmarks.base import Benchmark
from data_prep.formats.characters import characters_and_tags
from data_prep.preparation.options import PrepareOptions
from data_prep.readers import Columns, Reading, read_pairs
from data_prep.splitting.split import held_out_rows

DEFAULT_DEV_FRACTION = 0.1
LAST_CHECKPOINT, TUNING = "last", "tuning"
_HELD_OUT_FOR_TUNING = 0.2
_FROM_TRAINING = "a fixed random part of the training set, which training leaves out"
_MONITORED_TRAINING_ROWS, _SOURCES_TO_ONE_HELD_OUT = 500, 20
# Of Thai, Lao, Myanmar, Khmer, kana or Chinese characters.
_LONG_UNSPACED_RUN = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff]{4}")


def find_benchmark(options: PrepareOptions) -> Benchmark:
    if options.benchmark is None:
        return Benchmark(partial(_read_own_files, options))
    benchmark = BENCHMARKS[options.benchmark]
    if options.train is None:
        return benchmark
    return replace(benchmark, load=partial(_with_own_training, benchmark, options))


def _read(options: PrepareOptions, subset: str) -> Reading:
    columns = Columns(options.source_column, options.target_column, options.case_column)
    path, targets = getattr(options, subset), getattr(options, f"{subset}_target")
    respell = characters_and_tags if options.split_characters else str
    return read_pairs(path, targets, columns, options.encoding, respell)


def _with_own_training(benchmark: Benchmark, options: PrepareOptions) -> Corpus:
    corpus, (pairs, notes, _) = benchmark.load(), _read(options, "train")
    published = corpus.train + corpus.added_after_augmentation
    return replace(
        corpus, train=pairs, added_after_augmentation=[], published_train=published, notes=notes
    )


def _read_own_files(options: PrepareOptions) -> Corpus:
    subsets = [subset for subset in ("train", "valid", "test") if getattr(options, subset)]
    readings = {subset: _read(options, subset) for subset in subsets}
    train, test = readings["train"], readings.get("test", readings["train"])
    if options.case_column and not any(pair.case for pair in test.pairs):
        raise InputError(
            f"{options.test or options.train} has no cases in a column {options.case_column!r}"
        )
    guessed = train.notes.may_begin_with_a_header and test.notes.may_begin_with_a_header
    if guessed and train.pairs[0] == test.pairs[0] and not set(test.pairs) <= set(train.pairs):
        source, target = (" ".join(side) for side in (test.pairs[0].source, test.pairs[0].target))
        raise InputError(
            f"{options.train} and {options.test} both begin with {source!r}, {target!r}, which may "
            "be a header; if so, remove it or give these to --source-column and --target-column, "
            "and if not, move it down"
        )
    for subset, reading in readings.items():
        _check_spaces(options, subset, reading.pairs, train.pairs)
    return Corpus(
        train=train.pairs,
        test=test.pairs if "test" in readings else [],
        valid=readings["valid"].pairs if "valid" in readings else None,
        notes=[note for reading in readings.values() for note in reading.notes],
    )


def _is_unspaced(sentences: list[Sentence], known: Container[str] = ()) -> bool:
    """Tell whether most sentences are unsegmented text in a script that has no spaces."""
    distinct = set(sentences)
    unspaced = sum(
        any(word not in known and _LONG_UNSPACED_RUN.search(word) for word in words)
        for words in distinct
    )
    lengths = sorted(map(len, distinct))
    return unspaced > max(len(distinct), len(sentences) / 4) / 2 and lengths[len(lengths) // 2] < 3


def _check_spaces(
    options: PrepareOptions, subset: str, pairs: list[Pair], train: list[Pair]
) -> None:
    for side, option in (("source", subset), ("target", f"{subset}_target")):
        sentences, trained = ([getattr(pair, side) for pair in each] for each in (pairs, train))
        # Characters need no spaces, unless training taught the model to write them.
        if side == "target" and options.format_name == "characters" and _is_unspaced(trained):
            continue
        known = set() if subset == "train" else set(chain.from_iterable(trained))
        if _is_unspaced(sentences, known):
            path = getattr(options, option) or getattr(options, subset)
            whole = "--split-characters" if side == "source" else "--target-format characters"
            raise InputError(
                f"{path}: the {side}s have no spaces between their words, so each would be one "
                f"token; segment every file (for Chinese, jieba does), or none and give {whole}"
            )


class Selection(NamedTuple):
    """The rule that picks a checkpoint."""

    name: str
    description: str
    # The share of the test set that became the dev set.
    dev_fraction: float = 0.0

    @property
    def has_dev_set(self) -> bool:
        return self.name != LAST_CHECKPOINT

    @property
    def picks_for_test(self) -> bool:
        return self.name not in (LAST_CHECKPOINT, TUNING)


def choose_subsets(corpus: Corpus, options: PrepareOptions) -> tuple[Corpus, list[Pair], Selection]:
    """Return the corpus with its dev set, the training pairs before --train-size, and the rule."""
    if options.for_tuning:
        corpus, selection = _for_tuning(corpus, options)
    elif options.select_by:
        corpus, selection = _for_consistency(corpus)
    elif options.has_dev_set:
        corpus, selection = with_dev(corpus, options.dev_fraction)
    else:
        text = "none: the last checkpoint is scored, and `valid` is a sample of training pairs"
        selection = Selection(LAST_CHECKPOINT, text)
    train, size = corpus.train, options.train_size or len(corpus.train)
    if size > len(train):
        raise InputError(f"--train-size {size} is more than the {len(train):,} training pairs")
    corpus = replace(corpus, train=fixed_sample(train, size, options.seed))
    if not selection.has_dev_set:
        # fairseq wants a validation set. These pairs only show progress.
        corpus.valid = fixed_sample(corpus.train, _MONITORED_TRAINING_ROWS)
    return corpus, train, selection


def _parted(pairs: list[Pair], share: float, most: int | None = None) -> tuple[list[Pair], ...]:
    """Return the pairs of a fixed share of the sources, and then the rest."""
    sources = list(dict.fromkeys(pair.source for pair in pairs))
    count = max(1, round(share * len(sources)))
    chosen = set(fixed_sample(sources, min(count, most or count)))
    return [p for p in pairs if p.source in chosen], [p for p in pairs if p.source not in chosen]


def with_dev(corpus: Corpus, fraction: float | None) -> tuple[Corpus, Selection]:
    """Keep the corpus's own dev set, or else take one from its test set."""
    if corpus.valid is not None:
        if fraction is not None:
            raise InputError("this data has its own dev set, so --dev-fraction can only be 0")
        return corpus, Selection("best-on-dev", "the one that came with the data")
    fraction = fraction or DEFAULT_DEV_FRACTION
    dev, test = _parted(corpus.test, fraction)
    if not test:
        raise InputError("the test set is too small to share; give --valid or --dev-fraction 0")
    share = f"{100 * fraction:g}%"
    text = f"a fixed random {share} of the test set, which is left out of the score"
    selection = Selection(f"best-on-{share}-of-test", text, fraction)
    return replace(corpus, valid=dev, test=test), selection


def _for_consistency(corpus: Corpus) -> tuple[Corpus, Selection]:
    """Take dev pairs like the training pairs: a benchmark's own, or else some of those."""
    if dev := corpus.extra_subsets.get("in_distribution"):
        train, description = corpus.train, "the benchmark's in-distribution examples"
    else:
        count = len({pair.source for pair in corpus.train}) // _SOURCES_TO_ONE_HELD_OUT
        if not count:
            raise InputError("the training set is too small to spare a dev set for --select-by")
        dev, train = _parted(corpus.train, 1, min(count, _MONITORED_TRAINING_ROWS))
        description = _FROM_TRAINING
    return replace(corpus, train=train, valid=dev), Selection("most-consistent", description)


def _for_tuning(corpus: Corpus, options: PrepareOptions) -> tuple[Corpus, Selection]:
    """Put the dev pairs in the place of the test pairs too, which are left out."""
    if options.dev_fraction == 0:
        raise InputError("tuning needs a dev set, so --dev-fraction cannot be 0")
    rule, train, fraction = options.for_tuning or "usual", corpus.train, 0.0
    if rule != "usual":
        rows = set(held_out_rows(train, rule, _HELD_OUT_FOR_TUNING))
        dev, description = [train[row] for row in sorted(rows)], f"held out by {rule}"
        train = [pair for row, pair in enumerate(train) if row not in rows]
    elif options.benchmark or options.valid or options.dev_fraction:
        usual, (_, description, fraction) = with_dev(corpus, options.dev_fraction)
        dev = usual.valid or []
    else:
        dev, train = _parted(train, _HELD_OUT_FOR_TUNING)
        description = _FROM_TRAINING
        if not train:
            raise InputError("the training set is too small to spare a dev set for tuning")
    tuning = replace(corpus, train=train, valid=dev, test=dev, extra_subsets={})
    return tuning, Selection(TUNING, f"{description}; the test set is left out", fraction)
