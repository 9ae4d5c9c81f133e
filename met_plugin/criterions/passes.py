"""Scoring a batch and its negatives quickly. The scores are those of two plain passes."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from met_plugin.criterions.batch import Batch, Scorer, unwrapped
from met_plugin.models.base import MetModel
from met_torch.device import takes_gpu_path
from met_torch.fast import randomness
from met_torch.losses import TokenScores, rows_worth_a_gradient, sentence_nll, token_scores


class Passes(NamedTuple):
    # Each negative's weighted loss, and the share of the batch's loss that needs no gradient.
    loss_of: Callable[[TokenScores], Tensor]
    tolerance: float

    def both(self, model: Any, batch: Batch, negatives: Batch | None) -> tuple[Tensor, TokenScores]:
        """The batch's summed NLL, and the negatives' scores."""
        scorer, inner = Scorer(model, model), unwrapped(model)
        if negatives and isinstance(inner, MetModel) and takes_gpu_path(batch.source):
            # On a GPU, a batch of twice the rows launches no more operations.
            both = scorer.log_probs(batch.followed_by(negatives, inner.encoder.dictionary.pad()))
            right, wrong = both.split([len(batch.target), len(negatives.target)])
            nll = sentence_nll(right, batch.target, batch.real).sum()
            return nll, token_scores(wrong, negatives.target, negatives.real)
        nll = scorer.nll(batch).sum()
        return nll, self.of_negatives(Scorer(inner, inner), negatives, nll)

    def of_negatives(self, scorer: Scorer, negatives: Batch | None, nll: Tensor) -> TokenScores:
        if negatives is None:
            nothing = nll.new_zeros(0, 1)
            return TokenScores(nothing, nothing, nothing.bool())
        # Only the fast paths can draw the same dropout twice.
        repeatable = isinstance(scorer.model, MetModel) and scorer.model.takes_fast_paths()
        if self.tolerance and repeatable and not takes_gpu_path(nll):
            return self._screened(scorer, negatives, nll.detach())
        return scorer.token_scores(negatives)

    def _screened(self, scorer: Scorer, negatives: Batch, nll: Tensor) -> TokenScores:
        """Most negatives are soon hopeless, so only those that matter are repeated with a graph."""
        with torch.no_grad(), randomness.recording() as draws:
            scores = scorer.token_scores(negatives)
            losses = self.loss_of(scores)
        kept = rows_worth_a_gradient(losses, self.tolerance * (nll + losses.sum()))
        if not kept.any():
            return scores
        with randomness.replaying(draws, kept):
            repeated = scorer.token_scores(negatives.rows(kept))
        pairs = zip(scores, repeated, strict=True)
        return TokenScores(*(every.masked_scatter(kept[:, None], some) for every, some in pairs))
