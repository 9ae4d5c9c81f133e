"""The one kind of error that users see as a line instead of a traceback."""

import io
import re
import sys
from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeVar

T = TypeVar("T")

# It begins a line, so a warning about an error that was survived does not match.
_CUDA_ERROR = re.compile(
    r"(?m)^(?:\[rank\d+\]: )?(?:[\w.]*[Ee]rror: )?"
    r"((?:CUDA|CUDA driver|cuDNN|NCCL) error.*|(?:CUDA )?out of memory.*)"
)
_FAILED_IN_A_KERNEL = re.compile(r"thread: \[[\d,]+\] (Assertion .* failed)")


class InputError(Exception):
    """Bad input. The message is one line that names the cause."""


def choose(kind: str, name: str, registry: Mapping[str, T]) -> T:
    if name not in registry:
        raise InputError(f"unknown {kind} {name!r}; choose from {', '.join(registry)}")
    return registry[name]


def run_command(command: Callable[[], object]) -> None:
    """Run a command line, turning bad input and file errors into one line and exit 1."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # Whatever the locale.
    try:
        command()
    except InputError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        sys.exit(f"error: {place}{error.strerror or error}")


def last_line(output: str) -> str:
    """Return the line of a failed program's output that most likely names the cause."""
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    return lines[-1][:500] if lines else "it printed nothing"


class CudaError(NamedTuple):
    cause: str
    # If so, the run may succeed with the card to itself.
    lacks_memory: bool


def cuda_error(output: str) -> CudaError | None:
    """Return the first CUDA error in a failed program's output, or in an exception's message.

    The last line would be torch's advice on debugging, or an error that follows from the first.
    """
    error = _CUDA_ERROR.search(output)
    if not error:
        return None
    cause = error[1].strip()[:500]
    if assertion := _FAILED_IN_A_KERNEL.search(output):
        return CudaError(f"{cause} ({assertion[1]})", lacks_memory=False)
    return CudaError(cause, bool(re.search("out of memory|ALLOC(ATION)?_FAILED", cause)))
