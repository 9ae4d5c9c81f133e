"""fairseq's Adam and clipping in a few operations, instead of eight for each weight."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import torch
from fairseq.optim.adam import Adam
from torch import Tensor


def can_fuse(weights: Iterable[Tensor]) -> bool:
    return all(
        weight.dtype in (torch.float32, torch.float64)
        and weight.device.type in ("cpu", "cuda")
        and weight.is_contiguous()
        and not hasattr(weight, "expert")
        for weight in weights
    )


class FusedAdam(Adam):
    """The same updates and the same state, so that a checkpoint of either resumes the other."""

    def _state_of(self, weight: Tensor) -> dict[str, Any]:
        state = self.state[weight]
        if not state:
            state |= {"step": 0, "exp_avg": torch.zeros_like(weight)}
            state["exp_avg_sq"] = torch.zeros_like(weight)
        return state

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        learning = [[w for w in g["params"] if w.grad is not None] for g in self.param_groups]
        if closure or any(weight.grad.is_sparse for weights in learning for weight in weights):
            return super().step(closure)
        for group, weights in zip(self.param_groups, learning, strict=True):
            alike = defaultdict(list)
            for weight in weights:
                state = self._state_of(weight)
                state["step"] += 1
                alike[state["step"], weight.device, weight.dtype].append(weight)
            for (step, _, _), some in alike.items():
                self._update(some, step, group)
        return None

    def _update(self, weights: list[Any], step: int, group: dict[str, Any]) -> None:
        first, second = group["betas"]
        torch._fused_adamw_(
            weights,
            [weight.grad.contiguous() for weight in weights],
            [self.state[weight]["exp_avg"] for weight in weights],
            [self.state[weight]["exp_avg_sq"] for weight in weights],
            [],
            [weights[0].new_full((), step, dtype=torch.float32)] * len(weights),
            lr=group["lr"],
            beta1=first,
            beta2=second,
            weight_decay=group["weight_decay"],
            # fairseq adds epsilon before the bias correction, and torch after it.
            eps=group["eps"] / math.sqrt(1 - second**step),
            amsgrad=False,
            maximize=False,
        )


def clip_gradients(
    gradients: list[Tensor], most: float, over_ranks: Callable[[Tensor], Tensor] | None
) -> Tensor:
    """Scale them to a norm of at most `most`, unless that is 0. Returns their norm before."""
    norm = torch.stack(torch._foreach_norm(gradients)).norm().float()
    norm = over_ranks(norm) if over_ranks else norm
    if most > 0:
        torch._foreach_mul_(gradients, (float(most) / (norm + 1e-6)).clamp_(max=1))
    return norm
