"""Copying through a lexicon (Akyürek and Andreas, 2021), around any encoder and decoder."""

import torch
from torch import Tensor, nn

from met_plugin.core.interface import Decoder, Encoder, State


def with_copies(logits: Tensor, attention: Tensor, translations: Tensor) -> Tensor:
    """log p(y) (..., V), where p(y) = q(y) + q(COPY) * the attention on words that translate to y.

    q is the softmax of logits (..., V + 1), COPY being the last. The others are (..., S).
    """
    log_q = logits.log_softmax(-1, dtype=torch.promote_types(logits.dtype, torch.float32))
    written, copied = log_q[..., :-1], log_q[..., -1:]
    # The floor gives the logarithm two finite derivatives.
    on_token = torch.full_like(written, 1e-12).scatter_add(-1, translations, attention.to(log_q))
    return torch.logaddexp(written, copied + on_token.log())


class CopyingEncoder(Encoder):
    """In training it hides some words as unknown. Like a new word, they can then only be copied
    as they are spelt."""

    translations: Tensor

    def __init__(self, inner: Encoder, translations: Tensor, unknown: int, rate: float) -> None:
        """`translations` (2, source vocabulary): each word's token by the lexicon, and as spelt."""
        super().__init__()
        self.inner, self.unknown, self.dropout = inner, unknown, nn.Dropout(rate)
        self.register_buffer("translations", translations, persistent=False)

    def shown_and_translated(self, source: Tensor, kept: Tensor) -> tuple[Tensor, Tensor]:
        """Each (B, S). The special symbols, which come first, are never hidden."""
        hidden = (kept == 0) & (source > self.unknown)
        return source.masked_fill(hidden, self.unknown), self.translations[hidden.long(), source]

    def forward(self, source: Tensor, real: Tensor) -> State:
        shown, translated = self.shown_and_translated(source, self.dropout(real.float()))
        memory = self.inner(shown, real)
        memory["translations"] = translated
        return memory


class CopyingDecoder(Decoder):
    """`inner` has one more output than the vocabulary has tokens."""

    def __init__(self, inner: Decoder) -> None:
        super().__init__()
        self.inner = inner

    def start(self, memory: State) -> State:
        state = self.inner.start(memory)
        state["translations"] = memory["translations"]
        return state

    def forward(self, previous: Tensor, state: State) -> tuple[Tensor, Tensor]:
        logits, weights = self.inner(previous, state)
        translations = state["translations"][:, None].expand_as(weights)
        return with_copies(logits, weights, translations), weights
