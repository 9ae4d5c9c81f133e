"""What the second-order criterions share: the inner step, and refusing what would spoil it."""

from dataclasses import dataclass
from typing import Any, Optional

from omegaconf import II
from torch import Tensor

from met_plugin.criterions.base import Log, Sample
from met_plugin.criterions.batch import Batch, Scorer, unwrapped
from met_plugin.criterions.met import MetConfig, MetCriterion
from met_plugin.refusals import refuse
from met_plugin.settings import option
from met_torch.inner_step import after_sgd_step, twice_differentiable


@dataclass
class MetaConfig(MetConfig):
    # fairseq cannot make a flag from `float | None`.
    meta_lr: Optional[float] = option(  # noqa: UP045
        None, "size of the inner step; by default the current learning rate"
    )
    fp16: bool = II("common.fp16")
    bf16: bool = II("common.bf16")
    amp: bool = II("common.amp")
    ddp_backend: str = II("distributed_training.ddp_backend")


class MetaCriterion(MetCriterion):
    def __init__(self, cfg: MetaConfig, task: Any) -> None:
        super().__init__(cfg, task)
        if cfg.fp16 or cfg.bf16:
            refuse("this criterion needs fp32: half precision rounds the inner step away")
        if cfg.amp:
            refuse("this criterion cannot use --amp, which leaves the inner gradient unscaled")
        if str(cfg.ddp_backend) == "fully_sharded":
            refuse("this criterion needs whole weights on each rank, which fully_sharded splits")
        if cfg.meta_lr is not None and not cfg.meta_lr > 0:
            refuse(f"--meta-lr must be above 0, not {cfg.meta_lr}")
        self._step_size = cfg.meta_lr

    def forward(self, model: Any, sample: Sample, reduce: bool = True) -> tuple[Tensor, int, Log]:
        if not model.training:
            return super().forward(model, sample, reduce)
        if self._step_size is None and "lr" not in sample:
            refuse("give --meta-lr, or use --task met_translation to follow the learning rate")
        with twice_differentiable():
            return super().forward(model, sample, reduce)

    def _after_inner_step(self, model: Any, sample: Sample, batch: Batch, nll: Tensor) -> Scorer:
        """Return the model after one SGD step on the batch's mean sentence NLL."""
        step_size, inner = self._step_size or sample["lr"], unwrapped(model)
        return Scorer(inner, after_sgd_step(inner, nll / len(batch.target), step_size))
