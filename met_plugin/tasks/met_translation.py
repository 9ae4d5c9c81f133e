"""`--task met_translation`: any parallel data, with random batches and exact match."""

import logging
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from fairseq import metrics
from fairseq.data import Dictionary
from fairseq.tasks import register_task
from fairseq.tasks.translation import TranslationConfig, TranslationTask
from omegaconf import II
from torch import Tensor

from data_prep.folder import PreparedFolder
from data_prep.matching import FAIRSEQ_LENGTH_CAP, percent
from met_plugin.allocator import keep_freed_memory
from met_plugin.refusals import refuse, refuse_unconnected_ranks, refusing_bad_input
from met_plugin.settings import option
from met_plugin.tasks.shuffled_pairs import ShuffledPairs

logger = logging.getLogger(__name__)

Sample = dict[str, Any]


@dataclass
class MetTranslationConfig(TranslationConfig):
    max_output_length: int = option(
        1023, "where decoding stops, unless --max-len-a or --max-len-b is changed"
    )
    seed: int = II("common.seed")
    best_checkpoint_metric: str = II("checkpoint.best_checkpoint_metric")
    maximize_best_checkpoint_metric: bool = II("checkpoint.maximize_best_checkpoint_metric")


def greedy_matches(log_probs: Tensor, target: Tensor, dictionary: Dictionary) -> Tensor:
    """Which rows (B,) greedy decoding gets right, from teacher-forced log_probs (B, T, V).

    It does exactly when the likeliest token is right at every position. Changes `log_probs`.
    """
    padding = target == dictionary.pad()
    # fairseq's search never emits padding, nor an empty sentence.
    log_probs[:, :, dictionary.pad()] = -math.inf
    log_probs[:, :, dictionary.eos()].masked_fill_((~padding).cumsum(1) == 1, -math.inf)
    right = (log_probs.max(2).indices == target) & (target != dictionary.unk())
    return (right | padding).all(1)


def _verify(data: str, prefix: str) -> None:
    with refusing_bad_input():
        if folder := PreparedFolder.if_ours(Path(data)):
            folder.verify(prefix)


@register_task("met_translation", dataclass=MetTranslationConfig)
class MetTranslationTask(TranslationTask):
    cfg: MetTranslationConfig
    has_made_batches = False  # In this process; tells the scorer that no row was dropped.
    _epoch = 1

    @classmethod
    def setup_task(cls, cfg: MetTranslationConfig, **kwargs: Any) -> "MetTranslationTask":
        if not cfg.data or not Path(cfg.data).is_dir():
            refuse(f"{cfg.data} is not a folder; make one with `met prepare`")
        if cfg.best_checkpoint_metric == "exact_match" and not cfg.maximize_best_checkpoint_metric:
            refuse(
                "add --maximize-best-checkpoint-metric, or the worst exact_match is kept as best"
            )
        _verify(cfg.data, "dict.")
        if not any(Path(cfg.data).glob("dict.*.txt")):
            refuse(f"{cfg.data} has no dictionaries; make the folder with `met prepare`")
        with refusing_bad_input():
            return super().setup_task(cfg, **kwargs)

    def load_dataset(
        self, split: str, epoch: int = 1, combine: bool = False, **kwargs: Any
    ) -> None:
        _verify(self.cfg.data, f"{split}.")
        with refusing_bad_input():
            super().load_dataset(split, epoch, combine, **kwargs)
        pairs = self.datasets[split]
        if pairs.tgt is not None and len(pairs.src) != len(pairs.tgt):
            refuse(f"{split} has {len(pairs.src):,} sources but {len(pairs.tgt):,} targets")
        if split == self.cfg.train_subset:
            self.datasets[split] = ShuffledPairs(pairs, self.cfg.seed)

    def filter_indices_by_size(
        self,
        indices: Any,
        dataset: Any,
        max_positions: Any = None,
        ignore_invalid_inputs: bool = False,
    ) -> Any:
        """Refuse rows that fairseq would skip in training with only a warning."""
        _, too_long = dataset.filter_indices_by_size(indices, max_positions)
        if len(too_long) and isinstance(dataset, ShuffledPairs):
            refuse(
                f"{len(too_long):,} training rows are longer than {max_positions}; raise "
                "--max-source-positions, --max-target-positions or --max-tokens"
            )
        return super().filter_indices_by_size(
            indices, dataset, max_positions, ignore_invalid_inputs
        )

    def get_batch_iterator(self, *args: Any, **kwargs: Any) -> Any:
        MetTranslationTask.has_made_batches = True
        # fairseq-fixed silently drops a last batch whose size is no multiple of this number,
        # in validation and generation too.
        return super().get_batch_iterator(*args, **kwargs | {"required_batch_size_multiple": 1})

    def begin_epoch(self, epoch: int, model: Any) -> None:
        refuse_unconnected_ranks()
        self._epoch = epoch
        if not next(model.parameters()).is_cuda:
            keep_freed_memory()

    def train_step(
        self, sample: Sample, model: Any, criterion: Any, optimizer: Any, *args: Any, **kwargs: Any
    ) -> Any:
        # Our criterions draw negatives by the epoch, and take their inner step at this rate.
        sample = {**sample, "epoch": self._epoch, "lr": optimizer.get_lr()}
        return super().train_step(sample, model, criterion, optimizer, *args, **kwargs)

    def valid_step(self, sample: Sample, model: Any, criterion: Any) -> Any:
        # Whatever the criterion, its forward pass also serves for the exact match.
        outputs: list[Any] = []
        with model.register_forward_hook(lambda _model, _inputs, output: outputs.append(output)):
            loss, sample_size, logged = super().valid_step(sample, model, criterion)
        with torch.no_grad():
            output = outputs[0] if outputs else model(**sample["net_input"])
            log_probs = model.get_normalized_probs(output, log_probs=True)
            matches = greedy_matches(log_probs, sample["target"], self.target_dictionary)
        return loss, sample_size, {**logged, "matches": matches.sum(), "scored": len(matches)}

    def reduce_metrics(self, logging_outputs: list[dict[str, Any]], criterion: Any) -> None:
        super().reduce_metrics(logging_outputs, criterion)
        if scored := int(sum(log.get("scored", 0) for log in logging_outputs)):
            matches = int(sum(log.get("matches", 0) for log in logging_outputs))
            metrics.log_scalar("exact_match", percent(matches, scored), scored, round=3)

    def build_generator(self, models: list[Any], args: Any, **kwargs: Any) -> Any:
        generator = super().build_generator(models, args, **kwargs)
        caps = getattr(generator, "max_len_a", None), getattr(generator, "max_len_b", None)
        if caps == (0, FAIRSEQ_LENGTH_CAP):
            generator.max_len_b = self.cfg.max_output_length
        return generator

    def inference_step(
        self, generator: Any, models: list[Any], sample: Sample, *args: Any, **kwargs: Any
    ) -> Any:
        hypotheses = super().inference_step(generator, models, sample, *args, **kwargs)
        if hasattr(generator, "max_len_b"):
            source_length = sample["net_input"]["src_tokens"].size(1)
            cap = int(generator.max_len_a * source_length + generator.max_len_b)
            cap = min(cap, generator.max_len - 1)
            if cut := sum(len(beam[0]["tokens"]) > cap for beam in hypotheses):
                logger.warning(f"{cut} outputs were cut at {cap} tokens; --max-len-b sets the cap")
        return hypotheses
