"""Replacing one of fairseq's functions, in a fairseq whose source still shows the fault."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

Function = Callable[..., Any]


def shows(function: Function, text: str) -> bool:
    """Return whether the function's source holds the text."""
    return text in inspect.getsource(function)


def corrects(owner: Any, name: str, sign: str) -> Callable[[Function], Function]:
    """Replace owner.name, if its source holds `sign`. The correction gets the original first."""

    def apply(correction: Function) -> Function:
        original = getattr(owner, name)
        if shows(original, sign):

            @functools.wraps(original)
            def corrected(*args: Any, **kwargs: Any) -> Any:
                return correction(original, *args, **kwargs)

            setattr(owner, name, corrected)
        return correction

    return apply
