"""Everything that a prepared folder holds, worked out in memory."""

import random
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from data_prep.augmenters import find_augmenters
from data_prep.augmenters.base import Request, check_row_count
from data_prep.base.errors import InputError
from data_prep.base.limits import MAX_SENTENCE_TOKENS
from data_prep.base.pairs import Pair, source_words, target_words
from data_prep.benchmarks.base import Benchmark
from data_prep.build.corpus import Selection, choose_dev, find_benchmark
from data_prep.build.options import PrepareOptions
from data_prep.formats import TargetFormat
from data_prep.readers.word_tables import read_word_table
from data_prep.words.classes import Classes
from data_prep.words.lexicon import Lexicon, induce_lexicon

Progress = Callable[[str], None]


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
    # The settings that each augmenter ran with.
    augmentation: dict[str, dict[str, Any]] = field(default_factory=dict)
    fresh_target_tokens: set[str] = field(default_factory=set)
    # The lines of the files that augmenters add to the folder, by name.
    files: dict[str, list[str]] = field(default_factory=dict)


def build_dataset(options: PrepareOptions, progress: Progress = lambda step: None) -> Dataset:
    progress("reading the pairs")
    benchmark = find_benchmark(options)
    corpus = benchmark.load()
    dev, test, selection = choose_dev(corpus, options.dev_fraction)
    train = corpus.train + corpus.added_after_augmentation
    check_row_count(len(train))
    originals = {"train": train, "valid": dev, "test": test, **corpus.extra_subsets}
    target_format = benchmark.target_formats[options.format_name]
    subsets = {name: _formatted(name, pairs, target_format) for name, pairs in originals.items()}
    early, late = subsets["train"][: len(corpus.train)], subsets["train"][len(corpus.train) :]

    progress("finding the lexicon")
    if options.lexicon:
        lexicon = read_word_table(
            options.lexicon, source_words(early), target_words(early), options.encoding
        )
    else:
        lexicon = induce_lexicon(early)

    progress("finding word classes")
    if options.classes:
        classes = _own_classes(
            read_word_table(options.classes, encoding=options.encoding), source_words(train)
        )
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
    )
    subsets["train"] = _augment(early, dataset, benchmark, options, progress) + late
    words = source_words(subsets["train"])
    if options.classes:
        # Only now are the fresh words known, which an edited classes.tsv may list.
        classes.update(read_word_table(options.classes, words, encoding=options.encoding))
    dataset.classes = {word: name for word, name in classes.items() if word in words}
    return dataset


def _formatted(subset: str, pairs: list[Pair], target_format: TargetFormat) -> list[Pair]:
    formatted = [pair._replace(target=target_format.encode(pair.target)) for pair in pairs]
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
        known = dataset.lexicon, dataset.classes, taken, hints, target_format
        request = Request(name, pairs, unaugmented, rng, *known)
        augmented = augmenter.apply(request, **dict(settings))
        pairs = augmented.pairs
        for fresh, original in augmented.origins.items():
            dataset.classes.setdefault(fresh, dataset.classes[original])
        dataset.files |= augmented.files
        recorded = settings.model_dump(mode="json", exclude_none=True)
        dataset.augmentation[name] = recorded | augmented.facts
    dataset.fresh_target_tokens = target_words(pairs) - target_words(unaugmented)
    return pairs
