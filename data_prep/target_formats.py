"""Reversible rewritings of targets. Outputs are converted back before they are scored."""

import unicodedata
from collections.abc import Callable, Sequence
from itertools import chain, groupby
from typing import NamedTuple

from data_prep.errors import InputError
from data_prep.pairs import Pair, Sentence

# Stands before an output that does not convert back. No reference can hold it.
UNCONVERTED = "<unk>"
_GLUE = "\uffed"  # On a punctuation mark: no space stood on this side.


def _end_to_end(pairs: Sequence[Pair]) -> Sentence:
    return tuple(chain.from_iterable(pair.target for pair in pairs))


class TargetFormat(NamedTuple):
    encode: Callable[[Sentence], Sentence] = tuple
    # From an output and its source.
    decode: Callable[[Sentence, Sentence], Sentence] = lambda output, source: output
    # The encoded target for several pairs' sources, end to end; and which targets can be part.
    join: Callable[[Sequence[Pair]], Sentence] = _end_to_end
    can_join: Callable[[Sentence], bool] = bool
    # What a report must say beside a score.
    caveat: str = ""


def _is_punctuation(character: str) -> bool:
    return character != "_" and unicodedata.category(character)[0] in "PS"


def _split_at_punctuation(target: Sentence) -> Sentence:
    tokens = []
    for word in target:
        if _GLUE in word:
            raise InputError(f"the target token {word!r} holds U+FFED, which marks split tokens")
        pieces: list[str] = []
        for is_mark, run in groupby(word, _is_punctuation):
            text = "".join(run)
            pieces.extend(text if is_mark else [text])
        for at, piece in enumerate(pieces):
            if _is_punctuation(piece[0]):
                word_follows = at + 1 < len(pieces) and not _is_punctuation(pieces[at + 1][0])
                piece = _GLUE * (at > 0) + piece + _GLUE * word_follows
            tokens.append(piece)
    return tuple(tokens)


def _join_at_punctuation(tokens: Sentence, source: Sentence) -> Sentence:
    text = " ".join(tokens).replace(f" {_GLUE}", "").replace(f"{_GLUE} ", "")
    return tuple(text.split())


TARGET_FORMATS = {
    "plain": TargetFormat(),
    "punctuation": TargetFormat(_split_at_punctuation, _join_at_punctuation),
}
