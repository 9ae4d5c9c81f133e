"""The LSTM on rows sorted by length, each step taking only the rows that have not ended."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import linear

from met_plugin.core.attention import dot_attention
from met_plugin.core.fast.packing import TimeMajor, Tokens, length_mask, padded
from met_plugin.core.fast.randomness import dropout
from met_plugin.core.fast.shared_weight import repeated_product
from met_plugin.core.interface import State
from met_plugin.core.lstm import LstmDecoder, LstmEncoder, lstm_cell


def _layer(layer: Any, x: Tensor, rows_per_step: list[int]) -> tuple[Tensor, Tensor, Tensor]:
    """Outputs (N, D) and last hidden and cell states (B, D), for time-major x (N, I)."""
    first, *later = linear(x, layer.from_input, layer.bias).split(rows_per_step)
    recur = repeated_product(layer.from_hidden)
    zeros = first.new_zeros(len(first), layer.from_hidden.size(1))
    # A batch of one-step rows must still reach every weight, or data parallelism stalls.
    states = [lstm_cell(first if later else first + recur(zeros), zeros)]
    for gates in later:
        hidden, cell = (state[: len(gates)] for state in states[-1])
        states.append(lstm_cell(gates + recur(hidden), cell))
    ended = list(zip(states, [*rows_per_step[1:], 0], strict=True))[::-1]
    hidden, cell = (torch.cat([state[at][going:] for state, going in ended]) for at in (0, 1))
    return torch.cat([state[0] for state in states]), hidden, cell


def encode(encoder: LstmEncoder, source: Tokens) -> State:
    order, real = TimeMajor(source.lengths), length_mask(source.lengths)
    x, memory = encoder.embed(order.by_step(source.ids)), {"real": real}
    for number, layer in enumerate(encoder.layers):
        x = dropout(encoder.dropout, x, order.owners)
        x, hidden, cell = _layer(layer, x, order.rows_per_step.tolist())
        memory[f"hidden{number}"] = hidden[order.rank_of_row]
        memory[f"cell{number}"] = cell[order.rank_of_row]
    x = order.by_row(x)
    return memory | {"keys": padded(encoder.key(x), real), "values": padded(x, real)}


def decode(decoder: LstmDecoder, previous: Tokens, memory: State) -> Tensor:
    order = TimeMajor(previous.lengths)
    state = decoder.start({name: part.index_select(0, order.rows) for name, part in memory.items()})
    embedded = dropout(decoder.dropout, decoder.embed(order.by_step(previous.ids)), order.owners)
    from_embeddings = (
        linear(embedded, decoder.gates_from_embedding, decoder.biases[0]),
        linear(embedded, decoder.feed_from_embedding, decoder.feed_bias),
    )
    steps = [part.split(order.rows_per_step.tolist()) for part in from_embeddings]
    *layers, combine = map(repeated_product, [*decoder.gates, decoder.feed_from_rest])
    feeds = []
    for gates, feed in zip(*steps, strict=True):
        if len(gates) < len(state["feed"]):
            state = {name: part[: len(gates)] for name, part in state.items()}
        x, owners = state["feed"], order.rows[: len(gates)]
        for number, product in enumerate(layers):
            hidden, cell = f"hidden{number}", f"cell{number}"
            if number:
                x, gates = dropout(decoder.dropout, x, owners), decoder.biases[number]
            gates = gates + product(torch.cat([x, state[hidden]], 1))
            x, state[cell] = lstm_cell(gates, state[cell])
            state[hidden] = x
        weights = dot_attention(x[:, None], state["keys"], state["bias"])
        context = (weights @ state["values"]).squeeze(1)
        feed = feed + combine(torch.cat([state["feed"], x, context], 1))
        state["feed"] = dropout(decoder.dropout, feed, owners)
        feeds.append(state["feed"])
    return decoder.output(order.by_row(torch.cat(feeds)))
