"""Dropout with cheaper random numbers on a CPU."""

import torch
from torch import Tensor, nn

from met_torch.device import takes_gpu_path

_LEVELS = 2**16


class Dropout(nn.Dropout):
    """On a CPU it draws 16 bits for each element, so its rate is rounded to 1/65,536."""

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or self.p == 0:
            return x
        if not torch.jit.is_scripting():  # noqa: SIM102
            if not takes_gpu_path(x):
                return x * _scaled_mask(x, self.p)
        return nn.functional.dropout(x, self.p)


def _scaled_mask(x: Tensor, rate: float) -> Tensor:
    """Return a mask like x, with four elements from each random integer."""
    integers = torch.empty((x.numel() + 3) // 4, dtype=torch.int64).random_(-(2**63), None)
    levels = integers.view(torch.int16)[: x.numel()].view(x.shape).float()
    dropped = min(round(rate * _LEVELS), _LEVELS - 1)
    kept = levels.ge_(dropped - _LEVELS // 2)
    return kept.mul_(_LEVELS / (_LEVELS - dropped)).to(x.dtype)
