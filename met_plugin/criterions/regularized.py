"""The base of a user's own loss: NLL(y | x) plus a term of theirs. docs/plugins.md shows one."""

from typing import Any

from torch import Tensor

from met_plugin.criterions.base import Log, Sample, SentenceCriterion, log_bits, total
from met_plugin.criterions.batch import Batch, Scorer, unwrapped
from met_plugin.refusals import refuse
from met_torch.losses import sentence_nll


class RegularizedCriterion(SentenceCriterion):
    """Subclasses give `regularizer`. With a term of 0, they train as the baseline does."""

    def __init__(self, cfg: Any, task: Any) -> None:
        super().__init__(task)
        self.cfg = cfg

    @classmethod
    def build_criterion(cls, cfg: Any, task: Any) -> "RegularizedCriterion":
        return cls(cfg, task)

    def regularizer(self, model: Any, sample: Sample, log_probs: Tensor) -> Tensor:
        """Return each sentence's term (B,). `log_probs` (B, T, V) are those of the NLL."""
        raise NotImplementedError

    def log_probs(self, model: Any, sample: Sample) -> Tensor:
        """Return the log-probabilities (B, T, V) of another pass, with new dropout."""
        return Scorer(model, model).log_probs(Batch.from_sample(sample, self.padding_idx))

    def sum_over_tokens(self, values: Tensor, sample: Sample) -> Tensor:
        """Sum values (B, T) over each target's tokens, leaving out the padding."""
        self._check_shape("sum_over_tokens takes", values, sample["target"].shape)
        return values.masked_fill(sample["target"] == self.padding_idx, 0).sum(1)

    def _training_loss(self, model: Any, sample: Sample, batch: Batch, log: Log) -> Tensor:
        log_probs = self.log_probs(model, sample)
        nll = sentence_nll(log_probs, batch.target, batch.real).sum()
        terms = self.regularizer(unwrapped(model), sample, log_probs)
        # A mean over the batch would weigh less, the larger the batch.
        self._check_shape("regularizer must return", terms, batch.target.shape[:1])
        log["nll"], log["regularizer"] = nll.detach(), terms.detach().sum()
        return nll + terms.sum()

    def _check_shape(self, rule: str, values: Any, shape: tuple[int, ...]) -> None:
        if not isinstance(values, Tensor) or values.shape != shape:
            found = tuple(values.shape) if isinstance(values, Tensor) else type(values).__name__
            unit = "sentence" if len(shape) == 1 else "target token"
            refuse(
                f"{type(self).__name__}.{rule} a tensor with one value for each {unit}, "
                f"here {tuple(shape)}, not {found}"
            )

    @classmethod
    def reduce_metrics(cls, logging_outputs: list[Log]) -> None:
        super().reduce_metrics(logging_outputs)
        if "regularizer" in logging_outputs[0]:
            term, sentences = (total(logging_outputs, k) for k in ("regularizer", "nsentences"))
            log_bits("regularizer", term, sentences)
