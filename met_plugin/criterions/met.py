"""`--criterion met`: NLL(y | x) + weight * UL(y | x~), summed over sentences."""

from dataclasses import dataclass
from typing import Any

from fairseq import metrics
from fairseq.criterions import register_criterion
from fairseq.dataclass import FairseqDataclass
from fairseq.tasks.translation import TranslationTask
from omegaconf import II
from torch import Tensor
from torch.nn.functional import nll_loss

from data_prep.base.errors import choose
from data_prep.sampling.edits import EDITS
from data_prep.sampling.negatives import DEFAULT_EDITS, DEFAULT_RULE
from met_plugin.criterions.base import Log, Sample, SentenceCriterion, log_bits, total
from met_plugin.criterions.batch import Batch, Scorer, unwrapped
from met_plugin.criterions.training_set import Negatives, TrainingSet
from met_plugin.models.base import MetModel
from met_plugin.refusals import refuse, refusing_bad_input
from met_plugin.settings import option
from met_torch.losses import UNLIKELIHOODS, TokenScores, log_probabilities, token_scores
from met_torch.ops.packing import Packing


@dataclass
class MetConfig(FairseqDataclass):
    met_weight: float = option(1.0, "weight of the unlikelihood loss")
    met_loss: str = option("sentence", f"the unlikelihood loss: {', '.join(UNLIKELIHOODS)}")
    met_negatives: str = option(
        DEFAULT_RULE,
        "the rule for negatives: evidence, for edits that the training data shows to change the "
        "target; classes, for any edit, as in the paper; or the name of a plugin's rule",
    )
    met_edits: str = option(DEFAULT_EDITS, f"edits that make negatives, from {','.join(EDITS)}")
    # Stored checkpoints and sweeps name it.
    met_skip_tolerance: float = option(0.0, "no effect: the gradient is always exact")
    seed: int = II("common.seed")


@register_criterion("met", dataclass=MetConfig)
class MetCriterion(SentenceCriterion):
    def __init__(self, cfg: MetConfig, task: Any) -> None:
        super().__init__(task)
        if not isinstance(task, TranslationTask):
            refuse("this criterion needs a translation task")
        if not cfg.met_weight >= 0:
            refuse(f"--met-weight must be 0 or more, not {cfg.met_weight}")
        with refusing_bad_input():
            self._unlikelihood = choose("--met-loss", cfg.met_loss, UNLIKELIHOODS)
            for edit in cfg.met_edits.split(","):
                choose("edit", edit, dict.fromkeys(EDITS))
        self.weight = cfg.met_weight
        self._training_set = TrainingSet(task)
        self.negatives = Negatives(self._training_set, cfg)

    def _training_loss(self, model: Any, sample: Sample, batch: Batch, log: Log) -> Tensor:
        negatives, inner = self.negatives.draw(sample, batch), unwrapped(model)
        if negatives and isinstance(inner, MetModel):
            nll, scores = self._one_pass(model, batch, negatives)
        else:
            nll = Scorer(model, model).nll(batch).sum()
            scores = Scorer(inner, inner).token_scores(negatives)
        log["nll"] = nll.detach()
        return nll + self.weight * self._ul(scores, log)

    def _one_pass(self, model: Any, batch: Batch, negatives: Batch) -> tuple[Tensor, TokenScores]:
        """Return the batch's summed NLL and the negatives' scores, in half the operations."""
        both = batch.followed_by(negatives, self.task.source_dictionary.pad())
        logits, _ = Scorer(model, model).output(both)
        log_probs = log_probabilities(Packing(both.real).pack(logits))
        targets = Packing(batch.real).pack(batch.target)
        right, wrong = log_probs.split([len(targets), len(log_probs) - len(targets)])
        nll = nll_loss(
            right.flatten(0, -2), targets.flatten(), ignore_index=self.padding_idx, reduction="sum"
        )
        packing = Packing(negatives.real)
        scores = token_scores(wrong, packing.pack(negatives.target), packing.pack(negatives.real))
        return nll, TokenScores(*map(packing.unpack, scores))

    def _ul(self, scores: TokenScores, log: Log) -> Tensor:
        ul = self._unlikelihood(scores).sum()
        log["ul"], log["negatives"] = ul.detach(), len(scores.real)
        log["p_negative"] = scores.log_p.detach().sum(1).exp().sum()
        return ul

    @classmethod
    def reduce_metrics(cls, logging_outputs: list[Log]) -> None:
        super().reduce_metrics(logging_outputs)
        if "negatives" not in logging_outputs[0]:
            return
        sentences, negatives = (total(logging_outputs, k) for k in ("nsentences", "negatives"))
        metrics.log_scalar("has_negative", negatives / sentences, sentences, round=3)
        if negatives:
            p_negative = total(logging_outputs, "p_negative") / negatives
            metrics.log_scalar("p_negative", p_negative, negatives, round=6)
            log_bits("ul", total(logging_outputs, "ul"), sentences)
