"""The cause of a failure on a GPU, from what torch prints."""

import pytest

from data_prep.base.errors import cuda_error

ADVICE = """
CUDA kernel errors might be asynchronously reported at some other API call.
For debugging consider passing CUDA_LAUNCH_BLOCKING=1
Compile with `TORCH_USE_CUDA_DSA` to enable device-side assertions.
"""
SURVIVED = "12:00:00 | WARNING | OOM: Ran out of memory with exception: CUDA out of memory.\n"


@pytest.mark.parametrize("start", ["", "Traceback:\nRuntimeError: ", "[rank1]: torch.SomeError: "])
@pytest.mark.parametrize(
    ("cause", "lacks_memory"),
    [
        ("CUDA out of memory. Tried to allocate 2 GiB", True),
        ("CUDA error: out of memory", True),
        ("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`", True),
        ("cuDNN error: CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED", True),
        ("CUDA error: an illegal memory access was encountered", False),
    ],
)
def test_the_cause_is_not_the_advice(start, cause, lacks_memory):
    assert cuda_error(SURVIVED + start + cause + ADVICE) == (cause, lacks_memory)


def test_a_kernels_assertion_is_named():
    output = (
        "Indexing.cu:1: block: [3,0,0], thread: [32,0,0] Assertion `index < size` failed.\n"
        f"RuntimeError: CUDA error: device-side assert triggered{ADVICE}"
    )
    assert cuda_error(output).cause.endswith("triggered (Assertion `index < size` failed)")


def test_another_failure_is_no_cuda_error():
    assert cuda_error(SURVIVED + "KeyError: 'a'") is None
