"""A training set whose batches are drawn at random, anew in each epoch."""

from typing import Any

import numpy as np
from fairseq.data import LanguagePairDataset


class ShuffledPairs(LanguagePairDataset):
    """fairseq sorts by length and keeps its batches, which bunches SCAN's bare `jump` rows."""

    def __init__(self, pairs: LanguagePairDataset, seed: int, pool: int = 0) -> None:
        self.__dict__.update(pairs.__dict__)
        self._seed, self._epoch, self._pool = seed, 1, pool

    @property
    def can_reuse_epoch_itr_across_epochs(self) -> bool:
        return False

    def set_epoch(self, epoch: int) -> None:
        self._epoch = epoch

    def ordered_indices(self) -> np.ndarray:
        order = np.random.default_rng([self._seed, self._epoch]).permutation(len(self))
        if not self._pool:
            return order
        return order[np.lexsort((self.tgt_sizes[order], np.arange(len(order)) // self._pool))]

    def collater(self, samples: list[dict[str, Any]], pad_to_length: Any = None) -> dict[str, Any]:
        """Return the batch, with its ids also as a list, which does not move to a GPU."""
        batch = super().collater(samples, pad_to_length)
        return batch and batch | {"rows": batch["id"].tolist()}
