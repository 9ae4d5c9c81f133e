"""`--split-characters`: words as their characters, and back."""

from collections.abc import Sequence

from data_prep.base.errors import InputError
from data_prep.base.pairs import Sentence

_SPACE = "\u2581"


def split_characters(words: Sequence[str]) -> Sentence:
    text = " ".join(words)
    if _SPACE in text:
        raise InputError(f"{text[:60]!r} holds U+2581, which stands for a space among characters")
    return tuple(text.replace(" ", _SPACE))


def join_characters(tokens: Sentence, source: Sentence) -> Sentence:
    # Spaces keep an <unk> a token of its own, which no reference matches.
    text = "".join(token if len(token) == 1 else f" {token} " for token in tokens)
    return tuple(text.replace(_SPACE, " ").split())


def characters_and_tags(source: str) -> str:
    """Spell out the first of the columns between tabs, and split the others, as `N;DAT`, at `;`."""
    text, _, tags = source.partition("\t")
    return " ".join([*split_characters(text.split()), tags.replace(";", " ")])
