"""`--criterion maml` (Conklin et al., 2021): NLL(theta) + the neighbours' NLL(theta').

With --met-weight above 0 it adds MET's UL(theta), which is Jiang et al.'s MET + MAML.
"""

from dataclasses import dataclass
from typing import Any

from fairseq.criterions import register_criterion
from torch import Tensor

from met_plugin.criterions.base import Log, Sample, log_bits, total
from met_plugin.criterions.batch import Batch, Scorer, unwrapped
from met_plugin.criterions.meta import MetaConfig, MetaCriterion
from met_plugin.criterions.training_set import Neighbours
from met_plugin.refusals import refuse
from met_plugin.settings import option


@dataclass
class MamlConfig(MetaConfig):
    met_weight: float = option(0.0, "weight of the unlikelihood loss; above 0 for MET + MAML")
    maml_neighbours: int = option(10, "how many nearest sources a pair's partner is drawn from")


@register_criterion("maml", dataclass=MamlConfig)
class MamlCriterion(MetaCriterion):
    def __init__(self, cfg: MamlConfig, task: Any) -> None:
        super().__init__(cfg, task)
        if cfg.maml_neighbours < 1:
            refuse(f"--maml-neighbours must be 1 or more, not {cfg.maml_neighbours}")
        self.neighbours = Neighbours(self._training_set, cfg.maml_neighbours, cfg.seed)

    def _training_loss(self, model: Any, sample: Sample, batch: Batch, log: Log) -> Tensor:
        nll = Scorer(model, model).nll(batch).sum()
        stepped = self._after_inner_step(model, sample, batch, nll)
        outer = stepped.nll(self.neighbours.draw(sample)).sum()
        log["nll"], log["neighbour_nll"] = nll.detach(), outer.detach()
        if not self.weight:
            return nll + outer
        inner, negatives = unwrapped(model), self.negatives.draw(sample, batch)
        scores = Scorer(inner, inner).token_scores(negatives)
        return nll + outer + self.weight * self._ul(scores, log)

    @classmethod
    def reduce_metrics(cls, logging_outputs: list[Log]) -> None:
        super().reduce_metrics(logging_outputs)
        if outer := total(logging_outputs, "neighbour_nll"):
            log_bits("neighbour_nll", outer, total(logging_outputs, "nsentences"))
