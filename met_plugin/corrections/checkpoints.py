"""Corrections of saving, choosing and resuming checkpoints."""

import argparse
import copy
import math
import os
import sys
from typing import Any

import numpy as np
import torch
from fairseq import checkpoint_utils
from fairseq.distributed import utils as distributed_utils
from fairseq.models.ema.ema import EMA
from fairseq.trainer import Trainer

from met_plugin.corrections.patching import Function, corrects, shows
from met_plugin.models.base import MetModel
from met_plugin.models.changed_settings import check_against, check_same_weights_learn
from met_plugin.tasks.met_translation import MetTranslationTask

# torch.load opens only what is declared safe. fairseq's older architectures keep their settings
# in a Namespace, and --eval-bleu keeps its counts in arrays.
_SAFE: list[Any] = [argparse.Namespace, np.ndarray, np.dtype]
_SAFE += [example.__reduce__()[0] for example in (np.zeros(0), np.int64())]
_SAFE += [type(np.dtype(kind)) for kind in (np.int64, np.float32, np.float64)]
torch.serialization.add_safe_globals(_SAFE)


@corrects(Trainer, "load_checkpoint", sign="broadcast_object")
def _let_each_rank_load(original: Function, trainer: Any, *args: Any, **kwargs: Any) -> Any:
    """Let each rank read the checkpoint, since torch.load refuses what rank 0 would send."""
    refused = not shows(distributed_utils._broadcast_object_slow, "weights_only")
    if refused and trainer.data_parallel_world_size > 1:
        trainer.cfg.checkpoint.load_checkpoint_on_all_dp_ranks = True
    return original(trainer, *args, **kwargs)


@corrects(Trainer, "load_checkpoint", sign='del state["model"]')
def _start_a_missing_average(original: Function, trainer: Any, *args: Any, **kwargs: Any) -> Any:
    """--store-ema starts from a checkpoint's weights if it has no average, after deleting them."""
    try:
        return original(trainer, *args, **kwargs)
    except KeyError as error:
        if not (trainer.cfg.ema.store_ema and error.args == ("model",)):
            raise
    trainer.cfg.ema.store_ema, trainer._ema = False, None
    extra_state = original(trainer, *args, **kwargs)
    trainer.cfg.ema.store_ema = True
    trainer._build_ema()
    return extra_state


@corrects(Trainer, "load_checkpoint", sign="model_cfg=self.cfg.model")
def _compare_the_settings(
    original: Function,
    trainer: Any,
    filename: str,
    reset_optimizer: bool = False,
    *args: Any,
    **kwargs: Any,
) -> Any:
    if isinstance(trainer.get_model(), MetModel) and os.path.isfile(filename):
        saved = checkpoint_utils.load_checkpoint_to_cpu(filename)["cfg"]["model"]
        check_against(saved, trainer.cfg.model)
        if not reset_optimizer:
            check_same_weights_learn(saved, trainer.cfg.model)
    return original(trainer, filename, reset_optimizer, *args, **kwargs)


@corrects(checkpoint_utils, "overwrite_args_by_name", sign="cfg[k] = overrides[k]")
def _compare_the_overrides(original: Function, cfg: Any, overrides: dict[str, Any]) -> None:
    saved = copy.deepcopy(cfg.get("model"))
    original(cfg, overrides)
    check_against(saved, cfg.get("model"))


@corrects(checkpoint_utils, "save_checkpoint", sign="a >= b")
def _break_ties_by_the_dev_loss(
    original: Function, cfg: Any, trainer: Any, batches: Any, score: float | None
) -> Any:
    """Break ties by the dev loss. fairseq takes the last, and small dev sets often tie."""
    kept, task = vars(checkpoint_utils.save_checkpoint), trainer.task
    if score is not None and isinstance(task, MetTranslationTask):
        sign = 1 if cfg.maximize_best_checkpoint_metric else -1
        best = sign * kept.get("best", score), -kept.get("best_dev_loss", math.inf)
        if (sign * score, -task.dev_loss) >= best:
            kept["best_dev_loss"] = task.dev_loss
        elif sign * score == best[0]:
            score = math.nextafter(score, -sign * math.inf)
    return original(cfg, trainer, batches, score)


def _patience() -> dict[str, Any]:
    """Return the counts of --patience, which fairseq keeps in a function's attributes."""
    train = sys.modules.get("fairseq_cli.train")  # Importing it would take over the logging.
    return vars(train.should_stop_early) if train else {}


@corrects(Trainer, "save_checkpoint", sign="extra_state")
def _save_the_progress(original: Function, trainer: Any, path: str, extra_state: Any) -> Any:
    loss = getattr(checkpoint_utils.save_checkpoint, "best_dev_loss", math.inf)
    progress = {"patience": dict(_patience()), "best_dev_loss": loss}
    return original(trainer, path, extra_state | progress)


@corrects(Trainer, "load_checkpoint", sign="extra_state")
def _load_the_progress(original: Function, trainer: Any, *args: Any, **kwargs: Any) -> Any:
    extra_state = original(trainer, *args, **kwargs)
    if extra_state and trainer.get_num_updates() and not kwargs.get("reset_meters"):
        _patience().update(extra_state.get("patience", {}))
        checkpoint_utils.save_checkpoint.best_dev_loss = extra_state.get("best_dev_loss", math.inf)
    return extra_state


@corrects(EMA, "step", sign="self.update_freq_counter += 1")
def _count_the_averages_updates(
    original: Function, average: Any, model: Any, updates: int | None = None
) -> None:
    """Restore the average's count of updates, which a checkpoint lacks, when a run resumes."""
    if updates is not None:
        average.update_freq_counter = (updates - 1) % max(average.config.ema_update_freq, 1)
    original(average, model, updates)
