"""What our criterions share: a loss summed over sentences, which is the NLL in validation."""

import math
from typing import Any

from fairseq import metrics, utils
from fairseq.criterions import FairseqCriterion
from torch import Tensor

from met_plugin.criterions.batch import Batch, Scorer
from met_plugin.refusals import refuse_unconnected_ranks

Sample = dict[str, Any]
Log = dict[str, Any]


def total(logs: list[Log], key: str) -> Any:
    return sum(log.get(key, 0) for log in logs)


def log_bits(name: str, nats: Any, count: Any) -> None:
    metrics.log_scalar(name, nats / count / math.log(2), count, round=3)


class SentenceCriterion(FairseqCriterion):
    def __init__(self, task: Any) -> None:
        super().__init__(task)
        refuse_unconnected_ranks()

    def _training_loss(self, model: Any, sample: Sample, batch: Batch, log: Log) -> Tensor:
        """Return the loss, and set log["nll"]. Only one pass may go through a wrapped `model`."""
        raise NotImplementedError

    def forward(self, model: Any, sample: Sample, reduce: bool = True) -> tuple[Tensor, int, Log]:
        batch = Batch.from_sample(sample, self.padding_idx)
        size = len(batch.target)
        log: Log = {"ntokens": sample["ntokens"], "nsentences": size, "sample_size": size}
        if model.training:
            loss = self._training_loss(model, sample, batch, log)
        else:
            loss = Scorer(model, model).nll(batch).sum()
            log["nll"] = loss.detach()
        # A copy, since fairseq zeroes an idle rank's loss in place.
        return loss, size, log | {"loss": loss.detach().clone()}

    @classmethod
    def reduce_metrics(cls, logging_outputs: list[Log]) -> None:
        """Log the losses in bits a sentence, as with `cross_entropy --sentence-avg`."""
        sentences, nll = total(logging_outputs, "nsentences"), total(logging_outputs, "nll")
        log_bits("loss", total(logging_outputs, "loss"), sentences)
        log_bits("nll", nll, sentences)
        log_bits("nll_loss", nll, total(logging_outputs, "ntokens"))
        metrics.log_derived("ppl", lambda meters: utils.get_perplexity(meters["nll_loss"].avg))

    @staticmethod
    def logging_outputs_can_be_summed() -> bool:
        return True
