"""LSTM layers over rows that are padded on the right."""

import warnings

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, pad

from met_torch.device import full_precision
from met_torch.inner_step import needs_second_derivative
from met_torch.ops.shared_weight import SharedWeight

# W_input (4D, I), W_hidden (4D, D) and the bias (4D,) of one direction.
Direction = tuple[Tensor, Tensor, Tensor]
# `skipping_ended_rows` drops them after this many steps; fewer would cost more in calls.
_STEPS_PER_CALL = 10
# cuDNN copies the weights, and says so. A filter around each call would repeat other warnings.
warnings.filterwarnings("ignore", "RNN module weights", module=__name__)


def lstm_cell(gates: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
    """Return the next hidden and cell states (B, D), from the gates (B, 4D) and the last cell."""
    write, keep, new, show = gates.chunk(4, 1)
    cell = torch.addcmul(keep.sigmoid() * cell, write.sigmoid(), new.contiguous().tanh())
    return show.sigmoid() * cell.tanh(), cell


def lstm_layer(
    x: Tensor, real: Tensor, directions: list[Direction]
) -> tuple[Tensor, Tensor, Tensor]:
    """Return the outputs (B, S, K * D), and the last hidden and cell states (B, K, D).

    x is (B, S, I), and the second of the K directions reads backwards. Padding gets an input
    feature of its own, which shuts the write gate and opens the keep gate. The cell then passes
    through it unchanged, so one call of cuDNN or oneDNN serves, with no lengths on the host.
    """
    like = directions[0][1]
    width = like.size(1)
    gates_in_padding = like.new_zeros(4, width)
    gates_in_padding[0], gates_in_padding[1] = -1e4, 1e4
    extended = [
        (torch.cat([from_input, gates_in_padding.view(-1, 1)], 1), from_hidden, bias)
        for from_input, from_hidden, bias in directions
    ]
    inputs = torch.cat([x.to(like.dtype), (~real).unsqueeze(2).to(like.dtype)], 2)
    if torch.jit.is_scripting():
        outputs, hidden, cell = _in_one_call(inputs, extended)
    else:
        layer = _step_by_step if needs_second_derivative() else _in_one_call
        with full_precision(x):
            outputs, hidden, cell = layer(inputs, extended)
    last = (real.sum(1) - 1).view(-1, 1, 1).expand(-1, 1, width)
    hidden = torch.cat([outputs.gather(1, last), hidden[1:].transpose(0, 1)], 1)
    return outputs, hidden, cell.transpose(0, 1)


def _in_one_call(inputs: Tensor, directions: list[Direction]) -> tuple[Tensor, Tensor, Tensor]:
    """Return the outputs (B, S, K * D), and the hidden and cell states (K, B, D) at the ends."""
    no_bias = torch.zeros_like(directions[0][2])
    weights: list[Tensor] = []
    for from_input, from_hidden, bias in directions:
        weights += [from_input, from_hidden, bias, no_bias]
    zeros = inputs.new_zeros(len(directions), len(inputs), len(no_bias) // 4)
    backward, both = torch.is_grad_enabled(), len(directions) == 2
    return torch.lstm(inputs, [zeros, zeros], weights, True, 1, 0.0, backward, both, True)


def _step_by_step(inputs: Tensor, directions: list[Direction]) -> tuple[Tensor, Tensor, Tensor]:
    """Return what `_in_one_call` does, with a cheaper second derivative."""
    outputs, ends = [], []
    for (from_input, from_hidden, bias), way in zip(directions, (1, -1), strict=False):
        recurrent, hiddens = SharedWeight(from_hidden), []
        hidden = cell = inputs.new_zeros(len(inputs), from_hidden.size(1))
        for gates in linear(inputs, from_input, bias).unbind(1)[::way]:
            hidden, cell = lstm_cell(gates + recurrent.times(hidden), cell)
            hiddens.append(hidden)
        outputs.append(torch.stack(hiddens[::way], 1))
        ends.append((hidden, cell))
    hidden, cell = map(torch.stack, zip(*ends, strict=True))
    return torch.cat(outputs, 2), hidden, cell


def skipping_ended_rows(
    lstm: nn.LSTM, x: Tensor, start: tuple[Tensor, Tensor], real: Tensor | None
) -> tuple[Tensor, tuple[Tensor, Tensor]]:
    """Return `lstm(x, start)` for x (B, T, I). With `real`, only its real outputs are right."""
    with full_precision(x):
        if real is None:
            return lstm(x, start)
        lengths, rows = real.sum(1).sort(descending=True)
        hidden, cell = (part.index_select(1, rows) for part in start)
        outputs = []
        for number, steps in enumerate(x.index_select(0, rows).split(_STEPS_PER_CALL, 1)):
            going = max(1, int((lengths > number * _STEPS_PER_CALL).sum()))
            output, (hidden, cell) = lstm(steps[:going], (hidden[:, :going], cell[:, :going]))
            outputs.append(pad(output, (0, 0, 0, 0, 0, len(x) - going)))
        return torch.cat(outputs, 1).index_select(0, rows.argsort()), start
