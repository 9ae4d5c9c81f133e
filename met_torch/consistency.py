"""The two terms of consistency training (Yin et al., 2023), in nats."""

import math

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from met_torch.losses import LOG_ZERO

_WIDEST_HIDDEN_LAYER, _PROJECTED_WIDTH = 1024, 128
# 64 MiB in fp32. On a CPU, blocks under 32 MiB would fragment the heap, and not be reused.
_SIMILARITIES_AT_ONCE = 2**24


def jensen_shannon(first: Tensor, second: Tensor) -> Tensor:
    """Return the divergence (...) between two sets of log-probabilities (..., V)."""
    first, second = first.clamp(min=LOG_ZERO), second.clamp(min=LOG_ZERO)
    middle = torch.logaddexp(first, second) - math.log(2)
    return (first.exp() * (first - middle) + second.exp() * (second - middle)).sum(-1) / 2


def symmetric_kl(first: Tensor, second: Tensor) -> Tensor:
    """Return the mean (...) of the two KL divergences between log-probabilities (..., V)."""
    first, second = first.clamp(min=LOG_ZERO), second.clamp(min=LOG_ZERO)
    return ((first.exp() - second.exp()) * (first - second)).sum(-1) / 2


DIVERGENCES = {"js": jensen_shannon, "kl": symmetric_kl}


def projection(width: int) -> nn.Sequential:
    """Return the two layers through which hidden states go before they are contrasted."""
    hidden = min(width, _WIDEST_HIDDEN_LAYER)
    return nn.Sequential(nn.Linear(width, hidden), nn.ReLU(), nn.Linear(hidden, _PROJECTED_WIDTH))


def _log_sum_over_others(anchors: Tensor, states: Tensor, start: int) -> Tensor:
    similarities = anchors @ states.T
    similarities.diagonal(start).fill_(-math.inf)
    return similarities.logsumexp(1)


def contrastive(first: Tensor, second: Tensor, tokens: Tensor, temperature: float) -> Tensor:
    """Return the loss (N,) of the states (N, D) that predict the tokens (N,) in two passes.

    A state of the first pass should be nearer to the other states for its token, in both passes,
    than to the rest. The memory needed is linear in N.
    """
    states = nn.functional.normalize(torch.cat([first, second]), dim=1)
    own = states[: len(tokens)]
    anchors = own / temperature
    # The mean similarity to some states is the similarity to their mean.
    _, kind, counts = tokens.unique(return_inverse=True, return_counts=True)
    sums = states.new_zeros(len(counts), states.size(1)).index_add(0, kind.repeat(2), states)
    mean_of_others = (sums[kind] - own) / (2 * counts[kind, None] - 1)
    # The backward pass computes each chunk of similarities again, so that none is kept.
    rows = max(1, _SIMILARITIES_AT_ONCE // max(1, len(states)))
    log_sums = [
        checkpoint(_log_sum_over_others, chunk, states, at * rows, use_reentrant=False)
        for at, chunk in enumerate(anchors.split(rows))
    ]
    return torch.cat(log_sums) - (anchors * mean_of_others).sum(1)
