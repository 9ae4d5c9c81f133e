"""Imports torch and fairseq once, and runs each command that it is sent in a fork.

met_lab/execution/forking.py is its client. A command is a script, or `-m` and a module.
"""

import gc
import json
import logging
import os
import runpy
import signal
import socket
import sys
import threading
from contextlib import suppress
from importlib import import_module

import torch
import torch._dynamo  # Else each optimizer's first step imports it anew.

from data_prep.base.plugins import load_plugins
from met_plugin.refusals import refusing_bad_input

_LONGEST_REQUEST, _MOST_FILES = 2**20, 8


def _reap(*_: object) -> None:
    """Wait for each fork that has ended, so that its time counts as the server's."""
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def _accept(listener: socket.socket) -> socket.socket:
    """Fork for each client that connects. Only the forks return, each with its client."""
    signal.signal(signal.SIGCHLD, _reap)
    while True:
        client, _ = listener.accept()
        if os.fork() == 0:
            listener.close()
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            return client
        client.close()


def _guard(client: socket.socket, worker: int) -> None:
    """Report the worker's end. Kill it, with its children, when it or the client is gone."""

    def kill() -> None:
        with suppress(ProcessLookupError):
            os.killpg(worker, signal.SIGKILL)

    def kill_after_the_client() -> None:
        with suppress(OSError):
            client.recv(1)
        kill()

    os.setpgid(worker, worker)
    threading.Thread(target=kill_after_the_client, daemon=True).start()
    status = os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1])
    kill()
    with suppress(OSError):
        client.send(str(status).encode())
    os._exit(0)


def _become(command: list[str], folder: str, variables: dict[str, str]) -> None:
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    if threads := variables.get("OMP_NUM_THREADS"):
        torch.set_num_threads(int(threads))
    logging.root.handlers.clear()
    # fairseq's commands do this as they are imported, which some have been already.
    logging.basicConfig(
        format="%(asctime)s | %(levelname)s | %(name)s | %(message)s",
        datefmt="%Y-%m-%d %H:%M:%S",
        level=variables.get("LOGLEVEL", "INFO").upper(),
        stream=sys.stdout,
    )
    with refusing_bad_input():
        load_plugins()
    if command[0] == "-m":
        sys.argv = command[1:]
        runpy.run_module(command[1], run_name="__main__")
    else:
        sys.argv = command
        runpy.run_path(command[0], run_name="__main__")


def main() -> None:
    for module in sys.argv[2:]:
        with suppress(ImportError):  # The command that needs it will say so.
            import_module(module)
    gc.freeze()  # No fork then copies, or visits at its end, what has been imported.
    client = _accept(socket.socket(fileno=int(sys.argv[1])))
    os.setsid()  # The guard must outlive the server, to end its worker.
    # After the three streams come the run's locks, which stay open as long as the worker lives.
    request, files, *_ = socket.recv_fds(client, _LONGEST_REQUEST, _MOST_FILES)
    if worker := os.fork():
        for file in files:
            os.close(file)
        _guard(client, worker)
    os.setpgid(0, 0)
    client.send(str(os.getpid()).encode())
    client.close()
    for number, stream in enumerate(files[:3]):
        os.dup2(stream, number)
    _become(*json.loads(request))


if __name__ == "__main__":
    main()
