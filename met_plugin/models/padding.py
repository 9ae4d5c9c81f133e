"""fairseq pads on either side, and met_torch on the right. `real` (B, T) marks tokens."""

import torch
from torch import Tensor


def at_the_left(tokens: Tensor, real: Tensor) -> Tensor:
    """Return tokens (B, T) with all padding moved to the right."""
    return tokens.gather(1, torch.sort((~real).byte(), stable=True, dim=1)[1])


def as_given(x: Tensor, real: Tensor) -> Tensor:
    """Undo `at_the_left` for x (B, at most T, D), with zeros in the padding."""
    place = (real.cumsum(1) - 1).clamp(min=0)
    return x.gather(1, place[:, :, None].expand(-1, -1, x.size(2))) * real[:, :, None]


def attention_as_given(weights: Tensor, real: Tensor) -> Tensor:
    """Undo `at_the_left` for the source's side of attention weights (B, T, S)."""
    return as_given(weights.transpose(1, 2), real).transpose(1, 2).contiguous()
