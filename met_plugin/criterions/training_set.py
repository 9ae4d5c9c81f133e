"""What the criterions draw from the training set: negatives, and MAML's neighbours."""

import copy
import logging
import random
from collections.abc import Iterator
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from fairseq import utils

from data_prep.build.folder import CLASSES, SOURCE, PreparedFolder
from data_prep.readers.word_tables import read_word_table
from data_prep.sampling.negatives import NegativeSampler
from data_prep.sampling.neighbours import cached_nearest_sources
from data_prep.words.classes import induce_classes
from met_plugin.criterions.batch import Batch
from met_plugin.refusals import refusing_bad_input

logger = logging.getLogger(__name__)

Ids = tuple[int, ...]


def _ids(sample: dict[str, Any]) -> list[int]:
    """A stock task has them only on the device, so there this waits."""
    return sample.get("rows") or sample["id"].tolist()


def row_generators(sample: dict[str, Any], seed: int, purpose: str) -> Iterator[random.Random]:
    """A generator for each row, keyed by seed, epoch and example, so workers cannot matter.

    A stock task does not tell the epoch. There the key comes from torch, which fairseq seeds
    before each update.
    """
    epoch = sample["epoch"] if "epoch" in sample else int(torch.randint(2**62, ()))
    return (random.Random(f"{purpose} {seed} {epoch} {row}") for row in _ids(sample))


class Rows(NamedTuple):
    """Each row's source, without its EOS, and the hash of its target."""

    sources: list[Ids]
    target_hashes: list[int]

    @classmethod
    def of(cls, dataset: Any) -> "Rows":
        def tokens(side: Any) -> Iterator[Ids]:
            rows, pad = (side[row].tolist() for row in range(len(side))), dataset.src_dict.pad()
            # --num-batch-buckets pads the rows themselves.
            return (tuple(t for t in row if t != pad) if pad in row else tuple(row) for row in rows)

        return cls([row[:-1] for row in tokens(dataset.src)], list(map(hash, tokens(dataset.tgt))))


class TrainingSet:
    """Reads nothing until it is asked, since fairseq-validate builds the criterion too."""

    def __init__(self, task: Any) -> None:
        self.task = task
        self._rows_of = lru_cache(1)(Rows.of)

    @property
    def folders(self) -> list[Path]:
        return list(map(Path, utils.split_paths(self.task.cfg.data)))

    @property
    def dataset(self) -> Any:
        """With shards, that of this epoch."""
        return self.task.dataset(self.task.cfg.train_subset)

    @property
    def rows(self) -> Rows:
        return self._rows_of(self.dataset)

    @cached_property
    def pairs_of_all_shards(self) -> list[tuple[Ids, int]]:
        if len(self.folders) == 1:
            return list(zip(*self.rows, strict=True))
        task, subset = copy.copy(self.task), self.task.cfg.train_subset
        pairs: list[tuple[Ids, int]] = []
        task.datasets = {}
        for epoch, _ in enumerate(self.folders, 1):
            task.load_dataset(subset, epoch=epoch, combine=True)
            pairs += zip(*Rows.of(task.dataset(subset)), strict=True)
        return pairs


class Negatives:
    def __init__(self, training_set: TrainingSet, edits: list[str], seed: int) -> None:
        self._training_set, self._edits, self._seed = training_set, edits, seed
        self._task = training_set.task

    def _classes(self) -> dict[int, str]:
        dictionary, folder = self._task.source_dictionary, self._training_set.folders[0]
        if PreparedFolder.if_ours(folder):
            listed = self._task.cfg.source_lang == SOURCE  # Else the sides are swapped.
        else:
            listed = (folder / CLASSES).exists()
        if listed:
            classes = read_word_table(
                folder / CLASSES, set(dictionary.symbols[dictionary.nspecial :])
            )
        else:
            logger.info(f"no {CLASSES} lists the sources' words; finding classes in training")
            sources = (source for source, _ in self._training_set.pairs_of_all_shards)
            classes = induce_classes(tuple(dictionary[token] for token in row) for row in sources)
        tokens = {dictionary.index(word): name for word, name in classes.items()}
        return {token: tokens[token] for token in sorted(tokens) if token >= dictionary.nspecial}

    @cached_property
    def _sampler(self) -> NegativeSampler[int]:
        known = set(self._training_set.pairs_of_all_shards)
        with refusing_bad_input():
            return NegativeSampler(self._classes(), lambda *pair: pair in known, self._edits)

    def check(self) -> None:
        """Refuse now what the first draw would, without reading all the pairs."""
        with refusing_bad_input():
            NegativeSampler(self._classes(), lambda *_: False, self._edits)

    def draw(self, sample: dict[str, Any], batch: Batch) -> Batch | None:
        """The batch's targets under edited sources, for the rows that have a negative."""
        sources, target_hashes = self._training_set.rows
        generators = row_generators(sample, self._seed, "negative")
        negatives = {
            at: negative
            for at, (row, rng) in enumerate(zip(_ids(sample), generators, strict=True))
            if (negative := self._sampler.draw(sources[row], target_hashes[row], rng))
        }
        if not negatives:
            return None
        # fairseq's own LSTM wants the longest source first.
        order = sorted(negatives, key=lambda at: -len(negatives[at]))
        dictionary = self._task.source_dictionary
        lengths = [len(negatives[at]) + 1 for at in order]
        padded = np.full((len(order), lengths[0]), dictionary.pad())
        on_the_left = self._training_set.dataset.left_pad_source
        for tokens, at, length in zip(padded, order, lengths, strict=True):
            start = len(tokens) - length if on_the_left else 0
            tokens[start : start + length] = *negatives[at], dictionary.eos()
        made = torch.tensor(order), torch.from_numpy(padded), torch.tensor(lengths)
        rows, source, sizes = (part.to(batch.source.device, non_blocking=True) for part in made)
        return batch.rows(rows)._replace(source=source, source_lengths=sizes)


class Neighbours:
    def __init__(self, training_set: TrainingSet, count: int, seed: int) -> None:
        self._training_set, self._count, self._seed = training_set, count, seed
        self._table = lru_cache(1)(self._find_table)

    def _find_table(self, _shard: Any) -> tuple[dict[Ids, int], list[list[int]], np.ndarray]:
        """Each distinct source's number; and by that number, its rows and its neighbours."""
        rows_of: dict[Ids, list[int]] = {}
        for row, source in enumerate(self._training_set.rows.sources):
            rows_of.setdefault(source, []).append(row)
        with refusing_bad_input():
            nearest = cached_nearest_sources(list(rows_of), self._count, torch.get_num_threads())
        return {source: at for at, source in enumerate(rows_of)}, list(rows_of.values()), nearest

    def draw(self, sample: dict[str, Any]) -> Batch:
        """For each row, a training pair with one of the nearest other sources."""
        sources, dataset = self._training_set.rows.sources, self._training_set.dataset
        number_of, rows_of, nearest = self._table(dataset)
        generators = row_generators(sample, self._seed, "neighbour")
        rows = [
            rng.choice(rows_of[rng.choice(nearest[number_of[sources[row]]].tolist())])
            for row, rng in zip(_ids(sample), generators, strict=True)
        ]
        collated = dataset.collater([dataset[row] for row in rows])
        device = sample["target"].device
        moved = utils.apply_to_sample(lambda part: part.to(device, non_blocking=True), collated)
        return Batch.from_sample(moved, dataset.tgt_dict.pad())
