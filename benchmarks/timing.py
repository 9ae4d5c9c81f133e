"""Running the two sides of a ratio at once on one core, since a machine's speed drifts."""

import json
import os
import shlex
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from data_prep.base.errors import last_line

NOW = Path(__file__).resolve().parent.parent


def use_one_core() -> None:
    """Keep this process and all that it starts to one core. macOS cannot."""
    if sys.platform == "linux":
        os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])


def _start(release: Path, command: list[str], **streams: Any) -> subprocess.Popen:
    """Start a command on one thread of the CPU, with the code in the folder `release`."""
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    settings = {"PATH": path, "OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
    settings |= {"PYTHONPATH": str(release), "PLUGIN": str(release / "met_plugin")}
    return subprocess.Popen(command, env=os.environ | settings, text=True, **streams)


def _fail(log: IO[str]) -> None:
    log.seek(0)
    sys.exit(f"error: a command failed: {last_line(log.read())}")


def cpu_seconds(*scripts: tuple[Path, str]) -> list[float]:
    """Run shell scripts at once, each with a release's code, and return the CPU time of each."""
    with tempfile.TemporaryFile("w+") as log:
        processes = [
            _start(release, ["bash", "-ec", script], stdout=subprocess.DEVNULL, stderr=log)
            for release, script in scripts
        ]
        ends = [os.wait4(process.pid, 0) for process in processes]
        if any(status for _, status, _ in ends):
            _fail(log)
    return [usage.ru_utime + usage.ru_stime for _, _, usage in ends]


def quoted(path: Path) -> str:
    return shlex.quote(str(path))


class Worker:
    """A process of worker.py, which keeps one trainer between requests."""

    def __init__(self, process: subprocess.Popen, log: IO[str]) -> None:
        self._process, self._log = process, log

    def send(self, *request: object) -> None:
        print(json.dumps(request, default=str), file=self._process.stdin, flush=True)

    def answer(self) -> Any:
        assert self._process.stdout
        if not (line := self._process.stdout.readline()):
            _fail(self._log)
        return json.loads(line)


@contextmanager
def worker(release: Path) -> Iterator[Worker]:
    command, pipe = [sys.executable, str(NOW / "benchmarks/worker.py")], subprocess.PIPE
    with (
        tempfile.TemporaryFile("w+") as log,
        _start(release, command, stdin=pipe, stdout=pipe, stderr=log) as process,
    ):
        yield Worker(process, log)
