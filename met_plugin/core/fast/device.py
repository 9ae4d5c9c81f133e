"""Which of the two kinds of fast path a tensor takes."""

import os

from torch import Tensor

# Makes a CPU run a GPU's code, to test it and to count its operations.
REHEARSE_GPU = "MET_REHEARSE_GPU"


def takes_gpu_path(x: Tensor) -> bool:
    return not x.is_cpu or bool(os.environ.get(REHEARSE_GPU))
