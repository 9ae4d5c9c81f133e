"""The pre-norm Transformer with relative positions of Jiang et al., Appendix B.3."""

from dataclasses import dataclass

from torch import Tensor, nn

from met_torch.attention import HeadAttention, blocking_bias, causal_bias
from met_torch.interface import Decoder, Encoder, State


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
    """`parts` projections of one input, as one matrix product."""
    layer = nn.Linear(inputs, parts * outputs)
    for part in layer.weight.detach().chunk(parts):
        nn.init.xavier_uniform_(part)
    nn.init.zeros_(layer.bias)
    return layer


class FeedForward(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.dropout = nn.Dropout(shape.dropout)
        self.norm = nn.LayerNorm(shape.width)
        self.up = _linear(shape.width, shape.ffn_width)
        self.down = _linear(shape.ffn_width, shape.width)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.dropout(self.down(self.dropout(self.up(self.norm(x)).relu())))


class AttentionBlock(nn.Module):
    def __init__(self, shape: Shape, clip: int) -> None:
        super().__init__()
        self.heads = shape.heads
        self.dropout = nn.Dropout(shape.dropout)
        self.norm = nn.LayerNorm(shape.width)
        self.attention = HeadAttention(shape.width // shape.heads, shape.dropout, clip)
        self.out = _linear(shape.width, shape.width)

    def by_head(self, projected: Tensor, parts: int) -> Tensor:
        """(B, T, parts * H * d) as (B, H, parts, T, d)."""
        return projected.unflatten(2, (parts, self.heads, -1)).permute(0, 3, 2, 1, 4).contiguous()

    def add_attended(
        self, x: Tensor, queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor
    ) -> tuple[Tensor, Tensor]:
        attended, weights = self.attention(queries, keys, values, bias)
        return x + self.dropout(self.out(attended.transpose(1, 2).flatten(2))), weights


class SelfAttention(AttentionBlock):
    def __init__(self, shape: Shape) -> None:
        super().__init__(shape, shape.clip)
        self.query_key_value = _linear(shape.width, shape.width, parts=3)

    def forward(self, x: Tensor, bias: Tensor, past: Tensor | None = None) -> Tensor:
        """x (B, T, D). Its keys and values fill the end of `past` (B, H, 2, earlier + T, d)."""
        projected = self.by_head(self.query_key_value(self.norm(x)), 3)
        queries, keys, values = projected.unbind(2)
        if past is not None:
            past[:, :, :, -x.size(1) :] = projected[:, :, 1:]
            if past.size(3) > x.size(1):
                keys, values = past.unbind(2)
        return self.add_attended(x, queries, keys, values, bias)[0]


class CrossAttention(AttentionBlock):
    def __init__(self, shape: Shape) -> None:
        super().__init__(shape, clip=0)
        self.query = _linear(shape.width, shape.width)
        self.key_value = _linear(shape.width, shape.width, parts=2)

    def remember(self, source: Tensor) -> Tensor:
        """Keys and values (B, H, 2, S, d) of the source (B, S, D)."""
        return self.by_head(self.key_value(source), 2)

    def forward(self, x: Tensor, keys_values: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
        queries = self.by_head(self.query(self.norm(x)), 1).squeeze(2)
        keys, values = keys_values.unbind(2)
        return self.add_attended(x, queries, keys, values, bias)


class TransformerEncoder(Encoder):
    def __init__(self, vocabulary: int, layers: int, shape: Shape) -> None:
        super().__init__()
        self.heads, self.embed_scale = shape.heads, shape.embed_scale * shape.source_embed_pace
        self.dropout = nn.Dropout(shape.dropout)
        self.embed = nn.Embedding(vocabulary, shape.width)
        self.embed.weight.detach().div_(shape.source_embed_pace)
        self.embed.pace = shape.source_embed_pace  # type: ignore[assignment]
        self.attend = nn.ModuleList(SelfAttention(shape) for _ in range(layers))
        self.feed_forward = nn.ModuleList(FeedForward(shape) for _ in range(layers))
        self.norm = nn.LayerNorm(shape.width)

    def forward(self, source: Tensor, real: Tensor) -> State:
        x = self.dropout(self.embed(source) * self.embed_scale)
        bias = blocking_bias(real[:, None, None], x)
        for attend, feed_forward in zip(self.attend, self.feed_forward):  # noqa: B905
            x = feed_forward(attend(x, bias))
        return {"states": self.norm(x), "real": real}


def _room_for(steps: int, state: State, name: str) -> Tensor:
    """The first `steps` positions of a cache that grows in leaps, so most steps copy nothing."""
    if state[name].size(3) < steps:
        more = steps - state[name].size(3) + 15 + steps // 4
        state[name] = nn.functional.pad(state[name], (0, 0, 0, more))
    return state[name][:, :, :, :steps]


class TransformerDecoder(Decoder):
    def __init__(self, vocabulary: int, layers: int, shape: Shape) -> None:
        super().__init__()
        self.heads, self.embed_scale = shape.heads, shape.embed_scale
        self.dropout = nn.Dropout(shape.dropout)
        self.embed = nn.Embedding(vocabulary, shape.width)
        self.attend = nn.ModuleList(SelfAttention(shape) for _ in range(layers))
        self.read_source = nn.ModuleList(CrossAttention(shape) for _ in range(layers))
        self.feed_forward = nn.ModuleList(FeedForward(shape) for _ in range(layers))
        self.norm = nn.LayerNorm(shape.width)
        self.output, self.output_pace = _linear(shape.width, vocabulary), shape.output_pace
        self.output.weight.detach().mul_(shape.output_gain / shape.output_pace)
        self.output.pace = shape.output_pace  # type: ignore[assignment]

    def logits(self, x: Tensor) -> Tensor:
        return self.output(self.norm(x) * self.output_pace)

    def start(self, memory: State) -> State:
        real, source = memory["real"], memory["states"]
        state = {"bias": blocking_bias(real[:, None, None], source), "steps": real[:, :0]}
        for number, read_source in enumerate(self.read_source):
            state[f"source{number}"] = read_source.remember(source)  # type: ignore[operator]
            state[f"past{number}"] = state[f"source{number}"][:, :, :, :0]
        return state

    def forward(self, previous: Tensor, state: State) -> tuple[Tensor, Tensor]:
        """The attention is the last layer's, as the mean of its heads."""
        state["steps"] = nn.functional.pad(state["steps"], (0, previous.size(1)))
        steps = state["steps"].size(1)
        x = weights = self.dropout(self.embed(previous) * self.embed_scale)
        causal = causal_bias(previous.size(1), steps, x)
        for number, (attend, read_source, feed_forward) in enumerate(
            zip(self.attend, self.read_source, self.feed_forward)  # noqa: B905
        ):
            x = attend(x, causal, _room_for(steps, state, f"past{number}"))
            x, weights = read_source(x, state[f"source{number}"], state["bias"])
            x = feed_forward(x)
        return self.logits(x), weights.mean(1)
