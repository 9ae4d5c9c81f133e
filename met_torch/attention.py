"""Attention: plain dot product, and multi-head with Shaw et al.'s (2018) relative positions."""

import torch
from torch import Tensor, nn


def blocking_bias(allowed: Tensor, like: Tensor) -> Tensor:
    """0 where `allowed` and -inf elsewhere, to add to attention scores."""
    return like.new_zeros(allowed.shape).masked_fill_(~allowed, float("-inf"))


def causal_bias(queries: int, keys: int, like: Tensor) -> Tensor:
    """(queries, keys): hides the future, where the last query stands at the last key."""
    return like.new_full((queries, keys), float("-inf")).triu_(keys - queries + 1)


def dot_attention(queries: Tensor, keys: Tensor, bias: Tensor) -> Tensor:
    """Weights (B, T, S) from queries (B, T, D), keys (B, S, D) and a bias (B, 1, S)."""
    return torch.baddbmm(bias, queries, keys.transpose(1, 2)).softmax(-1)


class HeadAttention(nn.Module):
    """Attention within each head, between the projections.

    Queries are (B, H, T, d), keys and values (B, H, S, d), and weights (B, H, T, S).
    With `clip`, r_ij is the row of `positions` for the distance j - i, clipped; else it is 0.
    """

    def __init__(self, head_dim: int, rate: float, clip: int = 0) -> None:
        super().__init__()
        self.clip = clip
        self.dropout = nn.Dropout(rate)
        self.positions = nn.Parameter(torch.randn(2 * clip + 1, head_dim)) if clip else None

    def position_rows(self, queries: Tensor, keys: Tensor) -> Tensor | None:
        """Which row of `positions` is r_ij: (T, S). The last query stands at the last key."""
        if self.positions is None:
            return None
        place = torch.arange(keys.size(2), device=keys.device)
        return (place - place[-queries.size(2) :, None]).clamp(-self.clip, self.clip) + self.clip

    def weights(self, queries: Tensor, keys: Tensor, bias: Tensor, rows: Tensor | None) -> Tensor:
        """a_ij = softmax_j(q_i . (k_j + r_ij) / sqrt(d) + bias_ij)."""
        scores = queries @ keys.transpose(2, 3)
        if self.positions is not None and rows is not None:
            scores = scores + (queries @ self.positions.T).gather(3, rows.expand_as(scores))
        return torch.add(bias, scores, alpha=queries.size(3) ** -0.5).softmax(3)

    def average(self, weights: Tensor, values: Tensor, rows: Tensor | None) -> Tensor:
        """z_i = sum_j a_ij (v_j + r_ij): (B, H, T, d)."""
        outputs = weights @ values
        if self.positions is not None and rows is not None:
            by_row = weights.new_zeros(list(weights.shape[:3]) + [len(self.positions)])  # noqa: RUF005
            by_row.scatter_add_(3, rows.expand_as(weights), weights)
            outputs = outputs + by_row @ self.positions
        return outputs

    def forward(
        self, queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor
    ) -> tuple[Tensor, Tensor]:
        rows = self.position_rows(queries, keys)
        weights = self.weights(queries, keys, bias, rows)
        return self.average(self.dropout(weights), values, rows), weights
