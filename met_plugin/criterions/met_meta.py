"""`--criterion met_meta`: NLL(theta) + weight * UL(theta - alpha * grad NLL(theta))."""

from typing import Any

from fairseq.criterions import register_criterion
from torch import Tensor

from met_plugin.criterions.batch import Batch
from met_plugin.criterions.met import Log, Sample
from met_plugin.criterions.meta import MetaConfig, MetaCriterion


@register_criterion("met_meta", dataclass=MetaConfig)
class MetMetaCriterion(MetaCriterion):
    def _regularizer(
        self, model: Any, sample: Sample, batch: Batch, nll: Tensor, log: Log
    ) -> Tensor | float:
        stepped = self._after_inner_step(model, sample, batch, nll)
        return self._weighted_unlikelihood(stepped, sample, batch, nll, log)
