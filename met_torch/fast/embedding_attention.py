"""Embedding attention on rows sorted by length, leaving out those that have ended."""

from typing import Any

import torch
from torch import Tensor

from met_torch.device import full_precision
from met_torch.embedding_attention import EmbeddingAttentionDecoder, EmbeddingAttentionEncoder
from met_torch.fast.fused_lstm import fused_lstm
from met_torch.fast.packing import Tokens, length_mask, padded, unpadded
from met_torch.fast.randomness import add_noise
from met_torch.interface import State

# The decoder drops finished rows after this many steps; fewer would cost more in calls.
_STEPS_PER_CALL = 10


def encode(encoder: EmbeddingAttentionEncoder, source: Tensor, real: Tensor) -> State:
    embedded = add_noise(encoder.embed(source), encoder.noise if encoder.training else 0.0)
    by_direction: Any = encoder.lstm.all_weights
    directions = [(first, second, bias + other) for first, second, bias, other in by_direction]
    states, hidden, cell = fused_lstm(embedded, real, directions)
    return {
        "real": real,
        "keys": encoder.key(states).to(states.dtype),
        "values": states if encoder.states_as_values else embedded,
        "hidden": hidden.sum(1),
        "cell": cell.sum(1),
    }


def decode(
    decoder: EmbeddingAttentionDecoder, previous: Tokens, memory: State
) -> tuple[Tensor, None]:
    real = length_mask(previous.lengths)
    rows = previous.lengths.argsort(descending=True)
    state = decoder.start({name: part.index_select(0, rows) for name, part in memory.items()})
    ids = padded(previous.ids, real)[rows]
    places = padded(torch.arange(len(previous.ids)), real)[rows]
    real, attended, order = real[rows], [], []
    for start in range(0, real.size(1), _STEPS_PER_CALL):
        going = int((previous.lengths > start).sum())
        span = slice(going), slice(start, start + _STEPS_PER_CALL)
        state = {name: part[:going] for name, part in state.items()}
        with full_precision(ids):
            values, _ = decoder.attend(ids[span], state)
        attended.append(unpadded(values, real[span]))
        order.append(places[span][real[span]])
    return decoder.logits(torch.cat(attended).index_select(0, torch.cat(order).argsort())), None
