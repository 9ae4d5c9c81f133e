"""Decoding rules, which forbid tokens while a trained model writes its output."""

from collections.abc import Callable, Collection, Sequence
from functools import cache
from typing import Protocol

from data_prep.base.errors import InputError
from data_prep.base.notices import Notice, notify
from data_prep.base.pairs import Sentence
from data_prep.base.plugins import Registry

# The flag of fairseq-generate that names one.
DECODER_FLAG = "--met-decoder"
# The end of an output. It has a space, so it can be no token.
END = "<end of output>"

# From a source and the output so far, to the tokens that must not come next.
Rule = Callable[[Sentence, Sentence], Collection[str]]


class Brackets(Protocol):
    """The part of the targets' `Syntax` that a rule reads."""

    def changes(self, token: str) -> tuple[int, ...]: ...


def balanced(syntax: Brackets | None, vocabulary: Sequence[str]) -> Rule:
    """Return the rule that closes no bracket that is not open, and ends with none open."""
    if syntax is None:
        raise InputError("the decoder balanced needs the targets of a folder from `met prepare`")
    changes = cache(syntax.changes)
    closers = [token for token in vocabulary if min(changes(token), default=0) < 0]
    if not closers:
        text = "the decoder balanced changes nothing, since the targets have no brackets that pair"
        notify(Notice("no_brackets", "changes the reading", text))

    @cache
    def at_depths(depths: tuple[int, ...]) -> list[str]:
        forbidden = [END] if max(depths, default=0) > 0 else []
        for token in closers:
            after = zip(depths, changes(token), strict=True)
            if any(change < 0 and depth + change < 0 for depth, change in after):
                forbidden.append(token)
        return forbidden

    def rule(source: Sentence, prefix: Sentence) -> list[str]:
        by_kind = zip(changes(""), *map(changes, prefix), strict=True)
        return at_depths(tuple(map(sum, by_kind)))

    return rule


# Each entry makes its rule from the syntax and the vocabulary of the training targets.
DECODERS = Registry[Callable[[Brackets | None, Sequence[str]], Rule]]("decoder")
DECODERS.add("balanced", balanced, __name__)
