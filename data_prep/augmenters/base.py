"""What augmenters are given, what they return, and the renaming that they share."""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from data_prep.classes import Classes
from data_prep.errors import InputError
from data_prep.lexicon import Lexicon
from data_prep.limits import MAX_TRAINING_ROWS
from data_prep.pairs import Pair


@dataclass
class Request:
    pairs: Sequence[Pair]
    primitives: Lexicon
    classes: Classes
    variants: int
    copies: int
    # Every token of the data, and every fresh one so far.
    taken: set[str]
    # Stems for the fresh words of the class that a word belongs to.
    pool_names: Mapping[str, str]
    rng: random.Random


class Augmented(NamedTuple):
    pairs: list[Pair]
    # Each fresh source word, with an original word whose class it takes.
    origins: dict[str, str]


class Augmenter(NamedTuple):
    apply: Callable[[Request], Augmented]
    variants: int
    copies: int


def fresh_names(stems: Sequence[str], count: int, taken: set[str]) -> dict[str, list[str]]:
    """`count` numbered names for each stem, none of them in `taken`, which they then join."""
    names = {}
    for stem in dict.fromkeys(stems):
        prefix = stem
        while any(f"{prefix}{number}" in taken for number in range(1, count + 1)):
            prefix += "_"
        names[stem] = [f"{prefix}{number}" for number in range(1, count + 1)]
        taken.update(names[stem])
    return names


def primitives_in(pair: Pair, primitives: Lexicon) -> dict[str, list[str]]:
    """The pair's primitives as target token -> source words, which must change together."""
    groups: dict[str, list[str]] = {}
    for word in dict.fromkeys(pair.source):
        if word in primitives and primitives[word] in pair.target:
            groups.setdefault(primitives[word], []).append(word)
    return groups


def renamed(pair: Pair, words: Mapping[str, str], tokens: Mapping[str, str]) -> Pair:
    return Pair(
        tuple(map(words.get, pair.source, pair.source)),
        tuple(map(tokens.get, pair.target, pair.target)),
        pair.case,
    )


def check_row_count(rows: int) -> None:
    if rows > MAX_TRAINING_ROWS:
        raise InputError(
            f"the training set would have {rows:,} rows, above the limit of "
            f"{MAX_TRAINING_ROWS:,}; lower --copies, or use less data"
        )
