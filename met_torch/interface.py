"""What the three networks have in common."""

from torch import Tensor, nn

# Tensors whose first dimension is the batch, so that beam search can reorder them all alike.
State = dict[str, Tensor]


class Encoder(nn.Module):
    def forward(self, source: Tensor, real: Tensor) -> State:
        """The decoder's memory of source (B, S), whose `real` (B, S) tokens stand on the left."""
        raise NotImplementedError


class Decoder(nn.Module):
    def start(self, memory: State) -> State:
        """The state before the first token."""
        raise NotImplementedError

    def forward(self, previous: Tensor, state: State) -> tuple[Tensor, Tensor]:
        """Logits (B, T, V) and attention (B, T, S) after the next tokens (B, T).

        It moves `state` on, so a sentence may be given whole or token by token.
        """
        raise NotImplementedError
