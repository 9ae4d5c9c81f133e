"""How much of a GPU's memory training will take, found on the CPU with a few sentences."""

import os
from typing import Any
from unittest import mock

import torch
from torch import Tensor

from met_torch.device import REHEARSE_GPU

# CUDA's own share of each process; and room for the backward pass and for fragments.
CONTEXT_BYTES, _MARGIN = 0.75 * 2**30, 1.3
# The weights, their gradients and Adam's two averages.
_COPIES_OF_THE_WEIGHTS = 4


def worst_batch(pairs: Any, size: int) -> dict[str, Any]:
    """Return a batch that holds both the longest source and the longest target."""
    longest = [int(pairs.src_sizes.argmax()), int(pairs.tgt_sizes.argmax())]
    return pairs.collater([pairs[row] for row in longest * (size // 2)]) | {"epoch": 1, "lr": 1e-4}


def kept_for_backward(model: Any, criterion: Any, sample: dict[str, Any]) -> int:
    """Return the bytes that the GPU's code keeps from the forward pass."""
    sizes: dict[int, int] = {}

    def note(tensor: Tensor) -> Tensor:
        sizes[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor

    with (
        mock.patch.dict(os.environ, {REHEARSE_GPU: "1"}),
        torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor),
    ):
        criterion(model.train(), sample)
    return sum(sizes.values())


def bytes_for_training(task: Any, model: Any, criterion: Any, args: Any) -> int:
    """Return the estimate for the worst batch. It grows linearly with the batch's size."""
    pairs = task.dataset(args.train_subset)
    batch_size = args.batch_size or args.max_tokens // int(pairs.sizes.max())
    two, four = (kept_for_backward(model, criterion, worst_batch(pairs, size)) for size in (2, 4))
    activations = two + (four - two) / 2 * max(0, min(batch_size, len(pairs)) - 2)
    weights = sum(weight.nbytes for weight in model.parameters())
    return round(CONTEXT_BYTES + _MARGIN * activations + _COPIES_OF_THE_WEIGHTS * weights)
