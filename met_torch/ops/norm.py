"""Layer normalization with a short second derivative: 20 operations, where torch takes 75.

With n = (x - mean) * r, the Jacobian J of n is symmetric, and is torch's own backward kernel.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from met_torch.inner_step import needs_second_derivative

_backward = torch.ops.aten.native_layer_norm_backward


class _NormBackward(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, g: Tensor, x: Tensor, weight: Tensor, mean: Tensor, r: Tensor) -> Any:
        gradients = _backward(g, x, x.shape[-1:], mean, r, weight, weight, [True] * 3)
        ctx.save_for_backward(g, x, weight, mean, r, gradients[0])
        return gradients

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, v: Tensor, at_weight: Tensor, at_bias: Tensor) -> Any:
        g, x, weight, mean, r, at_x = ctx.saved_tensors

        def jacobian(z: Tensor, scale: Tensor | None = None) -> Tensor:
            return _backward(z, x, x.shape[-1:], mean, r, scale, None, [True, False, False])[0]

        def dot(a: Tensor, b: Tensor) -> Tensor:
            return (a * b).sum(-1, keepdim=True)

        normed, moved = (x - mean).mul_(r), jacobian(v)
        bend = moved * ((g * normed) @ weight).unsqueeze(-1)
        bend.addcmul_(at_x, dot(v, normed)).addcmul_(normed, dot(v, at_x))
        return (
            torch.addcmul(at_bias, normed, at_weight).addcmul_(moved, weight),
            jacobian(g, at_weight).addcmul_(bend, r, value=-1 / x.size(-1)),
            (moved * g).flatten(0, -2).sum(0),
            None,
            None,
        )


class _Norm(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, eps: float) -> Tensor:
        output, mean, r = torch.native_layer_norm(x, x.shape[-1:], weight, bias, eps)
        ctx.save_for_backward(x, weight, mean, r)
        return output

    @staticmethod
    def backward(ctx: Any, g: Tensor) -> Any:
        return *_NormBackward.apply(g, *ctx.saved_tensors), None


class LayerNorm(nn.LayerNorm):
    """Normalizes the last dimension, with a weight and a bias."""

    def forward(self, x: Tensor) -> Tensor:
        if not torch.jit.is_scripting():  # noqa: SIM102
            if needs_second_derivative():
                return _Norm.apply(x, self.weight, self.bias, self.eps)
        return torch.layer_norm(x, self.normalized_shape, self.weight, self.bias, self.eps)
