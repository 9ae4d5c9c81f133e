"""The inner step that MET-Meta and MAML share: theta' = theta - alpha * grad L(theta)."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn.attention import SDPBackend, sdpa_kernel

_twice = ContextVar("twice", default=False)


@contextmanager
def twice_differentiable() -> Iterator[None]:
    """Turn off the kernels that have no second derivative: fused attention and cuDNN's LSTM."""
    token = _twice.set(True)
    try:
        with sdpa_kernel(SDPBackend.MATH), torch.backends.cudnn.flags(enabled=False):
            yield
    finally:
        _twice.reset(token)


def needs_second_derivative() -> bool:
    return _twice.get() and torch.is_grad_enabled()


def after_sgd_step(module: nn.Module, loss: Tensor, step_size: float) -> Callable[..., Any]:
    """Return `module` as a function at theta'. Gradients flow back through the step."""
    weights = [weight for weight in module.parameters() if weight.requires_grad]
    steps = torch.autograd.grad(
        -step_size * loss, weights, create_graph=True, materialize_grads=True
    )
    # A pace is for Adam alone: step the weights in use, which are the stored ones times it.
    paces = {part.weight: part.pace for part in module.modules() if getattr(part, "pace", 1) != 1}
    scaled = [
        step / paces[weight] ** 2 if weight in paces else step  # type: ignore[operator]
        for weight, step in zip(weights, steps, strict=True)
    ]
    stepped = dict(zip(weights, torch._foreach_add(weights, scaled), strict=True))  # type: ignore[arg-type]
    # torch's own tying would leave a stepped weight behind in a layer that is used twice.
    by_name = {
        name: stepped[weight]
        for prefix, part in module.named_modules()
        for name, weight in part.named_parameters(prefix, recurse=False, remove_duplicate=False)
        if weight.requires_grad
    }
    return lambda **inputs: functional_call(module, by_name, (), inputs, tie_weights=False)
