"""Batches without padding. Random batches are more than half padding, which layers then skip."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

# Attention pads rows to the longest of their group. A row's group depends on it alone.
_GROUP_BOUNDS = torch.tensor([12, 24, 36, 52, 72, 104, 144, 208, 288, 416, 576])


class Tokens(NamedTuple):
    """A batch without padding: ids (N,), row after row, and each row's length (B,)."""

    ids: Tensor
    lengths: Tensor

    @classmethod
    def of(cls, tokens: Tensor, real: Tensor) -> "Tokens":
        return cls(tokens[real], real.sum(1))


def length_mask(lengths: Tensor) -> Tensor:
    """(B, T), true at the first `lengths` (B,) positions."""
    return torch.arange(int(lengths.max()), device=lengths.device) < lengths[:, None]


def padded(packed: Tensor, real: Tensor) -> Tensor:
    """(B, T, ...) from the tokens (N, ...) at the true places of `real` (B, T); 0 elsewhere."""
    flat = packed.new_zeros(real.numel(), *packed.shape[1:])
    return flat.index_copy(0, _places(real), packed).unflatten(0, real.shape)


def unpadded(rows: Tensor, real: Tensor) -> Tensor:
    """The inverse of `padded`."""
    return rows.flatten(0, 1).index_select(0, _places(real))


def _places(real: Tensor) -> Tensor:
    return real.flatten().nonzero().squeeze(1)


def length_groups(lengths: Tensor) -> list[Tensor]:
    """Rows of similar length."""
    group = torch.bucketize(lengths, _GROUP_BOUNDS)
    return [(group == number).nonzero().squeeze(1) for number in group.unique()]


class _Layout(NamedTuple):
    token_of_slot: Tensor
    slot_of_token: Tensor
    empty_slots: Tensor


class _Move(torch.autograd.Function):
    """Tokens to slots, or back. Each is the other's adjoint, so backward is a gather too."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, layout: _Layout, to_slots: bool) -> Tensor:
        ctx.layout, ctx.to_slots = layout, to_slots
        if to_slots:
            return x.index_select(0, layout.token_of_slot).index_fill_(0, layout.empty_slots, 0)
        return x.index_select(0, layout.slot_of_token)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return _Move.apply(gradient, ctx.layout, not ctx.to_slots), None, None


class Packing:
    """Rows laid end to end as N tokens, and the way to and from padded groups for attention."""

    def __init__(self, lengths: Tensor, groups: Sequence[Tensor], heads: int) -> None:
        self.groups, self._heads = groups, heads
        self.owners = torch.repeat_interleave(lengths)
        self.masks = [length_mask(lengths[rows]) for rows in groups]
        self._starts = lengths.cumsum(0) - lengths
        self._layouts: dict[int, _Layout] = {}

    def _layout(self, parts: int) -> _Layout:
        if parts not in self._layouts:
            device, pieces = self.owners.device, parts * self._heads
            piece = torch.arange(pieces, device=device).view(parts, 1, self._heads, 1)
            slots = []
            for rows, real in zip(self.groups, self.masks, strict=True):
                token = self._starts[rows, None] + torch.arange(real.size(1), device=device)
                slots.append(torch.where(real[:, None], token[:, None] * pieces + piece, -1))
            token_of_slot = torch.cat([group.flatten() for group in slots])
            filled = _places(token_of_slot >= 0)
            slot_of_token = torch.empty_like(filled).index_copy_(0, token_of_slot[filled], filled)
            self._layouts[parts] = _Layout(
                token_of_slot.clamp(min=0), slot_of_token, _places(token_of_slot < 0)
            )
        return self._layouts[parts]

    def split(self, x: Tensor, parts: int) -> list[list[Tensor]]:
        """x (N, parts * H * d) as, for each group, `parts` tensors (rows, H, T, d)."""
        width = x.size(1) // (parts * self._heads)
        slots = _Move.apply(x.reshape(-1, width), self._layout(parts), True)
        sizes = [real.numel() * self._heads for real in self.masks for _ in range(parts)]
        pieces = iter(slots.split(sizes))
        return [
            [next(pieces).view(len(real), self._heads, -1, width) for _ in range(parts)]
            for real in self.masks
        ]

    def join(self, groups: Sequence[Tensor]) -> Tensor:
        """(N, H * d) from each group's (rows, H, T, d)."""
        slots = torch.cat([group.flatten(0, 2) for group in groups])
        return _Move.apply(slots, self._layout(1), False).view(len(self.owners), -1)


class TimeMajor:
    """Rows sorted longest first and laid out step by step, as recurrent layers take them."""

    def __init__(self, lengths: Tensor) -> None:
        self.rows = lengths.argsort(descending=True, stable=True)
        step, rank = length_mask(lengths[self.rows]).T.nonzero().unbind(1)
        self.rows_per_step: list[int] = step.bincount().tolist()
        self.owners = self.rows[rank]
        self._token_of_slot = (lengths.cumsum(0) - lengths)[self.owners] + step

    def by_step(self, x: Tensor) -> Tensor:
        """(N, ...) row by row to (N, ...) step by step."""
        return x.index_select(0, self._token_of_slot)

    def by_row(self, x: Tensor) -> Tensor:
        return x.index_select(0, self._token_of_slot.argsort())
