"""`--criterion consistency` (Yin et al., 2023): two passes with different dropout must agree."""

from dataclasses import dataclass
from functools import cached_property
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
from met_torch.consistency import DIVERGENCES, contrastive, projection
from met_torch.losses import sentence_nll
from met_torch.ops.packing import padded

# An output layer may have a symbol for copying, or lack those for padding and unknown words.
_MOST_EXTRA_SYMBOLS = 2


@dataclass
class ConsistencyConfig(FairseqDataclass):
    consistency_weight: float = option(1.0, "weight of the divergence between the two outputs")
    consistency_divergence: str = option(
        "kl", "either kl, as in the paper's code, or js, for Jensen-Shannon as in its text"
    )
    contrastive_weight: float = option(0.1, "weight of the contrastive loss on hidden states")
    contrastive_skip: int = option(2, "how many of the commonest tokens that loss leaves out")
    contrastive_temperature: float = option(0.07, "temperature of the contrastive loss")


def twice(batch: Batch) -> Batch:
    """Return each sentence followed by its copy, since stock LSTMs need the order by length."""
    return Batch(*(part.repeat_interleave(2, 0) for part in batch))


def check_passes_differ(log_probs: Tensor) -> None:
    if torch.allclose(log_probs[0::2], log_probs[1::2], rtol=0, atol=1e-5):
        refuse("consistency compares two passes with dropout, and this model has no dropout")


def _output_layer(model: Any, vocabulary: int) -> nn.Linear | None:
    """Return the layer that gives the logits, or None if the embeddings do."""
    for layer in reversed(list(unwrapped(model).decoder.modules())):
        is_linear = isinstance(layer, nn.Linear)
        if is_linear and abs(layer.out_features - vocabulary) <= _MOST_EXTRA_SYMBOLS:
            return layer
    return None


@register_criterion("consistency", dataclass=ConsistencyConfig)
class ConsistencyCriterion(SentenceCriterion):
    def __init__(self, cfg: ConsistencyConfig, task: Any) -> None:
        super().__init__(task)
        if getattr(task.cfg, "left_pad_target", False):
            refuse("this criterion cannot take --left-pad-target")
        if not min(cfg.consistency_weight, cfg.contrastive_weight, cfg.contrastive_skip) >= 0:
            refuse("the weights and --contrastive-skip must be 0 or more")
        if not cfg.contrastive_temperature > 0:
            refuse("--contrastive-temperature must be above 0")
        with refusing_bad_input():
            name = cfg.consistency_divergence
            self._divergence = choose("--consistency-divergence", name, DIVERGENCES)
        self._cfg = cfg
        self._has_checked = False
        layer = _output_layer(task.built_model, len(task.target_dictionary))
        self.projection = projection(layer.in_features if layer else len(task.target_dictionary))

    def load_state_dict(self, state_dict: Any, *args: Any, **kwargs: Any) -> Any:
        """Keep the fresh projection when training goes on from another criterion's checkpoint."""
        return super().load_state_dict(state_dict or self.state_dict(), *args, **kwargs)

    @cached_property
    def _skipped_tokens(self) -> Tensor:
        """Return the special and the commonest tokens. Subwords are counted once data is read."""
        words = self.task.target_dictionary
        special = [words.bos(), words.pad(), words.eos(), words.unk()]
        others = [token for token in range(len(words)) if token not in special]
        others.sort(key=lambda token: -words.count[token])
        return torch.tensor(special + others[: self._cfg.contrastive_skip])

    def _training_loss(self, model: Any, sample: Sample, batch: Batch, log: Log) -> Tensor:
        both = twice(batch)
        log_probs, states = self._log_probs_and_states(model, both)
        if not self._has_checked:
            check_passes_differ(log_probs[:, 0])
            self._has_checked = True
        nll = sentence_nll(log_probs, both.target, both.real).sum() / 2
        first, second = log_probs[0::2][batch.real], log_probs[1::2][batch.real]
        divergence = self._divergence(first, second).sum()
        # As in the authors' code, the skipped tokens count with the mean of the others.
        contrast = self._mean_contrast(states, batch.target) * len(first)
        log |= {"nll": nll.detach(), "divergence": divergence.detach()}
        log["contrast"] = contrast.detach()
        cfg = self._cfg
        return nll + cfg.consistency_weight * divergence + cfg.contrastive_weight * contrast

    def _mean_contrast(self, states: Tensor, target: Tensor) -> Tensor:
        kept = ~torch.isin(target, self._skipped_tokens.to(target.device))
        passes = torch.stack([states[0::2][kept], states[1::2][kept]])
        projected = self.projection(passes.to(next(self.parameters()).dtype))
        first, second = projected.to(states.dtype)
        losses = contrastive(first, second, target[kept], self._cfg.contrastive_temperature)
        return losses.sum() / max(1, len(losses))

    def _log_probs_and_states(self, model: Any, batch: Batch) -> tuple[Tensor, Tensor]:
        """Return log-probabilities (B, T, V), and the states (B, T, D) that they come from."""
        layer = _output_layer(model, len(self.task.target_dictionary))
        if not layer:
            # The centred logits are a linear image of the states.
            log_probs = Scorer(model, model).log_probs(batch)
            return log_probs, log_probs - log_probs.mean(2, keepdim=True)
        read: list[Tensor] = []
        with layer.register_forward_pre_hook(lambda _, inputs: read.append(inputs[0])):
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
