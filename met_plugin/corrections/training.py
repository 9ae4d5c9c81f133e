"""Corrections of batches, memory, half precision, several processes and Adam."""

import ctypes
import gc
import os
import platform
from typing import Any

import numpy as np
import torch
from fairseq import models
from fairseq.data import LanguagePairDataset, data_utils
from fairseq.dataclass.configs import CommonConfig
from fairseq.distributed import utils as distributed_utils
from fairseq.optim.adam import Adam, FairseqAdam
from fairseq.optim.amp_optimizer import AMPOptimizer
from fairseq.trainer import Trainer

from met_plugin.corrections.patching import Function, corrects
from met_plugin.fused_adam import FusedAdam, can_fuse, clip_gradients
from met_plugin.refusals import device_failure, refuse

# Rows and criterions


@corrects(data_utils, "batch_by_size", sign="b = b[:-1]")
def _keep_the_last_batch(original: Function, indices: Any, *args: Any, **kwargs: Any) -> Any:
    indices = np.fromiter(indices, dtype=np.int64)
    batches = list(original(indices, *args, **kwargs)) if len(indices) else []
    left_out = indices[sum(map(len, batches)) :]
    return [*batches, left_out] if len(left_out) else batches


@corrects(Trainer, "get_train_iterator", sign="ignore_invalid_inputs=True")
def _refuse_to_skip_long_rows(original: Function, trainer: Any, *args: Any, **kwargs: Any) -> Any:
    batches = original(trainer, *args, **kwargs)
    pairs = getattr(batches, "dataset", None)
    may_skip = trainer.cfg.dataset.skip_invalid_size_inputs_valid_test
    if may_skip or not isinstance(pairs, LanguagePairDataset):
        return batches
    if (skipped := len(pairs) - sum(map(len, batches.frozen_batches))) > 0:
        refuse(
            f"{skipped:,} training pairs are too long; raise --max-source-positions, "
            "--max-target-positions or --max-tokens, or let "
            "--skip-invalid-size-inputs-valid-test skip them"
        )
    return batches


@corrects(models, "build_model", sign="build_model(cfg, task)")
def _show_the_model_to_the_criterion(
    original: Function, cfg: Any, task: Any, *args: Any, **kwargs: Any
) -> Any:
    """Give a criterion the model, whose width it needs if it has weights of its own."""
    task.built_model = original(cfg, task, *args, **kwargs)
    return task.built_model


# Memory and half precision


@corrects(Trainer, "train_step", sign="attempting to recover from OOM")
def _never_skip_a_batch_for_memory(
    original: Function, trainer: Any, samples: Any, raise_oom: bool = False
) -> Any:
    try:
        return original(trainer, samples, raise_oom=True)
    except RuntimeError as error:
        if not raise_oom and (cause := device_failure(error)):
            refuse(cause)
        raise


@corrects(Trainer, "train_step", sign="torch.tensor(0.0).cuda()")
def _survive_an_overflow_on_a_cpu(
    original: Function, trainer: Any, *args: Any, **kwargs: Any
) -> Any:
    """--fp16 lowers its scale at an overflow and goes on, but reaches for a GPU on the way."""
    try:
        return original(trainer, *args, **kwargs)
    except (AssertionError, RuntimeError) as error:
        if trainer.cuda or not isinstance(error.__context__, OverflowError):
            raise
        trainer.zero_grad()


@corrects(AMPOptimizer, "step", sign="self.scaler.step(self.fp32_optimizer)")
def _unscale_once(_: Function, optimizer: Any) -> None:
    """Clipping has unscaled the inner optimizer; the scaler takes its wrapper for another."""
    optimizer.scaler.step(optimizer.optimizer)
    optimizer.scaler.update()


@corrects(AMPOptimizer, "__init__", sign='"growth_interval"] = cfg.common.amp_init_scale')
def _heed_the_amp_flags(
    original: Function, optimizer: Any, cfg: Any, *args: Any, **kwargs: Any
) -> None:
    original(optimizer, cfg, *args, **kwargs)
    common, state = cfg.common, optimizer.scaler.state_dict()
    if common.amp_init_scale != CommonConfig.amp_init_scale:
        state["scale"] = float(common.amp_init_scale)
    if common.amp_scale_window is not None:
        state["growth_interval"] = common.amp_scale_window
    optimizer.scaler.load_state_dict(state)


# Several processes


@corrects(distributed_utils, "infer_init_method", sign="slurm")
def _assume_a_task_a_node(original: Function, *args: Any, **kwargs: Any) -> Any:
    """Assume one task on each node, which sbatch starts in silence without --ntasks."""
    if "SLURM_NNODES" in os.environ:
        os.environ.setdefault("SLURM_NTASKS", os.environ["SLURM_NNODES"])
    return original(*args, **kwargs)


@corrects(distributed_utils, "distributed_main", sign="barrier(get_global_group())")
def _close_the_process_groups(original: Function, *args: Any, **kwargs: Any) -> None:
    """End the groups' threads. One that outlives Python can abort a run that has succeeded."""
    original(*args, **kwargs)
    if torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()
        del distributed_utils.get_global_group._global_group
        gc.collect()


# Speed


def keep_freed_memory() -> None:
    """Keep glibc from returning each batch's memory to the system, only to fault it in again."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(trim_threshold, 2**30)
        ctypes.CDLL(None).mallopt(mmap_threshold, 2**25)


@corrects(Trainer, "__init__", sign="")
def _keep_freed_memory_in_training(original: Function, *args: Any, **kwargs: Any) -> None:
    keep_freed_memory()
    original(*args, **kwargs)


@corrects(FairseqAdam, "__init__", sign="= Adam(params")
def _fuse_adam(original: Function, optimizer: Any, cfg: Any, *args: Any, **kwargs: Any) -> None:
    """Use torch's fused Adam. fairseq's own loop is half of a small update on a GPU."""
    original(optimizer, cfg, *args, **kwargs)
    wanted = type(optimizer.optimizer) is Adam and not getattr(cfg, "use_old_adam", False)
    if wanted and can_fuse(optimizer.params):
        optimizer.optimizer = FusedAdam(
            optimizer.optimizer.param_groups, **optimizer.optimizer_config
        )


def _fused_gradients(optimizer: Any) -> list[torch.Tensor]:
    found = [weight.grad.detach() for weight in optimizer.params if weight.grad is not None]
    dense = not any(gradient.is_sparse for gradient in found)
    return found if dense and isinstance(optimizer.optimizer, FusedAdam) else []


@corrects(FairseqAdam, "clip_grad_norm", sign="utils.clip_grad_norm_(")
def _fuse_the_norm(
    original: Function, optimizer: Any, max_norm: float, aggregate_norm_fn: Any = None
) -> Any:
    if gradients := _fused_gradients(optimizer):
        return clip_gradients(gradients, max_norm, aggregate_norm_fn)
    return original(optimizer, max_norm, aggregate_norm_fn)
