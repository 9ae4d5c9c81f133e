"""What the three networks have in common."""

from typing import NamedTuple

from torch import Tensor, nn

# Tensors whose first dimension is the batch, so that beam search can reorder them all alike.
State = dict[str, Tensor]


class Tokens(NamedTuple):
    """A batch without padding: ids (N,), row after row, and each row's length (B,)."""

    ids: Tensor
    lengths: Tensor


class Layer(nn.Module):
    def __init__(self, rate: float = 0.0) -> None:
        super().__init__()
        self._rate = rate

    @property
    def rate(self) -> float:
        """The dropout rate, or the noise level, in force now."""
        return self._rate if self.training else 0.0


class Encoder(Layer):
    def forward(self, source: Tokens) -> State:
        """The decoder's memory. Its `real` (B, S) marks the tokens, which stand on the left."""
        raise NotImplementedError


class Decoder(Layer):
    def forward(self, previous: Tokens, memory: State) -> Tensor:
        """Teacher-forced logits (N, V)."""
        raise NotImplementedError

    def start(self, memory: State) -> State:
        """All that `step` needs, before the first token."""
        return dict(memory)

    def step(self, tokens: Tensor, state: State) -> tuple[Tensor, Tensor]:
        """Logits (B, V) and attention (B, S) after `tokens` (B,). Updates `state`."""
        raise NotImplementedError
