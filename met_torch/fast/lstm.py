"""The LSTM: a fused encoder, and a decoder whose steps take only the rows that have not ended."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import linear

from met_torch.attention import dot_attention
from met_torch.fast.feeding import Steps, feeds_and_attention
from met_torch.fast.fused_lstm import fused_lstm
from met_torch.fast.packing import TimeMajor, Tokens
from met_torch.fast.randomness import dropout, dropout_mask
from met_torch.fast.shared_weight import repeated_product
from met_torch.inner_step import needs_second_derivative
from met_torch.interface import State
from met_torch.lstm import LstmDecoder, LstmEncoder, lstm_cell


def encode(encoder: LstmEncoder, source: Tensor, real: Tensor) -> State:
    x, memory = encoder.embed(source), {"real": real}
    for number, layer in enumerate(encoder.layers):
        both: list[Any] = [layer, layer.backwards] if layer.backwards else [layer]
        directions = [(each.from_input, each.from_hidden, each.bias) for each in both]
        x, hidden, cell = fused_lstm(dropout(encoder.dropout, x), real, directions)
        memory[f"hidden{number}"], memory[f"cell{number}"] = hidden.flatten(1), cell.flatten(1)
    return memory | {"keys": encoder.key(x).to(x.dtype), "values": x}


def _with_autograd(
    steps: Steps, keys: Tensor, values: Tensor, feed_terms: Tensor, combine: Tensor, *rest: Tensor
) -> tuple[Tensor, Tensor]:
    """As `feeds_and_attention`, and differentiable to any order."""
    rows, bias, masks, _ = steps
    terms, masks_by_step = ([x.split(rows) for x in each] for each in (rest[::4], masks))
    *products, combined = map(repeated_product, [*rest[1::4], combine])
    hidden, cell = list(rest[2::4]), list(rest[3::4])
    feeds, attention = [torch.zeros_like(hidden[0])], []
    for step, new_feed in enumerate(feed_terms.split(rows)):
        feed = feeds[-1]
        if (going := rows[step]) < len(feed):
            feed, keys, values, bias = (x[:going] for x in (feed, keys, values, bias))
            hidden, cell = ([x[:going] for x in states] for states in (hidden, cell))
        x = feed
        for at, product in enumerate(products):
            x = x * masks_by_step[at - 1][step] if at and masks else x
            gates = terms[at][step] + product(torch.cat([x, hidden[at]], 1))
            x, cell[at] = lstm_cell(gates, cell[at])
            hidden[at] = x
        attention.append(dot_attention(x[:, None], keys, bias))
        context = (attention[-1] @ values).squeeze(1)
        new_feed = new_feed + combined(torch.cat([feed, x, context], 1))
        feeds.append(new_feed * masks_by_step[-1][step] if masks else new_feed)
    return torch.cat(feeds[1:]), torch.cat(attention).squeeze(1)


def _decode_by_step(
    decoder: LstmDecoder, previous: Tensor, rows: list[int], owners: Tensor | None, state: State
) -> tuple[Tensor, Tensor]:
    """Feeds (N, D) and attention (N, S) after the tokens (N,), which are laid out by step."""
    embedded = dropout(decoder.dropout, decoder.embed(previous), owners)
    first_gates = linear(embedded, decoder.gates_from_embedding, decoder.biases[0])
    feed_terms = linear(embedded, decoder.feed_from_embedding, decoder.feed_bias)
    products_in, dtype = feed_terms.dtype, embedded.dtype  # They differ under autocast.
    feed_terms = feed_terms.to(dtype)
    inputs = [state["keys"], state["values"], feed_terms, decoder.feed_from_rest]
    for number, (weight, bias) in enumerate(zip(decoder.gates, decoder.biases, strict=True)):
        terms = bias.expand_as(first_gates) if number else first_gates.to(dtype)
        inputs += terms, weight, state[f"hidden{number}"], state[f"cell{number}"]
    drops = decoder.dropout.training and decoder.dropout.p
    masks = [dropout_mask(decoder.dropout.p, feed_terms, owners) for _ in decoder.gates if drops]
    loop = _with_autograd if needs_second_derivative() else feeds_and_attention
    return loop(Steps(rows, state["bias"], masks, products_in), *inputs)


def decode(decoder: LstmDecoder, previous: Tokens, memory: State) -> tuple[Tensor, Tensor]:
    order = TimeMajor(previous.lengths)
    state = decoder.start({name: part.index_select(0, order.rows) for name, part in memory.items()})
    by_step = order.by_step(previous.ids), order.rows_per_step, order.owners
    feeds, attention = _decode_by_step(decoder, *by_step, state)
    return decoder.output(order.by_row(feeds)), order.by_row(attention)


def decode_padded(decoder: LstmDecoder, previous: Tensor, memory: State) -> tuple[Tensor, Tensor]:
    batch, length = previous.shape
    by_step = previous.T.flatten(), [batch] * length, None
    feeds, attention = _decode_by_step(decoder, *by_step, decoder.start(memory))
    feeds, attention = (x.unflatten(0, (length, batch)).transpose(0, 1) for x in (feeds, attention))
    return decoder.output(feeds), attention
