"""The pre-norm Transformer with relative positions of Jiang et al., Appendix B.3.

Its layers work on packed tokens x (..., D). Only attention pads them, in groups of rows.
"""

from dataclasses import dataclass

from torch import Tensor, nn

from met_torch.attention import HeadAttention, blocking_bias, causal_bias
from met_torch.interface import Decoder, Encoder, State
from met_torch.ops.dropout import Dropout
from met_torch.ops.norm import LayerNorm
from met_torch.ops.packing import LengthGroups, Packing


@dataclass(frozen=True)
class Shape:
    width: int
    ffn_width: int
    heads: int
    clip: int
    embed_scale: float
    dropout: float
    # Adam's steps ignore a weight's size, so one that is stored k times smaller, and multiplied
    # by k in use, starts the same and learns k times as fast.
    source_embed_pace: float = 1.0
    output_pace: float = 1.0
    output_gain: float = 1.0


def _linear(inputs: int, outputs: int, parts: int = 1) -> nn.Linear:
    """Return a layer that makes `parts` projections of one input in one matrix product."""
    layer = nn.Linear(inputs, parts * outputs)
    for part in layer.weight.detach().chunk(parts):
        nn.init.xavier_uniform_(part)
    nn.init.zeros_(layer.bias)
    return layer


class FeedForward(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.dropout = Dropout(shape.dropout)
        self.norm = LayerNorm(shape.width)
        self.up = _linear(shape.width, shape.ffn_width)
        self.down = _linear(shape.ffn_width, shape.width)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.dropout(self.down(self.dropout(self.up(self.norm(x)).relu())))


class AttentionBlock(nn.Module):
    def __init__(self, shape: Shape, clip: int) -> None:
        super().__init__()
        self.heads = shape.heads
        self.dropout = Dropout(shape.dropout)
        self.norm = LayerNorm(shape.width)
        self.attention = HeadAttention(shape.width // shape.heads, shape.dropout, clip)
        self.out = _linear(shape.width, shape.width)

    def by_head(self, projected: Tensor, parts: int) -> Tensor:
        """Return (B, T, parts * H * d) as (B, H, parts, T, d)."""
        return projected.unflatten(2, (parts, self.heads, -1)).permute(0, 3, 2, 1, 4).contiguous()

    def add_attended(self, x: Tensor, attended: list[Tensor], groups: LengthGroups) -> Tensor:
        """Return x plus the projection of each group's heads (B, H, T, d)."""
        joined = groups.join([heads.transpose(1, 2).flatten(2) for heads in attended])
        return x + self.dropout(self.out(joined))


class SelfAttention(AttentionBlock):
    def __init__(self, shape: Shape) -> None:
        super().__init__(shape, shape.clip)
        self.query_key_value = _linear(shape.width, shape.width, parts=3)

    def forward(
        self, x: Tensor, groups: LengthGroups, biases: list[Tensor], past: Tensor | None = None
    ) -> Tensor:
        """Return the new x. In decoding, its keys and values end `past` (B, H, 2, steps, d)."""
        attended = []
        for number, group in enumerate(groups.split(self.query_key_value(self.norm(x)))):
            projected = self.by_head(group, 3)
            queries, keys, values = projected.unbind(2)
            if past is not None:
                past[:, :, :, -x.size(1) :] = projected[:, :, 1:]
                keys, values = past.unbind(2)
            attended.append(self.attention(queries, keys, values, biases[number])[0])
        return self.add_attended(x, attended, groups)


class CrossAttention(AttentionBlock):
    def __init__(self, shape: Shape) -> None:
        super().__init__(shape, clip=0)
        self.query = _linear(shape.width, shape.width)
        self.key_value = _linear(shape.width, shape.width, parts=2)

    def remember(self, source: Tensor, packing: Packing) -> Tensor:
        """Return the keys and values (B, H, 2, S, d) of the packed source."""
        return self.by_head(packing.unpack(self.key_value(source)), 2)

    def forward(
        self, x: Tensor, groups: LengthGroups, biases: list[Tensor], keys_values: Tensor
    ) -> tuple[Tensor, list[Tensor]]:
        """Return the new x, and each group's weights (B, H, T, S)."""
        attended, weights, sources = [], [], groups.split_rows(keys_values)
        for number, group in enumerate(groups.split(self.query(self.norm(x)))):
            queries = self.by_head(group, 1).squeeze(2)
            keys, values = sources[number].unbind(2)
            heads, group_weights = self.attention(queries, keys, values, biases[number])
            attended.append(heads)
            weights.append(group_weights)
        return self.add_attended(x, attended, groups), weights


class TransformerEncoder(Encoder):
    def __init__(self, vocabulary: int, layers: int, shape: Shape) -> None:
        super().__init__()
        self.embed_scale = shape.embed_scale * shape.source_embed_pace
        self.dropout = Dropout(shape.dropout)
        self.embed = nn.Embedding(vocabulary, shape.width)
        self.embed.weight.detach().div_(shape.source_embed_pace)
        self.embed.pace = shape.source_embed_pace  # type: ignore[assignment]
        self.attend = nn.ModuleList(SelfAttention(shape) for _ in range(layers))
        self.feed_forward = nn.ModuleList(FeedForward(shape) for _ in range(layers))
        self.norm = LayerNorm(shape.width)

    def forward(self, source: Tensor, real: Tensor) -> State:
        packing = Packing(real)
        groups = LengthGroups(packing)
        x = self.dropout(self.embed(packing.pack(source)) * self.embed_scale)
        masks = groups.split(packing.pack(real))
        biases = [blocking_bias(mask[:, None, None], x) for mask in masks]
        for attend, feed_forward in zip(self.attend, self.feed_forward):  # noqa: B905
            x = feed_forward(attend(x, groups, biases))
        return {"states": packing.unpack(self.norm(x)), "real": real}


def _room_for(steps: int, state: State, name: str) -> Tensor:
    """Return the first `steps` positions of a cache that grows in leaps, to copy it seldom."""
    if state[name].size(3) < steps:
        more = steps - state[name].size(3) + 15 + steps // 4
        state[name] = nn.functional.pad(state[name], (0, 0, 0, more))
    return state[name][:, :, :, :steps]


class TransformerDecoder(Decoder):
    def __init__(self, vocabulary: int, layers: int, shape: Shape) -> None:
        super().__init__()
        self.embed_scale = shape.embed_scale
        self.dropout = Dropout(shape.dropout)
        self.embed = nn.Embedding(vocabulary, shape.width)
        self.attend = nn.ModuleList(SelfAttention(shape) for _ in range(layers))
        self.read_source = nn.ModuleList(CrossAttention(shape) for _ in range(layers))
        self.feed_forward = nn.ModuleList(FeedForward(shape) for _ in range(layers))
        self.norm = LayerNorm(shape.width)
        self.output, self.output_pace = _linear(shape.width, vocabulary), shape.output_pace
        self.output.weight.detach().mul_(shape.output_gain / shape.output_pace)
        self.output.pace = shape.output_pace  # type: ignore[assignment]

    def start(self, memory: State) -> State:
        real = memory["real"]
        packing = Packing(real)
        source = packing.pack(memory["states"])
        state = {"bias": blocking_bias(real[:, None, None], source), "steps": real[:, :0]}
        for number, read_source in enumerate(self.read_source):
            state[f"source{number}"] = read_source.remember(source, packing)  # type: ignore[operator]
            state[f"past{number}"] = state[f"source{number}"][:, :, :, :0]
        return state

    def forward(
        self, previous: Tensor, state: State, real: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Return the logits, and the last layer's attention as the mean of its heads."""
        packing = Packing(real)
        groups = LengthGroups(packing)
        tokens = packing.pack(previous)
        x = self.dropout(self.embed(tokens) * self.embed_scale)
        earlier = state["steps"].size(1)
        # Padding stands on the right, so hiding the future hides it too.
        causal = [causal_bias(part.size(1), earlier, x) for part in groups.split(tokens)]
        source_biases = groups.split_rows(state["bias"])
        weights: list[Tensor] = []
        for number, (attend, read_source, feed_forward) in enumerate(
            zip(self.attend, self.read_source, self.feed_forward)  # noqa: B905
        ):
            past: Tensor | None = None
            if real is None:
                past = _room_for(earlier + previous.size(1), state, f"past{number}")
            x = attend(x, groups, causal, past)
            x, weights = read_source(x, groups, source_biases, state[f"source{number}"])
            x = feed_forward(x)
        if real is None:
            state["steps"] = nn.functional.pad(state["steps"], (0, previous.size(1)))
        logits = self.output(self.norm(x) * self.output_pace)
        attention = groups.join([group.mean(1) for group in weights])
        return packing.unpack(logits), packing.unpack(attention)
