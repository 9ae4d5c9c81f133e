"""Finding the commands that belong to this Python installation."""

import os
import shutil
import sysconfig
from importlib.util import find_spec

from data_prep.base.errors import InputError


def find_program(name: str) -> str:
    """Return a program's path. Look beside our interpreter first, as a venv needs."""
    folders = [sysconfig.get_path("scripts"), os.environ.get("PATH", os.defpath)]
    found = shutil.which(name, path=os.pathsep.join(folders))
    if found is None:
        raise InputError(f"{name} is not installed; run `make setup`, or see docs/install.md")
    return found


def need_fairseq() -> None:
    if not find_spec("fairseq"):
        raise InputError(
            "this needs fairseq, which is not installed; "
            "see docs/install.md#installing-without-fairseq"
        )
