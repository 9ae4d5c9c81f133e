"""Embedding attention on rows sorted by length, leaving out those that have ended."""

import torch
from torch import Tensor
from torch.nn.utils.rnn import PackedSequence

from met_plugin.core.embedding_attention import EmbeddingAttentionDecoder, EmbeddingAttentionEncoder
from met_plugin.core.fast.packing import TimeMajor, Tokens, length_mask, padded, unpadded
from met_plugin.core.fast.randomness import add_noise
from met_plugin.core.interface import State

# On a CPU the decoder drops finished rows after this many steps; fewer would cost more in calls.
_STEPS_PER_CALL = 10


def encode(encoder: EmbeddingAttentionEncoder, source: Tokens) -> State:
    order, real = TimeMajor(source.lengths), length_mask(source.lengths)
    embedded = encoder.embed(order.by_step(source.ids))
    embedded = add_noise(embedded, encoder.noise * encoder.training, order.owners)
    states, (hidden, cell) = encoder.lstm(PackedSequence(embedded, order.rows_per_step))
    values = states.data if encoder.states_as_values else embedded
    return {
        "real": real,
        "keys": padded(order.by_row(encoder.key(states.data)), real),
        "values": padded(order.by_row(values), real),
        "hidden": hidden.sum(0).index_select(0, order.rank_of_row),
        "cell": cell.sum(0).index_select(0, order.rank_of_row),
    }


def decode(decoder: EmbeddingAttentionDecoder, previous: Tokens, memory: State) -> Tensor:
    real = length_mask(previous.lengths)
    rows = previous.lengths.argsort(descending=True)
    state = decoder.start({name: part.index_select(0, rows) for name, part in memory.items()})
    steps = real.size(1) if real.is_cuda else _STEPS_PER_CALL
    ids = padded(previous.ids, real)[rows]
    places = padded(torch.arange(len(previous.ids), device=rows.device), real)[rows]
    attended, order = [], []
    for start in range(0, real.size(1), steps):
        going = int((previous.lengths > start).sum())
        span = slice(going), slice(start, start + steps)
        state = {name: part[:going] for name, part in state.items()}
        values, _ = decoder.attend(ids[span], state)
        attended.append(unpadded(values, real[rows][span]))
        order.append(places[span][real[rows][span]])
    return decoder.logits(torch.cat(attended).index_select(0, torch.cat(order).argsort()))
