"""What augmenters are given, what they return, and the renaming that they share."""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from data_prep.classes import Classes
from data_prep.errors import InputError
from data_prep.lexicon import Lexicon
from data_prep.limits import MAX_TRAINING_ROWS
from data_prep.pairs import Pair
from data_prep.target_formats import TargetFormat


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
    # All of it; `primitives` is the part that may be renamed.
    lexicon: Lexicon = field(default_factory=dict)
    target_format: TargetFormat = field(default_factory=TargetFormat)


@dataclass
class Augmented:
    pairs: list[Pair]
    # Each fresh source word, with an original word whose class it takes.
    origins: dict[str, str] = field(default_factory=dict)
    # For the manifest.
    facts: dict[str, Any] = field(default_factory=dict)
    # The lines of files for the prepared folder, by name.
    files: dict[str, list[str]] = field(default_factory=dict)


class Augmenter(NamedTuple):
    apply: Callable[[Request], Augmented]
    copies: int
    # 0 for one that renames no primitives.
    variants: int = 0
    # Whether it may build a pair with a held-out combination.
    recombines: bool = False
    # What a report must say beside a score.
    caveat: str = ""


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
