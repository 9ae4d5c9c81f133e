"""Hands a fairseq command to server.py, which has imported fairseq already."""

import json
import os
import socket
import sys

_COMMAND = sys.orig_argv[1:]
if _COMMAND and os.path.basename(_COMMAND[0]).startswith("fairseq-"):
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as server:
        server.connect(os.environ["WARM_SERVER"])
        request = json.dumps([_COMMAND, os.getcwd(), dict(os.environ)])
        socket.send_fds(server, [request.encode()], [0, 1, 2])
        os._exit(int(server.recv(9) or 1))
