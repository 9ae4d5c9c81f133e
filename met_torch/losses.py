"""The losses of Jiang et al. (section 3.1 and Appendix C.2) and of Yin et al., in nats."""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

# Stands for log 0, so that losses and their derivatives stay finite at p = 0 and p = 1.
LOG_ZERO = -1e4
# Below this log p, a sentence's unlikelihood is 0. Its gradient would be far below rounding, and
# would fill the backward pass with subnormal numbers, on which many CPUs are very slow.
_HOPELESS = math.log(1e-18)


class TokenScores(NamedTuple):
    """Each (B, T): log p(y_t), log(1 - p(y_t)), and which tokens are real. Padding holds 0."""

    log_p: Tensor
    log_not_p: Tensor
    real: Tensor


def log_probabilities(logits: Tensor) -> Tensor:
    """Return the log-softmax over the last dimension, in float32 or better."""
    return logits.log_softmax(-1, dtype=torch.promote_types(logits.dtype, torch.float32))


def sentence_nll(log_probs: Tensor, target: Tensor, real: Tensor) -> Tensor:
    """Return -log p(y | x) (B,), from log_probs (B, T, V), and target and real (B, T)."""
    log_p = log_probs.gather(2, target[:, :, None]).squeeze(2)
    return -log_p.masked_fill(~real, 0).sum(1)


def token_scores(log_probs: Tensor, target: Tensor, real: Tensor) -> TokenScores:
    """Return the targets' scores, from the arguments of `sentence_nll`."""
    index = target.unsqueeze(-1)
    log_p = log_probs.gather(-1, index).squeeze(-1).clamp(min=LOG_ZERO)
    # Summing the other tokens' probabilities stays exact where 1 - p would round to 0.
    log_not_p = log_probs.scatter(-1, index, LOG_ZERO).logsumexp(-1)
    return TokenScores(log_p.masked_fill(~real, 0), log_not_p.masked_fill(~real, 0), real)


def sentence_unlikelihood(scores: TokenScores) -> Tensor:
    """Return -log(1 - p(y | x~)): (B,).

    Near p = 1 it uses 1 - p = sum_t p(y_<t) (1 - p(y_t)), the chance of a first miss at some
    t. That needs no clamp, so the gradient stays whole where the violation is worst.
    """
    log_p = scores.log_p.sum(1)
    log_prefix = torch.nn.functional.pad(scores.log_p[:, :-1].cumsum(1), (1, 0))
    first_miss = (log_prefix + scores.log_not_p).masked_fill(~scores.real, 2 * LOG_ZERO)
    is_likely = log_p > math.log(0.5)
    log_p = torch.nn.functional.threshold(log_p, _HOPELESS, LOG_ZERO)
    when_unlikely = torch.log1p(-log_p.masked_fill(is_likely, LOG_ZERO).exp())
    return -torch.where(is_likely, first_miss.logsumexp(1), when_unlikely)


def sum_word_unlikelihood(scores: TokenScores) -> Tensor:
    """Return sum_t -log(1 - p(y_t)): (B,)."""
    return -scores.log_not_p.sum(1)


def avg_word_unlikelihood(scores: TokenScores) -> Tensor:
    """Return mean_t -log(1 - p(y_t)): (B,)."""
    return sum_word_unlikelihood(scores) / scores.real.sum(1).clamp(min=1)


def min_word_unlikelihood(scores: TokenScores) -> Tensor:
    """Return -log(1 - p(y_t)) at the least likely t: (B,)."""
    # Ranking by the odds tells tokens apart at both ends, where p or 1 - p rounds to 1.
    odds = (scores.log_p - scores.log_not_p).masked_fill(~scores.real, math.inf)
    return -scores.log_not_p.gather(1, odds.argmin(1, keepdim=True)).squeeze(1)


UNLIKELIHOODS: dict[str, Callable[[TokenScores], Tensor]] = {
    "sentence": sentence_unlikelihood,
    "avg-word": avg_word_unlikelihood,
    "sum-word": sum_word_unlikelihood,
    "min-word": min_word_unlikelihood,
}


def unlikelihood(
    logits: Tensor, labels: Tensor, ignore_index: int = -100, *, kind: str = "sentence"
) -> Tensor:
    """Return MET's loss, -log(1 - p(labels)), for each sentence: (B,).

    `logits[:, t]` predicts `labels[:, t]`, and their shapes are (B, T, V) and (B, T). Labels that
    equal `ignore_index` are left out, and a row without any other has a loss of 0. The loss is
    computed in float32, or in float64 if the logits are. `kind` is a key of `UNLIKELIHOODS`.
    """
    if logits.dim() != 3 or labels.shape != logits.shape[:2]:
        shapes = f"{tuple(logits.shape)} and {tuple(labels.shape)}"
        raise ValueError(f"logits must be (B, T, V) and labels (B, T), not {shapes}")
    if kind not in UNLIKELIHOODS:
        raise ValueError(f"unknown kind {kind!r}; choose from {', '.join(UNLIKELIHOODS)}")
    real = labels != ignore_index
    scores = token_scores(log_probabilities(logits), labels.masked_fill(~real, 0), real)
    return UNLIKELIHOODS[kind](scores).masked_fill(~real.any(1), 0)
