"""`--criterion met_meta`: NLL(theta) + weight * UL(theta - alpha * grad NLL(theta))."""

from typing import Any

from fairseq.criterions import register_criterion
from torch import Tensor

from met_plugin.criterions.base import Log, Sample
from met_plugin.criterions.batch import Batch, Scorer
from met_plugin.criterions.meta import MetaConfig, MetaCriterion


@register_criterion("met_meta", dataclass=MetaConfig)
class MetMetaCriterion(MetaCriterion):
    def _training_loss(self, model: Any, sample: Sample, batch: Batch, log: Log) -> Tensor:
        nll = Scorer(model, model).nll(batch).sum()
        stepped = self._after_inner_step(model, sample, batch, nll)
        scores = stepped.token_scores(self.negatives.draw(sample, batch))
        log["nll"] = nll.detach()
        return nll + self.weight * self._ul(scores, log)
