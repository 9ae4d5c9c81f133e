"""`--criterion consistency` (Yin et al., 2023): two passes with different dropout must agree."""

from dataclasses import dataclass
from typing import Any

import torch
from fairseq.criterions import register_criterion
from fairseq.dataclass import FairseqDataclass
from torch import Tensor, nn

from data_prep.base.errors import choose
from met_plugin.criterions.base import Log, Sample, SentenceCriterion, log_bits, total
from met_plugin.criterions.batch import Batch, Scorer, unwrapped
from met_plugin.refusals import refuse, refusing_bad_input
from met_plugin.settings import option
from met_torch.losses import DIVERGENCES, contrastive, sentence_nll
from met_torch.ops.packing import padded

# An output layer may have a symbol for copying, or lack those for padding and unknown words.
_MOST_EXTRA_SYMBOLS = 2


@dataclass
class ConsistencyConfig(FairseqDataclass):
    consistency_weight: float = option(1.0, "weight of the divergence between the two outputs")
    consistency_divergence: str = option(
        "js", "either js, for Jensen-Shannon as in the paper, or kl, as in its released code"
    )
    contrastive_weight: float = option(0.01, "weight of the contrastive loss on hidden states")
    contrastive_temperature: float = option(0.07, "temperature of the contrastive loss")


def twice(batch: Batch) -> Batch:
    """Each sentence, and then its copy. The order by length stays, which stock LSTMs need."""
    return Batch(*(part.repeat_interleave(2, 0) for part in batch))


def check_passes_differ(log_probs: Tensor) -> None:
    if torch.allclose(log_probs[0::2], log_probs[1::2], rtol=0, atol=1e-5):
        refuse("consistency compares two passes with dropout, and this model has no dropout")


@register_criterion("consistency", dataclass=ConsistencyConfig)
class ConsistencyCriterion(SentenceCriterion):
    def __init__(self, cfg: ConsistencyConfig, task: Any) -> None:
        super().__init__(task)
        weights = cfg.consistency_weight, cfg.contrastive_weight
        if getattr(task.cfg, "left_pad_target", False):
            refuse("this criterion cannot take --left-pad-target")
        if not (min(weights) >= 0 and cfg.contrastive_temperature > 0):
            refuse("the weights must be 0 or more, and --contrastive-temperature above 0")
        with refusing_bad_input():
            name = cfg.consistency_divergence
            self._divergence = choose("--consistency-divergence", name, DIVERGENCES)
        self._cfg, self._has_checked = cfg, False

    def _training_loss(self, model: Any, sample: Sample, batch: Batch, log: Log) -> Tensor:
        cfg, both, real = self._cfg, twice(batch), batch.real
        log_probs, states = self._log_probs_and_states(model, both)
        if not self._has_checked:
            check_passes_differ(log_probs[:, 0])
            self._has_checked = True
        nll = sentence_nll(log_probs, both.target, both.real).sum() / 2
        divergence = self._divergence(log_probs[0::2][real], log_probs[1::2][real]).sum()
        contrast = contrastive(
            states[0::2][real], states[1::2][real], batch.target[real], cfg.contrastive_temperature
        ).sum()
        log |= {"nll": nll.detach(), "divergence": divergence.detach()}
        log["contrast"] = contrast.detach()
        return nll + cfg.consistency_weight * divergence + cfg.contrastive_weight * contrast

    def _log_probs_and_states(self, model: Any, batch: Batch) -> tuple[Tensor, Tensor]:
        """(B, T, V), and (B, T, D) as the output layer reads them."""
        size, read = len(self.task.target_dictionary), list[Tensor]()
        layers = [
            layer
            for layer in unwrapped(model).decoder.modules()
            if isinstance(layer, nn.Linear)
            and abs(layer.out_features - size) <= _MOST_EXTRA_SYMBOLS
        ]
        if not layers:
            # The output is tied to the embeddings, so the centred logits are the states' image.
            log_probs = Scorer(model, model).log_probs(batch)
            return log_probs, log_probs - log_probs.mean(2, keepdim=True)
        with layers[-1].register_forward_pre_hook(lambda _, inputs: read.append(inputs[0])):
            log_probs = Scorer(model, model).log_probs(batch)
        states = read[-1].to(log_probs.dtype)
        # On a CPU, our models leave the padding out.
        return log_probs, padded(states, batch.real) if states.dim() == 2 else states

    @classmethod
    def reduce_metrics(cls, logging_outputs: list[Log]) -> None:
        super().reduce_metrics(logging_outputs)
        if "divergence" in logging_outputs[0]:
            for name in ("divergence", "contrast"):
                log_bits(name, total(logging_outputs, name), total(logging_outputs, "nsentences"))
