"""What the criterions draw from the training set: negatives, and MAML's neighbours."""

import copy
import logging
import random
from collections.abc import Iterator
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from fairseq import utils

from data_prep.analysis.classes import Classes, induce_classes
from data_prep.base.notices import notify
from data_prep.base.pairs import Sentence
from data_prep.preparation.folder import CLASSES, SOURCE, PreparedFolder
from data_prep.readers.word_tables import read_word_table
from data_prep.sampling.negatives import NEGATIVE, NegativeSampler, generator
from data_prep.sampling.neighbours import cached_nearest_sources
from met_plugin.criterions.batch import Batch
from met_plugin.refusals import refusing_bad_input

logger = logging.getLogger(__name__)

Pairs = list[tuple[Sentence, Sentence]]


def _ids(sample: dict[str, Any]) -> list[int]:
    """Return the batch's rows. A stock task has them only on the device, so there this waits."""
    return sample.get("rows") or sample["id"].tolist()


def row_generators(sample: dict[str, Any], seed: int, purpose: str) -> Iterator[random.Random]:
    """Yield each row's generator. A stock task tells no epoch, so there torch draws one."""
    epoch = sample["epoch"] if "epoch" in sample else int(torch.randint(2**62, ()))
    return (generator(purpose, seed, epoch, row) for row in _ids(sample))


def _as_words(dataset: Any) -> Pairs:
    def sentences(side: Any, dictionary: Any) -> Iterator[Sentence]:
        # --num-batch-buckets pads the rows themselves.
        symbols, left_out = dictionary.symbols, (dictionary.pad(), dictionary.eos())
        for row in range(len(side)):
            yield tuple(symbols[token] for token in side[row].tolist() if token not in left_out)

    sources = sentences(dataset.src, dataset.src_dict)
    # A pretrained model's targets are subwords, so its data keeps their words too.
    targets = getattr(dataset, "target_words", None) or sentences(dataset.tgt, dataset.tgt_dict)
    return list(zip(sources, targets, strict=True))


class TrainingSet:
    """Reads nothing until it is asked, since fairseq-validate builds the criterion too."""

    def __init__(self, task: Any) -> None:
        self.task = task
        self._pairs_of = lru_cache(1)(_as_words)

    @property
    def folders(self) -> list[Path]:
        return list(map(Path, utils.split_paths(self.task.cfg.data)))

    @property
    def dataset(self) -> Any:
        """With shards, that of this epoch."""
        return self.task.dataset(self.task.cfg.train_subset)

    @property
    def pairs(self) -> Pairs:
        return self._pairs_of(self.dataset)

    @cached_property
    def pairs_of_all_shards(self) -> Pairs:
        if len(self.folders) == 1:
            return self.pairs
        task, subset = copy.copy(self.task), self.task.cfg.train_subset
        pairs: Pairs = []
        task.datasets = {}
        for epoch, _ in enumerate(self.folders, 1):
            task.load_dataset(subset, epoch=epoch, combine=True)
            pairs += _as_words(task.dataset(subset))
        return pairs


class Negatives:
    def __init__(self, training_set: TrainingSet, cfg: Any) -> None:
        self._training_set, self._cfg, self._task = training_set, cfg, training_set.task

    def _classes(self) -> Classes:
        dictionary, folder = self._task.source_dictionary, self._training_set.folders[0]
        words = set(dictionary.symbols[dictionary.nspecial :])
        if PreparedFolder.if_ours(folder):
            listed = self._task.cfg.source_lang == SOURCE  # Else the sides are swapped.
        else:
            listed = (folder / CLASSES).exists()
        if listed:
            return read_word_table(folder / CLASSES, words)
        logger.info(f"no {CLASSES} lists the sources' words; finding classes in training")
        classes = induce_classes(source for source, _ in self._training_set.pairs_of_all_shards)
        return {word: name for word, name in classes.items() if word in words}

    @cached_property
    def _sampler(self) -> NegativeSampler:
        pairs, rule = self._training_set.pairs_of_all_shards, self._cfg.met_negatives
        with refusing_bad_input():
            folder = PreparedFolder.if_ours(self._training_set.folders[0])
            is_as_prepared = self._task.cfg.source_lang == SOURCE
            lexicon = folder.given_lexicon() if folder and is_as_prepared else {}
            sampler = NegativeSampler(pairs, self._classes, rule, self._cfg.met_edits, lexicon)
            notice = sampler.check()
        logger.info(f"{sampler.coverage:.0%} of the training pairs have a negative, by {rule}")
        if notice:
            notify(notice)
        return sampler

    def check(self) -> str | None:
        """Refuse now what the first draw would, and return its warning."""
        notice = self._sampler.check() if self._cfg.met_weight else None
        return notice.text if notice else None

    def draw(self, sample: dict[str, Any], batch: Batch) -> Batch | None:
        """Return the batch's targets under edited sources, for the rows that have a negative."""
        if not self._cfg.met_weight:
            return None
        pairs = self._training_set.pairs
        generators = row_generators(sample, self._cfg.seed, NEGATIVE)
        with refusing_bad_input():
            negatives = {
                at: negative
                for at, (row, rng) in enumerate(zip(_ids(sample), generators, strict=True))
                if (negative := self._sampler.draw(*pairs[row], rng))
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
            tokens[start : start + length] = *map(dictionary.index, negatives[at]), dictionary.eos()
        made = torch.tensor(order), torch.from_numpy(padded), torch.tensor(lengths)
        rows, source, sizes = (part.to(batch.source.device, non_blocking=True) for part in made)
        return batch.rows(rows)._replace(source=source, source_lengths=sizes)


class Neighbours:
    def __init__(self, training_set: TrainingSet, count: int, seed: int) -> None:
        self._training_set, self._count, self._seed = training_set, count, seed
        self._table = lru_cache(1)(self._find_table)

    def _find_table(self, _shard: Any) -> tuple[dict[Sentence, int], list[list[int]], np.ndarray]:
        """Return each distinct source's number; and by that number, its rows and its neighbours."""
        rows_of: dict[Sentence, list[int]] = {}
        for row, (source, _) in enumerate(self._training_set.pairs):
            rows_of.setdefault(source, []).append(row)
        with refusing_bad_input():
            nearest = cached_nearest_sources(list(rows_of), self._count, torch.get_num_threads())
        return {source: at for at, source in enumerate(rows_of)}, list(rows_of.values()), nearest

    def draw(self, sample: dict[str, Any]) -> Batch:
        """Return, for each row, a training pair with one of the nearest other sources."""
        pairs, dataset = self._training_set.pairs, self._training_set.dataset
        number_of, rows_of, nearest = self._table(dataset)
        generators = row_generators(sample, self._seed, "neighbour")
        rows = [
            rng.choice(rows_of[rng.choice(nearest[number_of[pairs[row][0]]].tolist())])
            for row, rng in zip(_ids(sample), generators, strict=True)
        ]
        collated = dataset.collater([dataset[row] for row in rows])
        device = sample["target"].device
        moved = utils.apply_to_sample(lambda part: part.to(device, non_blocking=True), collated)
        return Batch.from_sample(moved, dataset.tgt_dict.pad())
