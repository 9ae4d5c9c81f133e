"""An LSTM layer over padded rows as one call of cuDNN or oneDNN, with no lengths on the host.

Padding gets an input feature of its own, which shuts the write gate and opens the keep gate.
The cell then passes through it unchanged, in either direction.
"""

import warnings
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import linear

from met_torch.device import full_precision
from met_torch.fast.shared_weight import repeated_product
from met_torch.inner_step import needs_second_derivative
from met_torch.lstm import lstm_cell

# W_input (4D, I), W_hidden (4D, D) and the bias (4D,) of one direction.
Direction = tuple[Tensor, Tensor, Tensor]
_SATURATED = 1e4
# cuDNN copies the weights, and says so. A filter around each call would repeat other warnings.
warnings.filterwarnings("ignore", "RNN module weights", module=__name__)


def _in_one_call(inputs: Tensor, directions: Sequence[Direction]) -> tuple[Tensor, Tensor, Tensor]:
    """Outputs (B, S, K * D), and the hidden and cell states (K, B, D) at the far ends."""
    no_bias = torch.zeros_like(directions[0][2])
    weights = [weight for direction in directions for weight in (*direction, no_bias)]
    zeros = inputs.new_zeros(len(directions), len(inputs), len(no_bias) // 4)
    backward, both = torch.is_grad_enabled(), len(directions) == 2
    return torch.lstm(inputs, (zeros, zeros), weights, True, 1, 0.0, backward, both, True)


def _step_by_step(inputs: Tensor, directions: Sequence[Direction]) -> tuple[Tensor, Tensor, Tensor]:
    """The same, with a cheaper second derivative."""
    outputs, ends = [], []
    for (from_input, from_hidden, bias), way in zip(directions, (1, -1), strict=False):
        recur, hiddens = repeated_product(from_hidden), []
        hidden = cell = inputs.new_zeros(len(inputs), from_hidden.size(1))
        for gates in linear(inputs, from_input, bias).unbind(1)[::way]:
            hidden, cell = lstm_cell(gates + recur(hidden), cell)
            hiddens.append(hidden)
        outputs.append(torch.stack(hiddens[::way], 1))
        ends.append((hidden, cell))
    hidden, cell = map(torch.stack, zip(*ends, strict=True))
    return torch.cat(outputs, 2), hidden, cell


def fused_lstm(
    x: Tensor, real: Tensor, directions: Sequence[Direction]
) -> tuple[Tensor, Tensor, Tensor]:
    """Outputs (B, S, K * D), and each of K directions' last hidden and cell states (B, K, D).

    x (B, S, I) is padded on the right. A second direction reads backwards.
    """
    like, width = directions[0][1], directions[0][1].size(1)
    gates_in_padding = like.new_zeros(4, width)
    gates_in_padding[0], gates_in_padding[1] = -_SATURATED, _SATURATED
    extended = [
        (torch.cat([from_input, gates_in_padding.view(-1, 1)], 1), from_hidden, bias)
        for from_input, from_hidden, bias in directions
    ]
    inputs = torch.cat([x.to(like.dtype), (~real).unsqueeze(2).to(like.dtype)], 2)
    with full_precision(x):
        layer = _step_by_step if needs_second_derivative() else _in_one_call
        outputs, hidden, cell = layer(inputs, extended)
    last = (real.sum(1) - 1).view(-1, 1, 1).expand(-1, 1, width)
    hidden = torch.cat([outputs.gather(1, last), hidden[1:].transpose(0, 1)], 1)
    return outputs, hidden, cell.transpose(0, 1)
