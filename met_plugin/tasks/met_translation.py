"""`--task met_translation`: any parallel data, with random batches and exact match."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from fairseq import metrics, utils
from fairseq.tasks import register_task
from fairseq.tasks.translation import TranslationConfig, TranslationTask
from omegaconf import II

from data_prep.base.matching import percent
from data_prep.metrics import CONSISTENCY, EXACT_MATCH
from data_prep.preparation.folder import SOURCE, PreparedFolder, text_name
from met_plugin.refusals import refuse, refuse_unconnected_ranks, refusing_bad_input
from met_plugin.settings import option
from met_plugin.tasks.other_scores import OwnMetric, consistency
from met_plugin.tasks.shuffled_pairs import ShuffledPairs
from met_plugin.tasks.validation import NamedPairs, SubsetText, folder_of, greedy_tokens, mistakes

Sample = dict[str, Any]
_SUM = "sum of "


@dataclass
class MetTranslationConfig(TranslationConfig):
    max_output_length: int = option(
        1023, "where decoding stops, unless --max-len-a or --max-len-b is changed"
    )
    met_decoder: str = option("", "a rule that forbids tokens in decoding: balanced, or a plugin's")
    length_pool: int = option(
        0, "sort each group of this many shuffled pairs by target length, for less padding"
    )
    seed: int = II("common.seed")
    best_checkpoint_metric: str = II("checkpoint.best_checkpoint_metric")
    maximize_best_checkpoint_metric: bool = II("checkpoint.maximize_best_checkpoint_metric")


def scores_of(data: Path) -> list[str]:
    """Return the scores that our tasks can log on this folder. Of each, more is better."""
    with refusing_bad_input():
        folder = PreparedFolder.if_ours(data)
    return list(dict.fromkeys([EXACT_MATCH, folder.metric if folder else EXACT_MATCH, CONSISTENCY]))


def _verify(data: str, prefix: str) -> None:
    with refusing_bad_input():
        for shard in utils.split_paths(data):
            if folder := PreparedFolder.if_ours(Path(shard)):
                folder.verify(prefix)


@register_task("met_translation", dataclass=MetTranslationConfig)
class MetTranslationTask(TranslationTask):
    cfg: MetTranslationConfig
    _epoch = 1
    # The first dev set's logged loss at the last validation, and the update of that validation.
    dev_loss, _validated_at = math.inf, -1

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._texts: dict[str, SubsetText | None] = {}
        self._own_metrics: dict[str, OwnMetric] = {}

    @classmethod
    def setup_task(cls, cfg: MetTranslationConfig, **kwargs: Any) -> "MetTranslationTask":
        first = Path(utils.split_paths(str(cfg.data))[0])
        if not first.is_dir():
            refuse(f"{first} is not a folder; make one with `met prepare`")
        metric = cfg.best_checkpoint_metric
        if metric in scores_of(first) and not cfg.maximize_best_checkpoint_metric:
            refuse(f"add --maximize-best-checkpoint-metric, or the worst {metric} is kept as best")
        if cfg.length_pool < 0:
            refuse(f"--length-pool must be 0 or more, not {cfg.length_pool}")
        _verify(cfg.data, "dict.")
        if not any(first.glob("dict.*.txt")):
            refuse(f"{first} has no dictionaries; make the folder with `met prepare`")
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
            self.datasets[split] = ShuffledPairs(pairs, self.cfg.seed, self.cfg.length_pool)
        else:
            self.datasets[split] = NamedPairs(pairs, split)

    def get_batch_iterator(self, *args: Any, **kwargs: Any) -> Any:
        # fairseq would round --batch-size down to a multiple of 8.
        return super().get_batch_iterator(*args, **kwargs | {"required_batch_size_multiple": 1})

    def begin_epoch(self, epoch: int, model: Any) -> None:
        refuse_unconnected_ranks()
        self._epoch = epoch
        if self.cfg.best_checkpoint_metric == CONSISTENCY and epoch == 1:
            # A model without dropout is refused now, and not after its first stretch of training.
            pairs, device = self.dataset(self.cfg.train_subset), next(model.parameters()).device
            sample = utils.apply_to_sample(lambda x: x.to(device), pairs.collater([pairs[0]]))
            with torch.no_grad():
                consistency(model, sample, self.target_dictionary.pad())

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
            # R-Drop runs the batch twice over.
            target = sample["target"]
            tokens = greedy_tokens(log_probs[: len(target)], target, self.target_dictionary)
            wrong = mistakes(tokens, target, self.target_dictionary)
            matches = (~wrong.any(1)).sum()
            if "subset" in sample and (text := self._text_of(sample["subset"])):
                matches += text.count_right(model, sample, tokens, wrong)
            logged = {**logged, "matches": matches, "scored": len(target)}
            if "subset" in sample:
                logged |= self._other_scores(model, sample)
        return loss, sample_size, logged

    def post_validate(self, model: Any, stats: dict[str, Any], meters: Any) -> None:
        if stats["num_updates"] != self._validated_at:
            self.dev_loss, self._validated_at = float(stats.get("loss", 0)), stats["num_updates"]

    def _other_scores(self, model: Any, sample: Sample) -> dict[str, float]:
        scores, folder, subset = {}, folder_of(self), sample["subset"]
        if self.cfg.best_checkpoint_metric == CONSISTENCY:
            scores[_SUM + CONSISTENCY] = consistency(model, sample, self.target_dictionary.pad())
        if folder and folder.metric != EXACT_MATCH and self.cfg.source_lang == SOURCE:
            with refusing_bad_input():
                if subset not in self._own_metrics:
                    self._own_metrics[subset] = OwnMetric(self, folder, subset)
                scores[_SUM + folder.metric] = self._own_metrics[subset](model, sample)
        return scores

    def _text_of(self, subset: str) -> SubsetText | None:
        if subset not in self._texts:
            with refusing_bad_input():
                folder = folder_of(self)
                has_text = folder and folder.has(text_name(subset, self.cfg.target_lang))
                self._texts[subset] = (
                    SubsetText(self, folder, subset) if folder and has_text else None
                )
        return self._texts[subset]

    def reduce_metrics(self, logging_outputs: list[dict[str, Any]], criterion: Any) -> None:
        super().reduce_metrics(logging_outputs, criterion)
        if scored := int(sum(log.get("scored", 0) for log in logging_outputs)):
            matches = int(sum(log.get("matches", 0) for log in logging_outputs))
            metrics.log_scalar("exact_match", percent(matches, scored), scored, round=3)
            for key in (key for key in logging_outputs[0] if key.startswith(_SUM)):
                mean = percent(float(sum(log[key] for log in logging_outputs)), scored)
                metrics.log_scalar(key.removeprefix(_SUM), mean, scored, round=4)
