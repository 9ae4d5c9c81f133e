"""How much of a GPU's memory training will take, found on the CPU with a few sentences."""

import os
from typing import Any
from unittest import mock

import torch
from torch import Tensor

from met_torch.device import REHEARSE_GPU

# CUDA's own share of each process; and room for the backward pass and for fragments.
_CONTEXT_BYTES, _MARGIN = 0.75 * 2**30, 1.3
# The weights, their gradients and Adam's two averages.
_COPIES_OF_THE_WEIGHTS = 4


def _kept_for_backward(task: Any, model: Any, criterion: Any, rows: list[int], subset: str) -> int:
    sizes: dict[int, int] = {}

    def note(tensor: Tensor) -> Tensor:
        sizes[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor

    pairs = task.dataset(subset)
    sample = pairs.collater([pairs[row] for row in rows]) | {"epoch": 1, "lr": 1e-4}
    with (
        mock.patch.dict(os.environ, {REHEARSE_GPU: "1"}),
        torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor),
    ):
        criterion(model.train(), sample)
    return sum(sizes.values())


def bytes_for_training(task: Any, model: Any, criterion: Any, args: Any) -> int:
    """For the worst batch, which holds both the longest source and the longest target."""
    pairs = task.dataset(args.train_subset)
    longest = [int(pairs.src_sizes.argmax()), int(pairs.tgt_sizes.argmax())]
    batch_size = args.batch_size or args.max_tokens // int(pairs.sizes.max())
    two, four = (
        _kept_for_backward(task, model, criterion, longest * n, args.train_subset) for n in (1, 2)
    )
    activations = two + (four - two) / 2 * max(0, min(batch_size, len(pairs)) - 2)
    weights = sum(weight.nbytes for weight in model.parameters())
    return round(_CONTEXT_BYTES + _MARGIN * activations + _COPIES_OF_THE_WEIGHTS * weights)
