"""A matrix that a recurrent loop applies at every step.

Autograd would build its full-size gradient at each step and add them up, which takes longer
than the products themselves. Here each step only leaves its input and gradient behind, and
one product at the end of the backward pass makes the gradient. It holds to any order.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

_Notes = list[tuple[Tensor, Tensor]]


class _Collect(torch.autograd.Function):
    """Stands between the weight and its uses, so its backward runs after all of theirs."""

    @staticmethod
    def forward(ctx: Any, weight: Tensor, notes: _Notes) -> Tensor:
        ctx.notes = notes
        return weight.new_zeros(())

    @staticmethod
    def backward(ctx: Any, _: Tensor) -> tuple[Tensor, None]:
        at_outputs, at_inputs = (torch.cat(side) for side in zip(*ctx.notes, strict=True))
        ctx.notes.clear()
        return at_outputs.T @ at_inputs, None


class _Use(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, link: Tensor, weight: Tensor, notes: _Notes, transposed: bool
    ) -> Tensor:
        ctx.save_for_backward(x, link, weight)
        ctx.notes, ctx.transposed = notes, transposed
        return x @ (weight if transposed else weight.T)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None, None, None]:
        x, link, weight = ctx.saved_tensors
        ctx.notes.append((x, gradient) if ctx.transposed else (gradient, x))
        back = _Use.apply(gradient, link, weight, ctx.notes, not ctx.transposed)
        return back, None, None, None, None


def repeated_product(weight: Tensor) -> Callable[[Tensor], Tensor]:
    """x (B, I) -> x W^T (B, O), for a weight (O, I) that one forward pass uses many times."""
    plain = weight.is_cuda or torch.is_autocast_enabled("cpu")
    if plain or not (torch.is_grad_enabled() and weight.requires_grad):
        return partial(torch.nn.functional.linear, weight=weight)
    notes: _Notes = []
    link, values = _Collect.apply(weight, notes), weight.detach()
    return lambda x: _Use.apply(x, link, values, notes, False)
