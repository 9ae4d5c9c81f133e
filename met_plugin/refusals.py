"""Stopping a fairseq command with one line, since fairseq itself would print a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from data_prep.errors import InputError


def refuse(reason: str) -> NoReturn:
    raise SystemExit(f"error: {reason}")


@contextmanager
def refusing_bad_input() -> Iterator[None]:
    try:
        yield
    except (InputError, OSError) as error:
        refuse(str(error))
