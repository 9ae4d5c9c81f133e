"""A matrix that a recurrent loop applies at every step.

Autograd would build its full-size gradient at each step and add them up. Here each step only
leaves its input and gradient behind, and one product at the end of the backward pass makes the
gradient. It holds to any order.
"""

from typing import Any

import torch
from torch import Tensor

# By backward pass: one that stops short of the weight must leave nothing to the next.
_Notes = dict[int, list[tuple[Tensor, Tensor]]]


class _Collect(torch.autograd.Function):
    """Stands between the weight and its uses, so its backward runs after all of theirs."""

    @staticmethod
    def forward(ctx: Any, weight: Tensor, notes: _Notes) -> Tensor:
        ctx.notes = notes
        return weight.new_zeros(())

    @staticmethod
    def backward(ctx: Any, _: Tensor) -> tuple[Tensor, None]:
        notes = ctx.notes[torch._C._current_graph_task_id()]
        at_outputs, at_inputs = (torch.cat(side) for side in zip(*notes, strict=True))
        ctx.notes.clear()
        return at_outputs.T @ at_inputs, None


class _Use(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, link: Tensor, weight: Tensor, notes: _Notes, transposed: bool
    ) -> Tensor:
        ctx.save_for_backward(x, link)
        ctx.weight, ctx.notes, ctx.transposed = weight, notes, transposed
        return x @ (weight if transposed else weight.T)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None, None, None]:
        x, link = ctx.saved_tensors
        notes = ctx.notes.setdefault(torch._C._current_graph_task_id(), [])
        notes.append((x, gradient) if ctx.transposed else (gradient, x))
        back = _Use.apply(gradient, link, ctx.weight, ctx.notes, not ctx.transposed)
        return back, None, None, None, None


class SharedWeight:
    """A weight (O, I) that one forward pass uses many times."""

    def __init__(self, weight: Tensor) -> None:
        self._weight = weight
        if not torch.jit.is_scripting():
            self._notes: _Notes = {}
            self._link = _Collect.apply(weight, self._notes)

    def times(self, x: Tensor) -> Tensor:
        """Return x W^T (B, O) for x (B, I)."""
        if not torch.jit.is_scripting():  # noqa: SIM102
            if self._link.requires_grad:
                return _Use.apply(x, self._link, self._weight.detach(), self._notes, False)
        return torch.nn.functional.linear(x, self._weight)
