"""An LSTM layer over padded rows as one call of cuDNN or oneDNN, with no lengths on the host.

Padding gets an input feature of its own, which shuts the write gate and opens the keep gate.
The cell then passes through it unchanged, in either direction.
"""

import warnings
from collections.abc import Sequence

import torch
from torch import Tensor

from met_plugin.core.fast.device import full_precision

# W_input (4D, I), W_hidden (4D, D) and the bias (4D,) of one direction.
Direction = tuple[Tensor, Tensor, Tensor]
_SATURATED = 1e4


def fused_lstm(
    x: Tensor, real: Tensor, directions: Sequence[Direction]
) -> tuple[Tensor, Tensor, Tensor]:
    """Outputs (B, S, K * D), and each of K directions' last hidden and cell states (B, K, D).

    x (B, S, I) is padded on the right. A second direction reads backwards.
    """
    like, width = directions[0][1], directions[0][1].size(1)
    gates_in_padding = like.new_zeros(4, width)
    gates_in_padding[0], gates_in_padding[1] = -_SATURATED, _SATURATED
    no_bias = like.new_zeros(4 * width)
    weights = [
        weight
        for from_input, from_hidden, bias in directions
        for weight in (
            torch.cat([from_input, gates_in_padding.view(-1, 1)], 1),
            from_hidden,
            bias,
            no_bias,
        )
    ]
    inputs = torch.cat([x.to(like.dtype), (~real).unsqueeze(2).to(like.dtype)], 2)
    zeros = like.new_zeros(len(directions), len(x), width)
    # cuDNN warns that it copies the weights into one buffer.
    with full_precision(x), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "RNN module weights")
        backward, both = torch.is_grad_enabled(), len(directions) == 2
        outputs, hidden, cell = torch.lstm(
            inputs, (zeros, zeros), weights, True, 1, 0.0, backward, both, True
        )
    last = (real.sum(1) - 1).view(-1, 1, 1).expand(-1, 1, width)
    hidden = torch.cat([outputs.gather(1, last), hidden[1:].transpose(0, 1)], 1)
    return outputs, hidden, cell.transpose(0, 1)
