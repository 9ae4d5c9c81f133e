"""Reversible rewritings of targets. Outputs are converted back before they are scored."""

import unicodedata
from collections.abc import Callable
from itertools import groupby
from typing import NamedTuple

from data_prep.errors import InputError
from data_prep.pairs import Sentence

_GLUE = "\uffed"  # On a punctuation mark: no space stood on this side.


class TargetFormat(NamedTuple):
    encode: Callable[[Sentence], Sentence]
    decode: Callable[[Sentence], Sentence]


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


def _join_at_punctuation(tokens: Sentence) -> Sentence:
    text = " ".join(tokens).replace(f" {_GLUE}", "").replace(f"{_GLUE} ", "")
    return tuple(text.split())


TARGET_FORMATS = {
    "plain": TargetFormat(tuple, tuple),
    "punctuation": TargetFormat(_split_at_punctuation, _join_at_punctuation),
}
