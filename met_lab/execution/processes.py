"""Child processes that end with us, however we end, and take their own children along."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

# Becomes the command, after forking a guard. The guard reads a pipe that only we can write to,
# so even a SIGKILL of us wakes it. It keeps no other file, such as a dead server's socket, open.
_WITH_GUARD = """\
import os, signal, sys
if os.fork() == 0:
    os.closerange(1, 2**16)
    os.read(0, 1)
    os.killpg(0, signal.SIGKILL)
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
os.execv(sys.argv[1], sys.argv[1:])
"""


@contextmanager
def started(command: Sequence[str], **options: Any) -> Iterator[subprocess.Popen]:
    """Start a program, as Popen does. Its process group ends with the block."""
    guarded = [sys.executable, "-I", "-S", "-c", _WITH_GUARD, *command]
    read_end, write_end = os.pipe()
    with (
        open(read_end, "rb") as lifeline,
        open(write_end, "wb"),
        subprocess.Popen(guarded, stdin=lifeline, start_new_session=True, **options) as process,
    ):
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def completed(command: Sequence[str], **options: Any) -> subprocess.CompletedProcess[str]:
    """Run a program to its end, with the output captured as text."""
    pipe = subprocess.PIPE
    with started(command, stdout=pipe, stderr=pipe, errors="replace", **options) as process:
        stdout, stderr = process.communicate()
    return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)


def core_count() -> int:
    """Count the cores that this process may use, by its affinity, its cgroup and its Slurm job."""
    from joblib import cpu_count

    granted = os.environ.get("SLURM_CPUS_PER_TASK") or os.environ.get("SLURM_CPUS_ON_NODE", "")
    return min(cpu_count(), int(granted)) if granted.isdecimal() else cpu_count()


def users_thread_count() -> int | None:
    first = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return int(first) or None if first.isdecimal() else None


def thread_variables(threads: int) -> dict[str, str]:
    """Return OpenMP's variables. A thread that spins as it waits would take another's core."""
    policy = os.environ.get("OMP_WAIT_POLICY", "passive")
    return {"OMP_NUM_THREADS": str(threads), "OMP_WAIT_POLICY": policy}
