"""The pre-norm Transformer with relative positions of Jiang et al., Appendix B.3."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from met_plugin.core.attention import HeadAttention, blocking_bias
from met_plugin.core.interface import Decoder, Encoder, Layer, State, Tokens
from met_plugin.core.packing import Packing, length_groups, length_mask, padded, unpadded
from met_plugin.core.randomness import dropout


@dataclass(frozen=True)
class Shape:
    width: int
    ffn_width: int
    heads: int
    clip: int
    embed_scale: float
    dropout: float


def _linear(inputs: int, outputs: int, parts: int = 1) -> nn.Linear:
    """`parts` projections of one input, as one matrix product."""
    layer = nn.Linear(inputs, parts * outputs)
    for part in layer.weight.detach().chunk(parts):
        nn.init.xavier_uniform_(part)
    nn.init.zeros_(layer.bias)
    return layer


class _FeedForward(Layer):
    def __init__(self, shape: Shape) -> None:
        super().__init__(shape.dropout)
        self.norm = nn.LayerNorm(shape.width)
        self.up = _linear(shape.width, shape.ffn_width)
        self.down = _linear(shape.ffn_width, shape.width)

    def forward(self, x: Tensor, owners: Tensor) -> Tensor:
        hidden = dropout(self.up(self.norm(x)).relu_(), self.rate, owners)
        return x + dropout(self.down(hidden), self.rate, owners)


class _AttentionBlock(Layer):
    def __init__(self, shape: Shape, clip: int) -> None:
        super().__init__(shape.dropout)
        self.heads = shape.heads
        self.norm = nn.LayerNorm(shape.width)
        self.attention = HeadAttention(shape.width // shape.heads, shape.dropout, clip)
        self.out = _linear(shape.width, shape.width)

    def _add_attended(
        self, x: Tensor, groups: Iterable[Sequence[Tensor]], biases: list[Tensor], packing: Packing
    ) -> Tensor:
        """x (N, D) plus the attention over each group's queries, keys and values."""
        attended = [
            self.attention(*projections, bias, rows)[0]
            for projections, bias, rows in zip(groups, biases, packing.groups, strict=True)
        ]
        return x + dropout(self.out(packing.join(attended)), self.rate, packing.owners)


class _SelfAttention(_AttentionBlock):
    def __init__(self, shape: Shape) -> None:
        super().__init__(shape, shape.clip)
        self.query_key_value = _linear(shape.width, shape.width, parts=3)

    def forward(self, x: Tensor, packing: Packing, biases: list[Tensor]) -> Tensor:
        groups = packing.split(self.query_key_value(self.norm(x)), parts=3)
        return self._add_attended(x, groups, biases, packing)

    def step(self, x: Tensor, past: Tensor, rows: Tensor) -> Tensor:
        """One new position x (B, D), whose key and value fill the end of past (B, H, 2, T, d)."""
        projected = self.query_key_value(self.norm(x)).view(len(x), 3, self.heads, -1)
        past[:, :, :, -1] = projected[:, 1:].transpose(1, 2)
        attended, _ = self.attention(projected[:, 0, :, None], *past.unbind(2), None, rows)
        return x + self.out(attended.flatten(1))


class _CrossAttention(_AttentionBlock):
    def __init__(self, shape: Shape) -> None:
        super().__init__(shape, clip=0)
        self.query = _linear(shape.width, shape.width)
        self.key_value = _linear(shape.width, shape.width, parts=2)

    def forward(
        self, x: Tensor, packing: Packing, source: Tensor, sources: Packing, biases: list[Tensor]
    ) -> Tensor:
        queries = packing.split(self.query(self.norm(x)), parts=1)
        keys_values = sources.split(self.key_value(source), parts=2)
        groups = (query + rest for query, rest in zip(queries, keys_values, strict=True))
        return self._add_attended(x, groups, biases, packing)

    def remember(self, source: Tensor) -> Tensor:
        """Keys and values (B, H, 2, S, d) of the source (B, S, D)."""
        projected = self.key_value(source).unflatten(2, (2, self.heads, -1))
        return projected.permute(0, 3, 2, 1, 4).contiguous()

    def step(self, x: Tensor, source: Tensor, bias: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
        query = self.query(self.norm(x)).view(len(x), self.heads, 1, -1)
        attended, weights = self.attention(query, *source.unbind(2), bias, rows)
        return x + self.out(attended.flatten(1)), weights


def _padding_biases(packing: Packing, like: Tensor) -> list[Tensor]:
    return [blocking_bias(real[:, None, None], like) for real in packing.masks]


class TransformerEncoder(Encoder):
    def __init__(self, vocabulary: int, layers: int, shape: Shape) -> None:
        super().__init__(shape.dropout)
        self.shape = shape
        self.embed = nn.Embedding(vocabulary, shape.width)
        self.attend = nn.ModuleList(_SelfAttention(shape) for _ in range(layers))
        self.feed_forward = nn.ModuleList(_FeedForward(shape) for _ in range(layers))
        self.norm = nn.LayerNorm(shape.width)

    def forward(self, source: Tokens) -> State:
        packing = Packing(source.lengths, length_groups(source.lengths), self.shape.heads)
        x = dropout(self.embed(source.ids) * self.shape.embed_scale, self.rate, packing.owners)
        biases = _padding_biases(packing, x)
        for attend, feed_forward in zip(self.attend, self.feed_forward, strict=True):
            x = feed_forward(attend(x, packing, biases), packing.owners)
        real = length_mask(source.lengths)
        return {"states": padded(self.norm(x), real), "real": real}


class TransformerDecoder(Decoder):
    def __init__(self, vocabulary: int, layers: int, shape: Shape) -> None:
        super().__init__(shape.dropout)
        self.shape = shape
        self.embed = nn.Embedding(vocabulary, shape.width)
        self.attend = nn.ModuleList(_SelfAttention(shape) for _ in range(layers))
        self.read_source = nn.ModuleList(_CrossAttention(shape) for _ in range(layers))
        self.feed_forward = nn.ModuleList(_FeedForward(shape) for _ in range(layers))
        self.norm = nn.LayerNorm(shape.width)
        self.output = _linear(shape.width, vocabulary)

    def _layers(self) -> Iterable[tuple]:
        return zip(self.attend, self.read_source, self.feed_forward, strict=True)

    def forward(self, previous: Tokens, memory: State) -> Tensor:
        groups = length_groups(previous.lengths)
        packing = Packing(previous.lengths, groups, self.shape.heads)
        sources = Packing(memory["real"].sum(1), groups, self.shape.heads)
        source = unpadded(memory["states"], memory["real"])
        x = dropout(self.embed(previous.ids) * self.shape.embed_scale, self.rate, packing.owners)
        # Padding stands on the right, so hiding the future hides it too.
        causal = [
            blocking_bias(real.new_ones(real.size(1), real.size(1)).tril_(), x)
            for real in packing.masks
        ]
        source_biases = _padding_biases(sources, x)
        for attend, read_source, feed_forward in self._layers():
            x = read_source(attend(x, packing, causal), packing, source, sources, source_biases)
            x = feed_forward(x, packing.owners)
        return self.output(self.norm(x))

    def start(self, memory: State) -> State:
        real = memory["real"]
        state = {
            "bias": blocking_bias(real[:, None, None], memory["states"]),
            "steps": real.new_zeros(len(real), 0),
        }
        for number, (_, read_source, _) in enumerate(self._layers()):
            state[f"source{number}"] = read_source.remember(memory["states"])
            state[f"past{number}"] = state[f"source{number}"][:, :, :, :0]
        return state

    def step(self, tokens: Tensor, state: State) -> tuple[Tensor, Tensor]:
        state["steps"] = nn.functional.pad(state["steps"], (0, 1))
        steps, rows = state["steps"].size(1), torch.arange(len(tokens), device=tokens.device)
        x = self.embed(tokens) * self.shape.embed_scale
        for number, (attend, read_source, feed_forward) in enumerate(self._layers()):
            past = f"past{number}"
            if state[past].size(3) < steps:
                # Room for several steps, so that most copy nothing.
                state[past] = nn.functional.pad(state[past], (0, 0, 0, 16 + steps // 4))
            x = attend.step(x, state[past][:, :, :, :steps], rows)
            x, weights = read_source.step(x, state[f"source{number}"], state["bias"], rows)
            x = feed_forward(x, rows)
        return self.output(self.norm(x)), weights.mean(1).squeeze(1)
