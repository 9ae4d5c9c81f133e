"""What a plugin calls to add a decoding rule."""

from collections.abc import Callable

from data_prep.base.decoders import DECODERS, END
from data_prep.base.errors import InputError
from data_prep.base.pairs import Sentence
from data_prep.base.plugins import blaming, place_of
from met_lab.extension.base import Function, check_named

__all__ = ["END", "decoder"]


def decoder(name: str) -> Callable[[Function], Function]:
    """Register `function(source, prefix)` as a `--decoder`.

    It returns the tokens that must not come next, where END stands for the end of the output.
    """
    check_named(name, "decoder")

    def register(function: Function) -> Function:
        place = place_of(function)

        def rule(source: Sentence, prefix: Sentence) -> list[str]:
            with blaming(*place):
                returned = function(source, prefix)
                if returned is None:
                    return []
                tokens = [returned] if isinstance(returned, str) else list(returned)
                if wrong := [token for token in tokens if not isinstance(token, str)]:
                    raise InputError(f"{name} must return tokens, and gave {wrong[0]!r:.40}")
            return tokens

        DECODERS.add(name, lambda syntax, vocabulary: rule, function.__module__)
        return function

    return register
