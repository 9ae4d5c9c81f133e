"""`--split-punctuation`: targets such as f(g(x)) as several tokens, and back."""

import unicodedata
from itertools import groupby

from data_prep.base.errors import InputError
from data_prep.base.pairs import Sentence

GLUE = "\uffed"  # On a punctuation mark: no space stood on this side.


def _is_punctuation(character: str) -> bool:
    return character != "_" and unicodedata.category(character)[0] in "PS"


def split_at_punctuation(target: Sentence) -> Sentence:
    tokens = []
    for word in target:
        if GLUE in word:
            raise InputError(f"the target token {word!r} holds U+FFED, which marks split tokens")
        pieces: list[str] = []
        for is_mark, run in groupby(word, _is_punctuation):
            text = "".join(run)
            pieces.extend(text if is_mark else [text])
        for at, piece in enumerate(pieces):
            if _is_punctuation(piece[0]):
                word_follows = at + 1 < len(pieces) and not _is_punctuation(pieces[at + 1][0])
                piece = (GLUE if at else "") + piece + (GLUE if word_follows else "")
            tokens.append(piece)
    return tuple(tokens)


def join_at_punctuation(tokens: Sentence, source: Sentence) -> Sentence:
    text = " ".join(tokens).replace(f" {GLUE}", "").replace(f"{GLUE} ", "")
    return tuple(text.split())


def without_glue(target: Sentence) -> Sentence:
    """Return the words and marks of a target or an output, as a person would count them."""
    bare = tuple(word for token in target if (word := token.replace(GLUE, "")))
    return tuple(token.strip(GLUE) for token in split_at_punctuation(bare))


def is_word(token: str) -> bool:
    return not _is_punctuation(token[0])
