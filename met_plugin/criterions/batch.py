"""A batch, and a model's log-probabilities for it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad as pad_with

from met_torch.losses import TokenScores, sentence_nll, token_scores


class Batch(NamedTuple):
    """Sources (B, S), their lengths (B,), decoder inputs, targets and their mask (B, T)."""

    source: Tensor
    source_lengths: Tensor
    previous: Tensor
    target: Tensor
    real: Tensor

    @classmethod
    def from_sample(cls, sample: dict[str, Any], pad: int) -> "Batch":
        inputs, target = sample["net_input"], sample["target"]
        source, lengths = inputs["src_tokens"], inputs["src_lengths"]
        return cls(source, lengths, inputs["prev_output_tokens"], target, target != pad)

    def rows(self, index: Tensor) -> "Batch":
        return Batch(*(part[index] for part in self))

    def followed_by(self, other: "Batch", pad: int) -> "Batch":
        """Return both as one batch, for our models only. The targets must be equally wide."""
        width = max(self.source.size(1), other.source.size(1))
        first, second = (
            each._replace(source=pad_with(each.source, (0, width - each.source.size(1)), value=pad))
            for each in (self, other)
        )
        return Batch(*map(torch.cat, zip(first, second, strict=True)))


def unwrapped(model: Any) -> Any:
    """Return the model without its wrappers for several GPUs, which allow one pass an update."""
    while "module" in model._modules:
        model = model.module
    return model


class Scorer(NamedTuple):
    """A model, with the way to call it: as it is, wrapped for several GPUs, or at new weights."""

    model: Any
    call: Callable[..., Any]

    def output(self, batch: Batch) -> Any:
        return self.call(
            src_tokens=batch.source,
            src_lengths=batch.source_lengths,
            prev_output_tokens=batch.previous,
        )

    def log_probs(self, batch: Batch) -> Tensor:
        return self.model.get_normalized_probs(self.output(batch), log_probs=True)

    def nll(self, batch: Batch) -> Tensor:
        return sentence_nll(self.log_probs(batch), batch.target, batch.real)

    def token_scores(self, batch: Batch | None) -> TokenScores:
        """Return the scores of the batch's targets, which have no rows if there is no batch."""
        if batch is None:
            nothing = next(self.model.parameters()).new_zeros(0, 1)
            return TokenScores(nothing, nothing, nothing.bool())
        return token_scores(self.log_probs(batch), batch.target, batch.real)
