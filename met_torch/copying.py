"""Copying through a lexicon (Akyürek and Andreas, 2021), around any encoder and decoder."""

import torch
from torch import Tensor

from met_torch.interface import Decoder, Encoder, State
from met_torch.losses import log_probabilities
from met_torch.ops.dropout import Dropout
from met_torch.ops.packing import Packing


def with_copies(logits: Tensor, attention: Tensor, translations: Tensor) -> Tensor:
    """Return the log-probabilities (..., V) of writing or copying each token.

    p(y) = q(y) + q(COPY) * the attention on the words that translate to y.
    q is the softmax of logits (..., V + 1), COPY being the last. The others are (..., S).
    """
    log_q = log_probabilities(logits)
    written, copied = log_q[..., :-1], log_q[..., -1:]
    # The floor gives the logarithm two finite derivatives.
    on_token = torch.full_like(written, 1e-12).scatter_add(-1, translations, attention.to(log_q))
    return torch.logaddexp(written, copied + on_token.log())


class CopyingEncoder(Encoder):
    """Wraps an encoder. In training it shows some words as unknown, to prepare for new ones.

    It hides none that the lexicon changes, since a new word is copied as it is spelt.
    """

    translations: Tensor
    may_be_hidden: Tensor

    def __init__(
        self, inner: Encoder, translations: Tensor, may_be_hidden: Tensor, unknown: int, rate: float
    ) -> None:
        """Both tensors are (source vocabulary,). `translations` holds target tokens."""
        super().__init__()
        self.inner, self.unknown, self.dropout = inner, unknown, Dropout(rate)
        self.register_buffer("translations", translations, persistent=False)
        self.register_buffer("may_be_hidden", may_be_hidden, persistent=False)

    def forward(self, source: Tensor, real: Tensor) -> State:
        hidden = (self.dropout(real.float()) == 0) & self.may_be_hidden[source]
        memory = self.inner(source.masked_fill(hidden, self.unknown), real)
        memory["translations"] = self.translations[source]
        return memory


class CopyingDecoder(Decoder):
    """Wraps a decoder that has one more output, COPY, than the vocabulary has tokens."""

    def __init__(self, inner: Decoder) -> None:
        super().__init__()
        self.inner = inner

    def start(self, memory: State) -> State:
        state = self.inner.start(memory)
        state["translations"] = memory["translations"]
        return state

    def forward(
        self, previous: Tensor, state: State, real: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        logits, weights = self.inner(previous, state, real)
        translations = state["translations"][:, None].expand_as(weights)
        packing = Packing(real)
        log_p = with_copies(packing.pack(logits), packing.pack(weights), packing.pack(translations))
        return packing.unpack(log_p), weights
