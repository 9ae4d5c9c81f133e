"""Stopping a fairseq command with one line, since fairseq itself would print a traceback."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

import torch

from data_prep.errors import InputError


def refuse(reason: str) -> NoReturn:
    raise SystemExit(f"error: {reason}")


@contextmanager
def refusing_bad_input() -> Iterator[None]:
    try:
        yield
    except (InputError, OSError) as error:
        refuse(str(error))


def refuse_unconnected_ranks() -> None:
    """Without GPUs, fairseq ignores torchrun: each process would train a copy of its own."""
    launched = "TORCHELASTIC_RUN_ID" in os.environ and int(os.environ.get("WORLD_SIZE", 1)) > 1
    if launched and not torch.distributed.is_initialized():
        refuse("torchrun's processes are not connected; see examples/several_gpus.sh for the flags")
