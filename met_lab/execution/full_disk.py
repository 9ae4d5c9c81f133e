"""Telling whether a program failed for lack of disk space."""

import errno
import os
import tempfile
from pathlib import Path

_SIGNS = [os.strerror(number) for number in (errno.ENOSPC, errno.EDQUOT)]


def full_disk(folder: Path, output: str) -> str | None:
    """Return the cause in one line, if a program that wrote to `folder` ran out of space.

    torch buries the cause under other errors, and a log on a full disk says nothing at all.
    """
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            file.write(os.urandom(2**20))
            os.fsync(file.fileno())
    except OSError as error:
        output += str(error)
    sign = next((sign for sign in _SIGNS if sign in output), None)
    return sign and f"the disk is full ({sign}); free some space, then start the command again"
