"""Calling a run's commands: their logs, their locks, and why they failed."""

import os
import shlex
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from data_prep.base import plugins, storage
from data_prep.base.errors import cuda_error, last_line
from met_lab.execution import processes
from met_lab.execution.devices import VISIBLE, Gpu
from met_lab.execution.forking import Fork, ServerFailed, forked
from met_lab.execution.full_disk import full_disk
from met_lab.execution.programs import find_program

POLL_SECONDS = 0.2


class RunFailed(Exception):
    """The message gives the cause, and the log where there is one."""


class OutOfGpuMemory(RunFailed):
    """The run may succeed with a card to itself."""


class Terminated(RunFailed):
    """Something outside asked the run's process to end."""


class CommandFailed(RunFailed):
    def __init__(self, cause: str, log: Path) -> None:
        super().__init__(f"{cause} (log: {log})")
        self.cause = cause


class Stopped(Exception):
    """The sweep was interrupted."""


def as_line(command: Sequence[str], plugin_names: Sequence[str]) -> str:
    """Return the command as a line for a shell."""
    loading = f"{plugins.VARIABLE}={shlex.quote(os.pathsep.join(plugin_names))} "
    return (loading if plugin_names else "") + shlex.join(command)


def _failure(status: int, output: str, log: Path) -> RunFailed:
    if status == -signal.SIGTERM:
        return Terminated(f"it was terminated from outside (log: {log})")
    if cause := full_disk(log.parent, output):
        return CommandFailed(cause, log)
    if status < 0:
        return CommandFailed(f"killed by signal {-status}, perhaps for lack of memory", log)
    error = cuda_error(output)
    if error and error.lacks_memory:
        return OutOfGpuMemory(f"{error.cause} (log: {log})")
    return CommandFailed(error.cause if error else last_line(output).rpartition("error: ")[2], log)


class Worker:
    """Runs commands on one device. Another thread may set `stop`."""

    def __init__(
        self,
        threads: int = 1,
        gpu: Gpu | None = None,
        fork_server: str | None = None,
        stop: threading.Event | None = None,
        waits: bool = True,
    ) -> None:
        """Unless it `waits`, a folder that another process holds raises BlockingIOError."""
        self.threads = threads
        self.gpu = gpu
        self._fork_server = None if gpu else fork_server
        self._stop = stop or threading.Event()
        self._waits = waits
        self._locks: list[int] = []

    @contextmanager
    def holding(self, path: Path) -> Iterator[None]:
        """Hold a lock. Commands share it, so a second sweep stays out until they are gone."""
        path.parent.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            while True:
                if self._stop.is_set():
                    raise Stopped
                try:
                    self._locks.append(stack.enter_context(storage.locked(path, wait=False)))
                    break
                except BlockingIOError:
                    if not self._waits:
                        raise
                    self._stop.wait(POLL_SECONDS)
            stack.callback(self._locks.pop)
            yield

    def call(
        self,
        command: Sequence[str],
        plugin_names: Sequence[str],
        log: Path,
        variables: Mapping[str, str] = {},
        stdout: IO | None = None,
        watch: Callable[[], None] = lambda: None,
    ) -> None:
        """Run a command, and call `watch` now and then. Raises RunFailed if the command fails."""
        environment = {
            **os.environ,
            **processes.thread_variables(self.threads),
            VISIBLE: self.gpu.selector if self.gpu else "",
            plugins.VARIABLE: os.pathsep.join(plugin_names),
            "LOGLEVEL": "INFO",
            "PYTHONIOENCODING": "utf-8",
            "PYTHONUNBUFFERED": "1",
            **variables,
        }
        with log.open("a", encoding="utf-8") as file:
            print(f"\n$ {as_line(command, plugin_names)}", file=file, flush=True)
            start = file.tell()
            status = self._run(command, environment, stdout or file, file, watch)
        watch()
        if status:
            raise _failure(status, log.read_bytes()[start:].decode(errors="replace"), log)

    def _run(
        self,
        command: Sequence[str],
        environment: Mapping[str, str],
        stdout: IO,
        stderr: IO,
        watch: Callable[[], None],
    ) -> int:
        command = [find_program(command[0]), *command[1:]]
        if self._fork_server:
            arguments = command[1:] if command[0] == sys.executable else command
            with suppress(ServerFailed), open(os.devnull) as nothing:
                files = [nothing.fileno(), stdout.fileno(), stderr.fileno(), *self._locks]
                with forked(self._fork_server, arguments, environment, files) as fork:
                    return self._wait(fork, watch)
        streams = {"stdout": stdout, "stderr": stderr, "pass_fds": self._locks}
        with processes.started(command, env=environment, **streams) as process:
            return self._wait(process, watch)

    def _wait(self, process: subprocess.Popen | Fork, watch: Callable[[], None]) -> int:
        while not self._stop.is_set():
            try:
                return process.wait(POLL_SECONDS)
            except subprocess.TimeoutExpired:
                watch()
        raise Stopped
