"""Runs fairseq's real commands in forks, without the seconds that each would spend importing."""

import json
import logging
import os
import runpy
import signal
import socket
import sys
import threading

import fairseq  # noqa: F401
import torch._dynamo  # noqa: F401


def serve(client):
    request, streams, *_ = socket.recv_fds(client, 2**18, 3)
    sys.argv, folder, variables = json.loads(request)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    logging.root.handlers.clear()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    # It dies with the process that it stands in for.
    threading.Thread(target=lambda: client.recv(1) or os._exit(1), daemon=True).start()
    try:
        runpy.run_path(sys.argv[0], run_name="__main__")
    except SystemExit as stop:
        print(stop.code or "", end="\n" * bool(stop.code), file=sys.stderr)
        return int(bool(stop.code))
    except BaseException:
        sys.excepthook(*sys.exc_info())
        return 1
    return 0


if __name__ == "__main__":
    listener = socket.socket(fileno=int(sys.argv[1]))
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        with listener.accept()[0] as client:
            if os.fork() == 0:
                try:
                    client.send(b"%d" % serve(client))
                finally:
                    os._exit(0)
