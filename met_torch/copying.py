"""Copying through a lexicon (Akyürek and Andreas, 2021), around any encoder and decoder."""

import torch
from torch import Tensor, nn

from met_torch.interface import Decoder, Encoder, State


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
    """In training it hides some words as unknown, to learn what to do with a new one.

    It hides none that the lexicon changes, since a new word is copied as it is spelt.
    """

    translations: Tensor
    may_be_hidden: Tensor

    def __init__(
        self, inner: Encoder, translations: Tensor, may_be_hidden: Tensor, unknown: int, rate: float
    ) -> None:
        """Both tensors are (source vocabulary,). `translations` holds target tokens."""
        super().__init__()
        self.inner, self.unknown, self.dropout = inner, unknown, nn.Dropout(rate)
        self.register_buffer("translations", translations, persistent=False)
        self.register_buffer("may_be_hidden", may_be_hidden, persistent=False)

    def shown(self, source: Tensor, kept: Tensor) -> Tensor:
        return source.masked_fill((kept == 0) & self.may_be_hidden[source], self.unknown)

    def forward(self, source: Tensor, real: Tensor) -> State:
        memory = self.inner(self.shown(source, self.dropout(real.float())), real)
        memory["translations"] = self.translations[source]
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
