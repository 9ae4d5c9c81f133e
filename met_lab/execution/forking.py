"""Starting a command as a fork of a server that has imported fairseq, which saves seconds."""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from data_prep.base.plugins import VARIABLE as PLUGINS
from met_lab.execution import processes
from met_lab.execution.devices import VISIBLE

# `off`, or the address of a server that is already running.
VARIABLE = "MET_FORK_SERVER"


@contextmanager
def server(with_transformers: bool = False) -> Iterator[str | None]:
    """Start a server, and yield its address. It serves only CPUs under Linux.

    CUDA and macOS do not survive a fork. The forkserver of `multiprocessing` would not do: it
    imports the user's script again in each child, and leaves its children running after a kill.
    """
    if sys.platform != "linux" or VARIABLE in os.environ:
        yield None if os.environ.get(VARIABLE, "off") == "off" else os.environ[VARIABLE]
        return
    variables = os.environ | processes.thread_variables(1) | {VISIBLE: "", PLUGINS: ""}
    # It starts in another folder, where a relative entry would mean something else.
    entries = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    variables["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, entries))
    # The folder is the user's alone. It is not in TMPDIR, which may be too long for an address.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, _socket() as listener:
        listener.bind(address := f"{folder}/socket")
        listener.listen()
        module = "met_plugin.processes.fork_server"
        command = [sys.executable, "-u", "-m", module, str(listener.fileno())]
        if with_transformers:
            command += (
                "transformers.modeling_utils",
                "transformers.models.auto.tokenization_auto",
                "peft",
            )
        # From an empty folder, since `-m` would import what lies in the current one.
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": folder}
        with processes.started(command, env=variables, pass_fds=[listener.fileno()], **quiet):
            listener.close()
            yield address


def _socket() -> socket.socket:
    return socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)


class ServerFailed(Exception):
    """The server is gone, and the command has not started. A process of its own will do."""


class Fork:
    """Like a Popen. The server sends the command's process id, and later its exit status."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._pid: int | None = None

    def _receive(self) -> int | None:
        try:
            return int(self._connection.recv(16))
        except TimeoutError:
            raise subprocess.TimeoutExpired("a fork", 0) from None
        except (ConnectionError, ValueError):
            return None

    def wait(self, timeout: float | None = None) -> int:
        self._connection.settimeout(timeout)
        self._pid = self._pid or self._receive()
        if not self._pid:
            raise ServerFailed
        status = self._receive()
        if status is None:  # Its guard was killed, so nothing else would end it.
            with suppress(ProcessLookupError):
                os.killpg(self._pid, signal.SIGKILL)
            return -signal.SIGKILL
        return status


@contextmanager
def forked(
    address: str, command: Sequence[str], variables: Mapping[str, str], files: Sequence[int]
) -> Iterator[Fork]:
    """Start what follows `python` in a command. It ends with the block, as do its children.

    `files` are its three streams, and then any that it is to keep open.
    """
    request = json.dumps([command, os.getcwd(), dict(variables)])
    with _socket() as connection:
        try:
            connection.connect(address)
            socket.send_fds(connection, [request.encode()], files)
        except OSError:
            raise ServerFailed from None
        yield Fork(connection)
