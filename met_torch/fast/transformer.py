"""The Transformer on tokens laid end to end. Only attention pads, within groups of like length."""

from collections.abc import Iterable, Sequence
from typing import Any

from torch import Tensor
from torch.nn.functional import pad

from met_torch.attention import blocking_bias, causal_bias
from met_torch.fast.packing import Packing, Tokens, length_groups, padded, unpadded
from met_torch.fast.randomness import dropout
from met_torch.interface import State
from met_torch.transformer import AttentionBlock, TransformerDecoder, TransformerEncoder


def _feed_forward(block: Any, x: Tensor, owners: Tensor) -> Tensor:
    hidden = dropout(block.dropout, block.up(block.norm(x)).relu_(), owners)
    return x + dropout(block.dropout, block.down(hidden), owners)


def _add_attended(
    block: AttentionBlock,
    x: Tensor,
    groups: Iterable[Sequence[Tensor]],
    biases: list[Tensor],
    packing: Packing,
) -> tuple[Tensor, list[Tensor]]:
    """x (N, D) plus the attention over each group's queries, keys and values; and its weights."""
    attention, attended, weights = block.attention, [], []
    for (queries, keys, values), bias, owners in zip(groups, biases, packing.groups, strict=True):
        rows = attention.position_rows(queries, keys)
        weights.append(attention.weights(queries, keys, bias, rows))
        dropped = dropout(attention.dropout, weights[-1], owners)
        attended.append(attention.average(dropped, values, rows))
    return x + dropout(block.dropout, block.out(packing.join(attended)), packing.owners), weights


def _self_attention(block: Any, x: Tensor, packing: Packing, biases: list[Tensor]) -> Tensor:
    groups = packing.split(block.query_key_value(block.norm(x)), parts=3)
    return _add_attended(block, x, groups, biases, packing)[0]


def _cross_attention(
    block: Any, x: Tensor, packing: Packing, source: Tensor, sources: Packing, biases: list[Tensor]
) -> tuple[Tensor, list[Tensor]]:
    queries = packing.split(block.query(block.norm(x)), parts=1)
    keys_values = sources.split(block.key_value(source), parts=2)
    groups = (query + rest for query, rest in zip(queries, keys_values, strict=True))
    return _add_attended(block, x, groups, biases, packing)


def _padding_biases(packing: Packing, like: Tensor) -> list[Tensor]:
    return [blocking_bias(real[:, None, None], like) for real in packing.masks]


def encode(encoder: TransformerEncoder, tokens: Tensor, real: Tensor) -> State:
    source = Tokens.of(tokens, real)
    packing = Packing(source.lengths, length_groups(source.lengths), encoder.heads)
    x = dropout(encoder.dropout, encoder.embed(source.ids) * encoder.embed_scale, packing.owners)
    biases = _padding_biases(packing, x)
    for attend, feed_forward in zip(encoder.attend, encoder.feed_forward, strict=True):
        x = _feed_forward(feed_forward, _self_attention(attend, x, packing, biases), packing.owners)
    return {"states": padded(encoder.norm(x), real), "real": real}


def decode(
    decoder: TransformerDecoder, previous: Tokens, memory: State
) -> tuple[Tensor, Tensor | None]:
    """The attention comes only where there is something to copy."""
    groups = length_groups(previous.lengths)
    packing = Packing(previous.lengths, groups, decoder.heads)
    sources = Packing(memory["real"].sum(1), groups, decoder.heads)
    source = unpadded(memory["states"], memory["real"])
    x = dropout(decoder.dropout, decoder.embed(previous.ids) * decoder.embed_scale, packing.owners)
    # Padding stands on the right, so hiding the future hides it too.
    causal = [causal_bias(real.size(1), real.size(1), x) for real in packing.masks]
    source_biases = _padding_biases(sources, x)
    layers = zip(decoder.attend, decoder.read_source, decoder.feed_forward, strict=True)
    for attend, read_source, feed_forward in layers:
        x = _self_attention(attend, x, packing, causal)
        x, weights = _cross_attention(read_source, x, packing, source, sources, source_biases)
        x = _feed_forward(feed_forward, x, packing.owners)
    logits, places = decoder.logits(x), memory["real"].size(1)
    if "translations" not in memory:
        return logits, None
    by_head = packing.join([pad(group, (0, places - group.size(3))) for group in weights])
    return logits, by_head.unflatten(1, (-1, places)).mean(1)
