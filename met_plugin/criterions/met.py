"""`--criterion met`: NLL(y | x) + weight * UL(y | x~), summed over sentences."""

import math
from dataclasses import dataclass
from typing import Any

import torch
from fairseq import metrics, utils
from fairseq.criterions import FairseqCriterion, register_criterion
from fairseq.dataclass import FairseqDataclass
from fairseq.tasks.translation import TranslationTask
from omegaconf import II
from torch import Tensor

from data_prep.base.errors import choose
from data_prep.sampling.negatives import EDITS
from met_plugin.core.fast import randomness
from met_plugin.core.fast.device import takes_gpu_path
from met_plugin.core.losses import UNLIKELIHOODS, rows_worth_a_gradient, sentence_nll, token_scores
from met_plugin.criterions.batch import Batch, Scorer
from met_plugin.criterions.training_set import Negatives, TrainingSet
from met_plugin.models.base import MetModel
from met_plugin.refusals import refuse, refuse_unconnected_ranks, refusing_bad_input
from met_plugin.settings import option

Sample = dict[str, Any]
Log = dict[str, Any]


@dataclass
class MetConfig(FairseqDataclass):
    met_weight: float = option(1.0, "weight of the unlikelihood loss")
    met_loss: str = option("sentence", f"the unlikelihood loss: {', '.join(UNLIKELIHOODS)}")
    met_edits: str = option("substitute", f"edits that make negatives, from {','.join(EDITS)}")
    met_skip_tolerance: float = option(
        1e-4,
        "on a CPU, skip the backward pass of negatives whose losses sum to at most this share "
        "of the batch's loss; 0 skips none",
    )
    seed: int = II("common.seed")


def unwrapped(model: Any) -> Any:
    """The model itself, without fairseq's wrappers for data parallelism."""
    while "module" in model._modules:
        model = model.module
    return model


@register_criterion("met", dataclass=MetConfig)
class MetCriterion(FairseqCriterion):
    """Subclasses change `_regularizer`, the term that is added to the NLL in training."""

    def __init__(self, cfg: MetConfig, task: Any) -> None:
        super().__init__(task)
        if not isinstance(task, TranslationTask):
            refuse("this criterion needs a translation task")
        if not (cfg.met_weight >= 0 and 0 <= cfg.met_skip_tolerance < 1):
            refuse("--met-weight must be 0 or more, and --met-skip-tolerance from 0 to below 1")
        refuse_unconnected_ranks()
        edits = cfg.met_edits.split(",")
        with refusing_bad_input():
            self._unlikelihood = choose("--met-loss", cfg.met_loss, UNLIKELIHOODS)
            for edit in edits:
                choose("edit", edit, dict.fromkeys(EDITS))
        self._weight, self._tolerance = cfg.met_weight, cfg.met_skip_tolerance
        self._training_set = TrainingSet(task)
        self._negatives = Negatives(self._training_set, edits, cfg.seed)

    def check_data(self) -> None:
        if self._weight:
            self._negatives.check()

    def forward(self, model: Any, sample: Sample, reduce: bool = True) -> tuple[Tensor, int, Log]:
        batch = Batch.from_sample(sample, self.padding_idx)
        size = len(batch.target)
        log: Log = {"ntokens": sample["ntokens"], "nsentences": size}
        if model.training:
            # Ranks sum their logs key by key, so all must have the same keys.
            log |= {"ul": 0.0, "p_negative": 0.0, "negatives": 0, "neighbour_nll": 0.0}
            nll, regularizer = self._training_losses(model, sample, batch, log)
        else:
            nll, regularizer = Scorer(model, model).nll(batch).sum(), 0.0
        loss, log["nll"] = nll + regularizer, nll.detach()
        # A copy, since fairseq zeroes an idle rank's loss in place.
        return loss, size, log | {"loss": loss.detach().clone(), "sample_size": size}

    def _training_losses(
        self, model: Any, sample: Sample, batch: Batch, log: Log
    ) -> tuple[Tensor, Tensor | float]:
        """Exactly one pass goes through the wrapper, which arms the all-reduce of gradients."""
        scorer, inner = Scorer(model, model), unwrapped(model)
        is_plain_met = type(self)._regularizer is MetCriterion._regularizer and self._weight
        together = is_plain_met and isinstance(inner, MetModel) and takes_gpu_path(batch.source)
        if together and (negatives := self._negatives.draw(sample, batch)):
            # A batch of twice the rows launches no more operations.
            both = scorer.log_probs(batch.followed_by(negatives, inner.encoder.dictionary.pad()))
            right, wrong = both.split([len(batch.target), len(negatives.target)])
            scores = token_scores(wrong, negatives.target, negatives.real)
            regularizer = self._weighted(self._unlikelihood(scores), scores.log_p, log)
            return sentence_nll(right, batch.target, batch.real).sum(), regularizer
        nll = scorer.nll(batch).sum()
        return nll, self._regularizer(inner, sample, batch, nll, log)

    def _regularizer(
        self, model: Any, sample: Sample, batch: Batch, nll: Tensor, log: Log
    ) -> Tensor | float:
        return self._weighted_unlikelihood(Scorer(model, model), sample, batch, nll, log)

    def _weighted_unlikelihood(
        self, scorer: Scorer, sample: Sample, batch: Batch, nll: Tensor, log: Log
    ) -> Tensor | float:
        negatives = self._negatives.draw(sample, batch) if self._weight else None
        if negatives is None:
            return 0.0
        # Only the fast paths can draw the same dropout twice.
        repeatable = isinstance(scorer.model, MetModel) and not scorer.model.decoder.padded_logits
        if self._tolerance and repeatable and not takes_gpu_path(nll):
            losses, log_p = self._screened(scorer, negatives, nll.detach() / self._weight)
        else:
            scores = scorer.token_scores(negatives)
            losses, log_p = self._unlikelihood(scores), scores.log_p
        return self._weighted(losses, log_p, log)

    def _weighted(self, losses: Tensor, log_p: Tensor, log: Log) -> Tensor:
        log["ul"], log["negatives"] = losses.detach().sum(), len(losses)
        log["p_negative"] = log_p.detach().sum(1).exp().sum()
        return self._weight * losses.sum()

    def _screened(self, scorer: Scorer, negatives: Batch, nll: Tensor) -> tuple[Tensor, Tensor]:
        """The same losses (B,) and log p(y_t) (B, T), with a graph only for rows that matter."""
        with torch.no_grad(), randomness.recording() as draws:
            scores = scorer.token_scores(negatives)
            losses = self._unlikelihood(scores)
        kept = rows_worth_a_gradient(losses, self._tolerance * (nll + losses.sum()))
        if kept.any():
            with randomness.replaying(draws, kept):
                repeated = self._unlikelihood(scorer.token_scores(negatives.rows(kept)))
            losses = losses.masked_scatter(kept, repeated)
        return losses, scores.log_p

    @classmethod
    def reduce_metrics(cls, logging_outputs: list[Log]) -> None:
        """Losses are in bits a sentence, as with `cross_entropy --sentence-avg`."""

        def total(key: str) -> Any:
            return sum(log.get(key, 0) for log in logging_outputs)

        def log_bits(name: str, key: str, count: Any) -> None:
            metrics.log_scalar(name, total(key) / count / math.log(2), count, round=3)

        sentences = total("nsentences")
        log_bits("loss", "loss", sentences)
        log_bits("nll", "nll", sentences)
        log_bits("nll_loss", "nll", total("ntokens"))
        metrics.log_derived("ppl", lambda meters: utils.get_perplexity(meters["nll_loss"].avg))
        if negatives := total("negatives"):
            metrics.log_scalar("p_negative", total("p_negative") / negatives, negatives, round=6)
            log_bits("ul", "ul", sentences)
        if total("neighbour_nll"):
            log_bits("neighbour_nll", "neighbour_nll", sentences)

    @staticmethod
    def logging_outputs_can_be_summed() -> bool:
        return True
