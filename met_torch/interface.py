"""What the three networks have in common, and what a network of your own implements."""

from torch import Tensor, nn

# Tensors whose first dimension is the batch, so that beam search can reorder them all alike.
State = dict[str, Tensor]


class Encoder(nn.Module):
    def forward(self, source: Tensor, real: Tensor) -> State:
        """Return the decoder's memory of the source (B, S).

        `real` (B, S) is false at the padding, which stands on the right.
        """
        raise NotImplementedError


class Decoder(nn.Module):
    def start(self, memory: State) -> State:
        """Return the state before the first token."""
        raise NotImplementedError

    def forward(
        self, previous: Tensor, state: State, real: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Return the logits (B, T, V) and the attention (B, T, S) after the tokens (B, T).

        In training, the targets come whole, and `real` (B, T) is false at their padding, where
        the results do not matter. In decoding there is no `real`, and the tokens come one by one,
        so the call must update `state`.
        """
        raise NotImplementedError
