"""`--criterion met`: NLL(y | x) + weight * UL(y | x~), summed over sentences."""

from dataclasses import dataclass
from typing import Any

from fairseq import metrics
from fairseq.criterions import register_criterion
from fairseq.dataclass import FairseqDataclass
from fairseq.tasks.translation import TranslationTask
from omegaconf import II
from torch import Tensor

from data_prep.base.errors import choose
from data_prep.sampling.edits import EDITS
from data_prep.sampling.negatives import DEFAULT_EDITS, DEFAULT_RULE
from met_plugin.criterions.base import Log, Sample, SentenceCriterion, log_bits, total
from met_plugin.criterions.batch import Batch
from met_plugin.criterions.passes import Passes
from met_plugin.criterions.training_set import Negatives, TrainingSet
from met_plugin.refusals import refuse, refusing_bad_input
from met_plugin.settings import option
from met_torch.losses import UNLIKELIHOODS, TokenScores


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
    met_skip_tolerance: float = option(
        1e-4,
        "on a CPU, skip the backward pass of negatives whose losses sum to at most this share "
        "of the batch's loss; 0 skips none",
    )
    seed: int = II("common.seed")


@register_criterion("met", dataclass=MetConfig)
class MetCriterion(SentenceCriterion):
    def __init__(self, cfg: MetConfig, task: Any) -> None:
        super().__init__(task)
        if not isinstance(task, TranslationTask):
            refuse("this criterion needs a translation task")
        if not (cfg.met_weight >= 0 and 0 <= cfg.met_skip_tolerance < 1):
            refuse("--met-weight must be 0 or more, and --met-skip-tolerance from 0 to below 1")
        with refusing_bad_input():
            self._unlikelihood = choose("--met-loss", cfg.met_loss, UNLIKELIHOODS)
            for edit in cfg.met_edits.split(","):
                choose("edit", edit, dict.fromkeys(EDITS))
        self.weight = cfg.met_weight
        self._training_set = TrainingSet(task)
        self.negatives = Negatives(self._training_set, cfg)
        self._passes = Passes(
            lambda scores: self.weight * self._unlikelihood(scores), cfg.met_skip_tolerance
        )

    def _training_loss(self, model: Any, sample: Sample, batch: Batch, log: Log) -> Tensor:
        negatives = self.negatives.draw(sample, batch)
        nll, scores = self._passes.both(model, batch, negatives)
        log["nll"] = nll.detach()
        return nll + self.weight * self._ul(scores, log)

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
