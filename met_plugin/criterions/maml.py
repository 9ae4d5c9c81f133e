"""`--criterion maml` (Conklin et al., 2021): NLL(theta) + the neighbours' NLL(theta').

With --met-weight above 0 it adds MET's UL(theta), which is Jiang et al.'s MET + MAML.
"""

from dataclasses import dataclass
from typing import Any

from fairseq.criterions import register_criterion
from torch import Tensor

from met_plugin.criterions.batch import Batch
from met_plugin.criterions.met import Log, Sample
from met_plugin.criterions.meta import MetaConfig, MetaCriterion
from met_plugin.criterions.training_set import Neighbours
from met_plugin.refusals import refuse
from met_plugin.settings import option


@dataclass
class MamlConfig(MetaConfig):
    met_weight: float = option(0.0, "weight of the unlikelihood loss; above 0 for MET + MAML")
    maml_neighbours: int = option(10, "how many nearest sources a row's partner is drawn from")


@register_criterion("maml", dataclass=MamlConfig)
class MamlCriterion(MetaCriterion):
    def __init__(self, cfg: MamlConfig, task: Any) -> None:
        super().__init__(cfg, task)
        if cfg.maml_neighbours < 1:
            refuse(f"--maml-neighbours must be 1 or more, not {cfg.maml_neighbours}")
        self._neighbours = Neighbours(self._training_set, cfg.maml_neighbours, cfg.seed)

    def _regularizer(
        self, model: Any, sample: Sample, batch: Batch, nll: Tensor, log: Log
    ) -> Tensor | float:
        stepped = self._after_inner_step(model, sample, batch, nll)
        outer = stepped.nll(self._neighbours.draw(sample)).sum()
        log["neighbour_nll"] = outer.detach()
        return outer + super()._regularizer(model, sample, batch, nll, log)
