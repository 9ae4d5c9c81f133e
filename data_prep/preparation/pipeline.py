"""Everything that a prepared folder holds, worked out in memory."""

import random
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

from data_prep.augmenters import find_augmenters
from data_prep.augmenters.base import AUGMENTERS, Request, check_row_count
from data_prep.augmenters.on_names import on_whole_names
from data_prep.augmenters.on_trees import on_trees
from data_prep.base.errors import InputError
from data_prep.base.limits import FEW_PAIRS, MAX_SENTENCE_TOKENS
from data_prep.base.pairs import Pair, source_words, target_words
from data_prep.base.users_files import recording_reads
from data_prep.benchmarks.base import Benchmark
from data_prep.formats import TargetFormat
from data_prep.formats.brackets import Brackets
from data_prep.preparation.corpus import (
    LAST_CHECKPOINT,
    TUNING,
    Selection,
    choose_dev,
    find_benchmark,
    for_consistency,
    for_tuning,
    sampled_rows,
)
from data_prep.preparation.options import PrepareOptions
from data_prep.readers.word_tables import read_word_table
from data_prep.splitting.overlap import count_overlap
from data_prep.splitting.structure import Structure, structure_of
from data_prep.words.alignment import Aligner
from data_prep.words.classes import Classes
from data_prep.words.lexicon import Lexicon, induce_lexicon, primitives_of, without_guesses

Progress = Callable[[str], None]
# The share of the target tokens.
_EXPLAINED_BY_A_FORMAL_LEXICON = 0.9


class Sample(NamedTuple):
    rows: list[int]
    # The size of the whole test set.
    total: int


@dataclass
class Dataset:
    # Subsets as they were given, and as the model sees them: formatted and augmented.
    originals: dict[str, list[Pair]]
    subsets: dict[str, list[Pair]]
    selection: Selection
    target_format: str
    lexicon: Lexicon
    classes: Classes
    notes: list[str]
    # What the audit of leaks starts from.
    unaugmented: list[Pair]
    brackets: Brackets
    lexicon_rule: str
    # The training pairs in the target format, before augmentation.
    given: list[Pair]
    sample: Sample | None = None
    # The settings that each augmenter ran with.
    augmentation: dict[str, dict[str, Any]] = field(default_factory=dict)
    fresh_target_tokens: set[str] = field(default_factory=set)
    fresh_lexicon: Lexicon = field(default_factory=dict)
    # The lines of the files that augmenters add to the folder, by name.
    files: dict[str, list[str]] = field(default_factory=dict)
    # The files that a plugin's augmenter read.
    opened: list[Path] = field(default_factory=list)

    @cached_property
    def primitives(self) -> Lexicon:
        """A lexicon that the user gave is taken as it is."""
        if self.lexicon_rule == "given":
            return self.lexicon
        return primitives_of(self.lexicon, self.given)

    @cached_property
    def structure(self) -> Structure:
        """Of the targets as they were given."""
        subsets = (self.originals[subset] for subset in ("train", "valid", "test"))
        return structure_of([pair for pairs in subsets for pair in pairs])

    @cached_property
    def overlap(self) -> dict[str, int]:
        train, dev, test = (self.originals[subset] for subset in ("train", "valid", "test"))
        picks_for_test = self.selection.name not in (LAST_CHECKPOINT, TUNING)
        return count_overlap(self.structure, train, dev if picks_for_test else [], test)


def build_dataset(options: PrepareOptions, progress: Progress = lambda step: None) -> Dataset:
    progress("reading the pairs")
    benchmark = find_benchmark(options)
    corpus = benchmark.load()
    if options.for_tuning:
        corpus, selection = for_tuning(corpus, options.for_tuning, options.dev_fraction)
        dev = test = corpus.test
    elif options.select_by:
        corpus, selection = for_consistency(corpus)
        dev, test = corpus.valid or [], corpus.test
    else:
        dev, test, selection = choose_dev(corpus, options.dev_fraction)
    sample = None
    if options.test_sample and not (options.for_tuning and options.test_sample >= len(test)):
        sample = Sample(sampled_rows(len(test), options.test_sample), len(test))
        test = [test[row] for row in sample.rows]
    train = corpus.train + corpus.added_after_augmentation
    check_row_count(len(train))
    originals = {"train": train, "valid": dev, "test": test, **corpus.extra_subsets}
    target_format = benchmark.target_formats[options.format_name]
    if options.benchmark and options.train:
        check_reversible(train, options.format_name, target_format)
    subsets = {name: _formatted(name, pairs, target_format) for name, pairs in originals.items()}
    early, late = subsets["train"][: len(corpus.train)], subsets["train"][len(corpus.train) :]
    brackets = Brackets([pair.target for pair in early])
    if malformed := {n: p for n, p in enumerate(early, 1) if not brackets.balanced(p.target)}:
        corpus.notes.append(_naming(malformed))
        if options.augment != "none":
            late = [*malformed.values(), *late]
            early = [pair for number, pair in enumerate(early, 1) if number not in malformed]
    well_formed = [pair for pair in early if not malformed or brackets.balanced(pair.target)]

    progress("finding the lexicon")
    read_table = partial(read_word_table, encoding=options.encoding, by_a_user=True)
    if options.lexicon:
        given = subsets["train"][: len(corpus.train)]
        lexicon = read_table(options.lexicon, source_words(given), target_words(given))
        rule = "given"
    else:
        lexicon, rule = _found_lexicon(well_formed, brackets, options, benchmark, progress)

    progress("finding word classes")
    if options.classes:
        classes = _own_classes(read_table(options.classes), source_words(train))
    else:
        classes = benchmark.word_classes([pair.source for pair in train])

    dataset = Dataset(
        originals,
        subsets,
        selection,
        options.format_name,
        lexicon,
        classes,
        corpus.notes,
        corpus.published_train or train,
        brackets,
        rule,
        subsets["train"],
        sample,
    )
    subsets["train"] = _augment(early, dataset, benchmark, options, progress) + late
    words = source_words(subsets["train"])
    if options.classes:
        # Only now are the fresh words known, which an edited classes.tsv may list.
        classes.update(read_table(options.classes, words))
    dataset.classes = {word: name for word, name in classes.items() if word in words}
    return dataset


def _found_lexicon(
    pairs: list[Pair],
    brackets: Brackets,
    options: PrepareOptions,
    benchmark: Benchmark,
    progress: Progress,
) -> tuple[Lexicon, str]:
    """With its rule. The data alone decides that, so all rows of a grid have the same lexicon."""
    rule = options.lexicon_rule or benchmark.hints.lexicon_rule
    if rule == "jiang":
        lexicon = induce_lexicon(pairs)
        tokens = {token for token in target_words(pairs) if not brackets.is_syntax(token)}
        is_natural = len(set(lexicon.values())) < _EXPLAINED_BY_A_FORMAL_LEXICON * len(tokens)
        is_open = not (options.lexicon_rule or options.benchmark) and len(pairs) <= FEW_PAIRS
        if not (is_open and is_natural):
            return without_guesses(lexicon, pairs), rule
    aligned = Aligner(pairs, brackets.is_syntax, progress).lexicon()
    return without_guesses(aligned, pairs), "alignment"


def _naming(malformed: dict[int, Pair]) -> str:
    named = [f"{number} ({' '.join(pair.source)[:40]!r})" for number, pair in malformed.items()]
    return (
        f"brackets do not pair up in training {'pairs' if named[1:] else 'pair'} "
        f"{', '.join(named[:5])}{f' and {len(named) - 5:,} more' if named[5:] else ''}; "
        "the model sees such a pair, but no augmenter does"
    )


def check_reversible(pairs: list[Pair], name: str, target_format: TargetFormat) -> None:
    """A benchmark's format is made for its own rows, and may not fit the user's."""
    for number, (source, target, _) in enumerate(pairs, 1):
        with suppress(IndexError, ValueError, RecursionError):
            restored = target_format.decode(target_format.encoded(target, source), source)
            if restored == target_format.respaced(target):
                continue
        raise InputError(
            f"the {name} target format cannot hold the target of training pair {number} "
            f"({' '.join(source)[:40]!r}); use --target-format plain"
        )


def _formatted(subset: str, pairs: list[Pair], target_format: TargetFormat) -> list[Pair]:
    formatted = [p._replace(target=target_format.encoded(p.target, p.source)) for p in pairs]
    for pair in formatted:
        if len(pair.target) > MAX_SENTENCE_TOKENS:
            raise InputError(
                f"the {subset} target of {' '.join(pair.source)[:60]!r} splits into "
                f"{len(pair.target):,} tokens, above the limit of {MAX_SENTENCE_TOKENS:,}"
            )
    return formatted


def _own_classes(listed: Classes, words: set[str]) -> Classes:
    """A word that the user's file leaves out is a class of its own."""
    names = set(listed.values())
    classes = dict(listed)
    for word in sorted(words - listed.keys()):
        name = f"only_{word}"
        while name in names:
            name += "_"
        names.add(name)
        classes[word] = name
    return classes


def _augment(
    pairs: list[Pair],
    dataset: Dataset,
    benchmark: Benchmark,
    options: PrepareOptions,
    progress: Progress,
) -> list[Pair]:
    """Apply each augmenter in turn. Fresh words join the dataset's classes."""
    rng = random.Random(options.seed)
    taken: set[str] = set()
    for subset in dataset.subsets.values():
        taken |= source_words(subset) | target_words(subset)
    unaugmented, hints = pairs, benchmark.hints
    target_format = benchmark.target_formats[dataset.target_format]
    for name, augmenter in find_augmenters(options.augment).items():
        progress(f"augmenting with {name}")
        chosen = {**hints.options.get(name, {}), **options.for_augmenter(name)}
        settings = augmenter.options(**chosen)
        known = dataset.lexicon, dataset.classes, taken, hints, target_format, dataset.brackets
        request = Request(name, pairs, unaugmented, rng, *known, progress, dataset.primitives)
        apply = partial(augmenter.apply, **dict(settings))
        if augmenter.wants_whole_names:
            apply = partial(on_whole_names, apply)
        with recording_reads() as opened:
            augmented = on_trees(apply, request) if augmenter.wants_trees else apply(request)
        if name in AUGMENTERS.origins:
            dataset.opened += opened
        pairs = _well_formed(name, augmented.pairs, dataset)
        dataset.fresh_lexicon |= augmented.lexicon
        for fresh, original in augmented.origins.items():
            dataset.classes.setdefault(fresh, dataset.classes[original])
        dataset.files |= augmented.files
        dataset.notes += augmented.notes
        recorded = settings.model_dump(mode="json", exclude_none=True)
        dataset.augmentation[name] = recorded | augmented.facts
    dataset.fresh_target_tokens = target_words(pairs) - target_words(unaugmented)
    return pairs


def _well_formed(augmenter: str, pairs: list[Pair], dataset: Dataset) -> list[Pair]:
    kept = [pair for pair in pairs if dataset.brackets.balanced(pair.target)]
    if dropped := len(pairs) - len(kept):
        dataset.notes.append(f"{dropped:,} pairs of {augmenter} are left out for unpaired brackets")
    return kept
