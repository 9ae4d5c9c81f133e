"""A training set whose batches are drawn at random, anew in each epoch."""

from typing import Any

import numpy as np
import torch
from fairseq.data import LanguagePairDataset
from torch import Tensor

from met_plugin.core.fast.packing import length_mask


def _padded(rows: list[Tensor], pad: int, left: bool) -> Tensor:
    """(B, T) from B rows of tokens."""
    real = length_mask(torch.tensor([row.numel() for row in rows]))
    real = real.flip(1) if left else real
    return torch.full(real.shape, pad).masked_scatter_(real, torch.cat(rows))


class ShuffledPairs(LanguagePairDataset):
    """fairseq sorts by length and keeps its batches, which bunches SCAN's bare `jump` rows."""

    def __init__(self, pairs: LanguagePairDataset, seed: int) -> None:
        self.__dict__.update(pairs.__dict__)
        self._seed, self._epoch = seed, 1

    @property
    def can_reuse_epoch_itr_across_epochs(self) -> bool:
        return False

    def set_epoch(self, epoch: int) -> None:
        self._epoch = epoch

    def ordered_indices(self) -> np.ndarray:
        return np.random.default_rng([self._seed, self._epoch]).permutation(len(self))

    def collater(self, samples: list[dict[str, Any]], pad_to_length: Any = None) -> dict[str, Any]:
        """With the ids again as a list, which stays on the host when the batch moves to a GPU."""
        batch = self._collated(samples, pad_to_length)
        return batch and batch | {"rows": batch["id"].tolist()}

    def _collated(self, samples: list[dict[str, Any]], pad_to_length: Any) -> dict[str, Any]:
        """fairseq's own batch, without its copying row by row: a tenth of a small update."""
        unusual = self.left_pad_target or self.pad_to_multiple != 1 or self.buckets is not None
        if (
            unusual
            or pad_to_length
            or not samples
            or samples[0].keys() != {"id", "source", "target"}
        ):
            return super().collater(samples, pad_to_length)
        pad = self.src_dict.pad()
        source = _padded([row["source"] for row in samples], pad, self.left_pad_source)
        lengths, order = (source != pad).sum(1).sort(descending=True)
        target = _padded([row["target"] for row in samples], pad, left=False)[order]
        previous = target.roll(1, 1).masked_fill_(target == pad, pad)
        previous[:, 0] = self.eos
        return {
            "id": torch.tensor([row["id"] for row in samples])[order],
            "nsentences": len(samples),
            "ntokens": int((target != pad).sum()),
            "net_input": {
                "src_tokens": source[order],
                "src_lengths": lengths,
                "prev_output_tokens": previous,
            },
            "target": target,
        }
