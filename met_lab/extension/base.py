"""What the decorators of a plugin share."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

from data_prep.base.errors import InputError

Function = TypeVar("Function", bound=Callable[..., Any])


def file_of(function: Callable[..., Any]) -> str:
    return inspect.getsourcefile(inspect.unwrap(function)) or "the plugin"


def check_named(name: object, kind: str) -> None:
    if not isinstance(name, str):
        raise InputError(f'give it a name, as in @met_lab.{kind}("mine")')
