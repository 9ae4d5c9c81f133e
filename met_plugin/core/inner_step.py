"""The inner step that MET-Meta and MAML share: theta' = theta - alpha * grad L(theta)."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn.attention import SDPBackend, sdpa_kernel


@contextmanager
def twice_differentiable() -> Iterator[None]:
    """Turn off the kernels that have no second derivative: fused attention and cuDNN's LSTM."""
    with sdpa_kernel(SDPBackend.MATH), torch.backends.cudnn.flags(enabled=False):
        yield


def after_sgd_step(module: nn.Module, loss: Tensor, step_size: float) -> Callable[..., Any]:
    """`module` as a function at theta'. Gradients flow back through the step, to second order."""
    weights = {name: weight for name, weight in module.named_parameters() if weight.requires_grad}
    gradients = torch.autograd.grad(
        loss, list(weights.values()), create_graph=True, allow_unused=True
    )
    stepped = {
        name: weight if gradient is None else torch.add(weight, gradient, alpha=-step_size)
        for (name, weight), gradient in zip(weights.items(), gradients, strict=True)
    }
    return lambda **inputs: functional_call(module, stepped, (), inputs)
