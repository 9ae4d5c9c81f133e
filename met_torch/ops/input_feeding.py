"""The loop of the LSTM decoder, which feeds each step's attended output into the next."""

from itertools import chain
from typing import NamedTuple

import torch
from torch import Tensor

from met_torch.attention import dot_attention
from met_torch.device import full_precision
from met_torch.inner_step import needs_second_derivative
from met_torch.ops.feeding_by_hand import Loop, Steps
from met_torch.ops.lstm import lstm_cell
from met_torch.ops.shared_weight import SharedWeight


class Layer(NamedTuple):
    # The gates' terms that need no recurrence: (N, 4D).
    terms: Tensor
    # It multiplies [the layer below, or the last feed; the layer's own last state].
    weight: Tensor
    hidden: Tensor
    cell: Tensor


class Feed(NamedTuple):
    # The feeds' terms that need no recurrence: (N, D).
    terms: Tensor
    # It multiplies [the last feed; the top layer's state; the context].
    weight: Tensor
    last: Tensor


def input_feeding(
    layers: list[Layer],
    feed: Feed,
    keys: Tensor,
    values: Tensor,
    bias: Tensor,
    masks: list[Tensor],
    rows: list[int],
    whole: bool,
) -> tuple[Tensor, Tensor, list[Tensor], list[Tensor]]:
    """Return the feeds (N, D), the attention (N, S), and the layers' last hidden and cell states.

    Tensors (N, ...) go step by step, and step t has the first `rows[t]` rows of the batch. Keys
    and values are (B, S, D), and `bias` (B, 1, S) hides their padding. `masks` is empty, or has
    the scaled dropout mask (N, D) above each layer but the last, and then that of the feeds.
    With `whole`, no step follows, so the last states may be left out.
    """
    if not torch.jit.is_scripting():  # noqa: SIM102
        if whole and not needs_second_derivative():
            steps = Steps(rows, bias, masks, products_in=feed.terms.dtype)
            by_layer = chain.from_iterable(layers)
            with full_precision(keys):
                all_feeds, all_attention = Loop.apply(steps, keys, values, *feed, *by_layer)
            return all_feeds, all_attention, [], []
    weights = [SharedWeight(layer.weight) for layer in layers]
    feed_weight = SharedWeight(feed.weight)
    terms = [layer.terms.split(rows) for layer in layers]
    masks_by_step = [mask.split(rows) for mask in masks]
    hidden, cell = [layer.hidden for layer in layers], [layer.cell for layer in layers]
    last, feeds, attention = feed.last, [], []
    for step, feed_terms in enumerate(feed.terms.split(rows)):
        going = rows[step]
        if going < len(last):
            last, keys, values, bias = last[:going], keys[:going], values[:going], bias[:going]
            hidden, cell = [part[:going] for part in hidden], [part[:going] for part in cell]
        x = last
        for at, weight in enumerate(weights):
            if at > 0 and len(masks) > 0:
                x = x * masks_by_step[at - 1][step]
            gates = terms[at][step] + weight.times(torch.cat([x, hidden[at]], 1))
            hidden[at], cell[at] = lstm_cell(gates, cell[at])
            x = hidden[at]
        attention.append(dot_attention(x[:, None], keys, bias))
        context = (attention[-1] @ values).squeeze(1)
        last = feed_terms + feed_weight.times(torch.cat([last, x, context], 1))
        if len(masks) > 0:
            last = last * masks_by_step[-1][step]
        feeds.append(last)
    return torch.cat(feeds), torch.cat(attention).squeeze(1), hidden, cell
