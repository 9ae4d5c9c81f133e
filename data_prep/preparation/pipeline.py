"""Everything that a prepared folder holds, worked out in memory."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from data_prep.base.errors import InputError
from data_prep.base.pairs import (
    Pair,
    Progress,
    fixed_sample,
    no_progress,
    source_words,
    target_words,
)
from data_prep.preparation.corpus import Selection, choose_subsets, find_benchmark
from data_prep.preparation.options import PrepareOptions
from data_prep.preparation.training import Training, build_training, formatted
from data_prep.splitting.overlap import count_overlap
from data_prep.splitting.structure import Structure, structure_of


class Sample(NamedTuple):
    rows: list[int]
    # The size of the whole test set.
    total: int


@dataclass
class Dataset:
    # Subsets as they were given, and as the model sees them. There may be no test set.
    originals: dict[str, list[Pair]]
    subsets: dict[str, list[Pair]]
    training: Training
    selection: Selection
    target_format: str
    notes: list[str]
    # The training pairs before --train-size.
    whole_train: list[Pair]
    # What the audit of leaks starts from.
    unaugmented: list[Pair]
    sample: Sample | None

    @property
    def test(self) -> list[Pair]:
        return self.originals.get("test", [])

    @cached_property
    def structure(self) -> Structure:
        """Of the targets as they were given. Every --train-size has the same templates."""
        dev = self.originals["valid"] if self.selection.has_dev_set else []
        return structure_of(self.whole_train + dev + self.test)

    @cached_property
    def overlap(self) -> dict[str, int]:
        dev = self.originals["valid"] if self.selection.picks_for_test else []
        return count_overlap(self.structure, self.originals["train"], dev, self.test)

    @cached_property
    def unwritable(self) -> list[Pair]:
        """The test examples with a token that is in no training target, and is no copy either."""
        known, spelling = target_words(self.subsets["train"]), self.training.analysis.spelling
        return [
            pair
            for pair in self.subsets.get("test", [])
            if set(pair.target).difference(known, spelling.copies(pair.source))
        ]


def build_dataset(options: PrepareOptions, progress: Progress = no_progress) -> Dataset:
    progress("reading the pairs")
    benchmark = find_benchmark(options)
    corpus, whole_train, selection = choose_subsets(benchmark.load(), options)
    test, sample = corpus.test, None
    if options.test_sample and options.test_sample < len(test):
        sample = Sample(fixed_sample(range(len(test)), options.test_sample), len(test))
        test = [test[row] for row in sample.rows]
    elif options.test_sample and not options.for_tuning:
        count = options.test_sample
        raise InputError(f"--test-sample {count} is no sample of {len(test):,} test examples")
    held_out = {"valid": corpus.valid, "test": test, **corpus.extra_subsets}
    originals = {name: pairs for name, pairs in held_out.items() if pairs}
    target_format = benchmark.target_formats[options.format_name]
    subsets = {name: formatted(name, pairs, target_format) for name, pairs in originals.items()}
    reserved: set[str] = set()
    for pairs in subsets.values():
        reserved |= source_words(pairs) | target_words(pairs)
    late = corpus.added_after_augmentation
    training = build_training(
        corpus.train, options, added_later=late, reserved=reserved, progress=progress
    )
    return Dataset(
        originals={"train": corpus.train + late, **originals},
        subsets={"train": training.pairs, **subsets},
        training=training,
        selection=selection,
        target_format=options.format_name,
        notes=corpus.notes + training.notes,
        whole_train=whole_train + late,
        unaugmented=corpus.published_train or corpus.train + late,
        sample=sample,
    )
