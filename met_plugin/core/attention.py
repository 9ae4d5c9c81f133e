"""Attention: plain dot product, and multi-head with Shaw et al.'s (2018) relative positions."""

import math

import torch
from torch import Tensor, nn

from met_plugin.core.interface import Layer
from met_plugin.core.randomness import dropout


def blocking_bias(allowed: Tensor, like: Tensor) -> Tensor:
    """0 where `allowed` and -inf elsewhere, to add to attention scores."""
    return like.new_zeros(allowed.shape).masked_fill_(~allowed, -math.inf)


def dot_attention(queries: Tensor, keys: Tensor, bias: Tensor) -> Tensor:
    """Weights (B, T, S) from queries (B, T, D), keys (B, S, D) and a bias (B, 1, S)."""
    return torch.baddbmm(bias, queries, keys.transpose(1, 2)).softmax(-1)


class HeadAttention(Layer):
    """Attention within each head, between the projections.

    With `clip`, e_ij = q_i . (k_j + r_ij) and z_i = sum_j a_ij (v_j + r_ij), where r_ij is one
    table's row for j - i, clipped. The last query stands at the last key's position.
    """

    def __init__(self, head_dim: int, rate: float, clip: int = 0) -> None:
        super().__init__(rate)
        self.clip = clip
        self.positions = nn.Parameter(torch.randn(2 * clip + 1, head_dim)) if clip else None

    def forward(
        self, queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor | None, rows: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Outputs (B, H, T, d) and weights (B, H, T, S).

        Queries are (B, H, T, d), keys and values (B, H, S, d); `bias` broadcasts to the weights.
        """
        scores = queries @ keys.transpose(2, 3)
        if self.positions is not None:
            place = torch.arange(keys.size(2), device=keys.device)
            offset = place - place[-queries.size(2) :, None]
            index = (offset.clamp(-self.clip, self.clip) + self.clip).expand_as(scores)
            scores = scores + (queries @ self.positions.T).gather(3, index)
        scale = queries.size(3) ** -0.5
        scores = scores * scale if bias is None else torch.add(bias, scores, alpha=scale)
        weights = dropout(scores.softmax(3), self.rate, rows)
        outputs = weights @ values
        if self.positions is not None:
            by_offset = weights.new_zeros(*weights.shape[:3], len(self.positions))
            outputs = outputs + by_offset.scatter_add_(3, index, weights) @ self.positions
        return outputs, weights
