"""Decoding rules, which forbid tokens while a trained model writes its output."""

from collections.abc import Callable, Collection, Mapping

from data_prep.base.pairs import Sentence
from data_prep.base.plugins import Registry

# The flag of fairseq-generate that names one.
DECODER_FLAG = "--met-decoder"
# The end of an output. It has a space, so it can be no token.
END = "<end of output>"

# From a source and the output so far, to the tokens that must not come next.
Rule = Callable[[Sentence, Sentence], Collection[str]]


def balanced(closer_of: Mapping[str, str]) -> Rule:
    """Return the rule that closes each bracket with its own kind, and ends with none open."""
    closers = set(closer_of.values())

    def forbidden(source: Sentence, prefix: Sentence) -> Collection[str]:
        expected = []
        for token in prefix:
            if token in closer_of:
                expected.append(closer_of[token])
            elif token in closers:
                expected.pop()
        return (closers - {expected[-1]}) | {END} if expected else closers

    return forbidden


# Each entry makes its rule from the brackets of the targets.
DECODERS = Registry[Callable[[Mapping[str, str]], Rule]]("decoder")
DECODERS.add("balanced", balanced, __name__)
