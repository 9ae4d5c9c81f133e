"""Attention: plain dot product, and multi-head with Shaw et al.'s (2018) relative positions."""

import torch
from torch import Tensor, nn

from met_torch.ops.dropout import Dropout


def blocking_bias(allowed: Tensor, like: Tensor) -> Tensor:
    """Return 0 where `allowed` and -inf elsewhere, to add to attention scores."""
    return like.new_zeros(allowed.shape).masked_fill_(~allowed, float("-inf"))


def causal_bias(queries: int, earlier: int, like: Tensor) -> Tensor:
    """Return the bias (queries, earlier + queries) that hides each query's future."""
    return like.new_full((queries, earlier + queries), float("-inf")).triu_(earlier + 1)


def dot_attention(queries: Tensor, keys: Tensor, bias: Tensor) -> Tensor:
    """Return the weights (B, T, S) from queries (B, T, D), keys (B, S, D) and a bias (B, 1, S)."""
    return torch.baddbmm(bias, queries, keys.transpose(1, 2)).softmax(-1)


class HeadAttention(nn.Module):
    """Attention within each head, between the projections.

    Queries are (B, H, T, d), keys and values (B, H, S, d), and weights (B, H, T, S).
    With `clip`, r_ij is the row of `positions` for the distance j - i, clipped; else it is 0.
    The last query stands at the last key.

        a_ij = softmax_j(q_i . (k_j + r_ij) / sqrt(d) + bias_ij)
        z_i = sum_j a_ij (v_j + r_ij)
    """

    def __init__(self, head_dim: int, rate: float, clip: int = 0) -> None:
        super().__init__()
        self.clip = clip
        self.dropout = Dropout(rate)
        self.positions = nn.Parameter(torch.randn(2 * clip + 1, head_dim)) if clip else None

    def forward(
        self, queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return z (B, H, T, d) and the weights a."""
        scores = queries @ keys.transpose(2, 3)
        scale = queries.size(3) ** -0.5
        if self.positions is None:
            weights = torch.add(bias, scores, alpha=scale).softmax(3)
            return self.dropout(weights) @ values, weights
        else:  # noqa: RET505, since TorchScript skips only a branch.
            place = torch.arange(keys.size(2), device=keys.device)
            distance = (place - place[-queries.size(2) :, None]).clamp(-self.clip, self.clip)
            rows = (distance + self.clip).expand_as(scores)
            by_position = queries @ self.positions.T
            weights = torch.add(bias, scores + by_position.gather(3, rows), alpha=scale).softmax(3)
            dropped = self.dropout(weights)
            on_position = dropped.new_zeros(by_position.shape).scatter_add_(3, rows, dropped)
            return dropped @ values + on_position @ self.positions, weights
