"""Reversible rewritings of targets. Outputs are converted back before they are scored."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import NamedTuple

from data_prep.base.pairs import Pair, Sentence
from data_prep.formats.characters import join_characters, split_characters
from data_prep.formats.punctuation import (
    is_word,
    join_at_punctuation,
    split_at_punctuation,
    without_glue,
)

# Stands before an output that does not convert back. No reference can hold it.
UNCONVERTED = "<unk>"


def _end_to_end(pairs: Sequence[Pair]) -> Sentence:
    return tuple(chain.from_iterable(pair.target for pair in pairs))


def exactly_decoded(
    encode: Callable[[Sentence], Sentence],
    convert: Callable[[Sentence, Sentence], Sentence],
    output: Sentence,
    source: Sentence,
) -> Sentence:
    """Convert an output that is exactly some target's encoding, and mark any other."""
    try:
        if encode(target := convert(output, source)) == output:
            return target
    except (IndexError, ValueError, RecursionError):
        pass
    return (UNCONVERTED, *output)


class TargetFormat(NamedTuple):
    encode: Callable[[Sentence], Sentence] = tuple
    # From an output and its source.
    decode: Callable[[Sentence, Sentence], Sentence] = lambda output, source: output
    # The encoded target for several pairs' sources, end to end; and which targets can be part.
    join: Callable[[Sequence[Pair]], Sentence] = _end_to_end
    can_join: Callable[[Sentence], bool] = bool
    # What a report must say beside a score.
    caveat: str = ""
    # A target as the user gave it, in the units that BLEU, lengths and diffs count.
    units: Callable[[Sentence], Sentence] = tuple
    # Of an encoded token. An output with a wrong bracket has an error of structure.
    may_be_a_primitive: Callable[[str], bool] = bool
    # Another system's output as the references are written, where spaces do not count.
    respaced: Callable[[Sentence], Sentence] = tuple
    # If it leaves out brackets: the format that has them, for augmenters that work on trees.
    bracketed: "TargetFormat | None" = None
    # Adds to an encoded target what only its source tells.
    mark: Callable[[Sentence, Sentence], Sentence] = lambda encoded, source: encoded

    def encoded(self, target: Sentence, source: Sentence) -> Sentence:
        return self.mark(self.encode(target), source)


TARGET_FORMATS = {
    "plain": TargetFormat(),
    "punctuation": TargetFormat(
        split_at_punctuation, join_at_punctuation, units=without_glue, may_be_a_primitive=is_word
    ),
    "characters": TargetFormat(
        split_characters, join_characters, units=lambda words: tuple("".join(words))
    ),
}
