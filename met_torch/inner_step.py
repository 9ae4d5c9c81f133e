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
    """`module` as a function at theta'. Gradients flow back through the step, to second order."""
    weights = {name: weight for name, weight in module.named_parameters() if weight.requires_grad}
    steps = torch.autograd.grad(
        -step_size * loss, list(weights.values()), create_graph=True, materialize_grads=True
    )
    # A pace is for Adam alone: step the weights in use, which are the stored ones times it.
    paces = {f"{name}.weight": getattr(part, "pace", 1) for name, part in module.named_modules()}
    scaled = [
        step if paces.get(name, 1) == 1 else step / paces[name] ** 2
        for name, step in zip(weights, steps, strict=True)
    ]
    stepped = dict(zip(weights, torch._foreach_add(list(weights.values()), scaled), strict=True))
    return lambda **inputs: functional_call(module, stepped, (), inputs)
