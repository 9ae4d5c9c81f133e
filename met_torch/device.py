"""What the operations need to know of a tensor's device."""

import os
import platform
from contextlib import AbstractContextManager, nullcontext
from functools import cache

import torch
from torch import Tensor

# Makes a CPU run a GPU's code, to test it and to count its operations.
REHEARSE_GPU = "MET_REHEARSE_GPU"


def takes_gpu_path(x: Tensor) -> bool:
    return not x.is_cpu or bool(os.environ.get(REHEARSE_GPU))


def full_precision(x: Tensor) -> AbstractContextManager:
    """Leave autocast, for the LSTM's kernels, which not every device has in half precision."""
    kind = x.device.type
    return torch.autocast(kind, enabled=False) if kind in ("cpu", "cuda") else nullcontext()


@cache
def has_bf16(on_gpu: bool) -> bool:
    """Return whether the hardware has bf16. Elsewhere torch emulates it, more slowly than fp32."""
    if on_gpu:
        return torch.cuda.is_bf16_supported(including_emulation=False)
    if platform.machine() in ("aarch64", "arm64"):
        return torch.backends.mkldnn.is_available() and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    return getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
