"""Sentence pairs, and the subsets that make a corpus."""

import hashlib
import random
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple, TypeVar

T = TypeVar("T")
Sentence = tuple[str, ...]
# It is told what a long step is doing.
Progress = Callable[[str], None]

SPECIAL_TOKENS = frozenset({"<s>", "</s>", "<pad>", "<unk>", "<<unk>>"})
# It stands before and after every source.
EDGE = ("",)
_DEV_SEED = 0  # Constant, so that every run is scored on the same rows.


class Pair(NamedTuple):
    source: Sentence
    target: Sentence
    case: str = ""

    @classmethod
    def of(cls, source: str, target: str, case: str = "") -> "Pair":
        return cls(tuple(source.split()), tuple(target.split()), case)


@dataclass
class Corpus:
    train: list[Pair]
    test: list[Pair]
    valid: list[Pair] | None = None
    # Training rows that augmenters must not see.
    added_after_augmentation: list[Pair] = field(default_factory=list)
    # Where the user's own training set stands in for a benchmark's: the benchmark's.
    published_train: list[Pair] | None = None
    extra_subsets: dict[str, list[Pair]] = field(default_factory=dict)
    # What a reader decided about a file, for the user to check.
    notes: list[str] = field(default_factory=list)


def no_progress(step: str) -> None:
    pass


def source_words(pairs: Iterable[Pair]) -> set[str]:
    return {word for pair in pairs for word in pair.source}


def target_words(pairs: Iterable[Pair]) -> set[str]:
    return {word for pair in pairs for word in pair.target}


def neighbours(pairs: Iterable[Pair]) -> Iterator[tuple[str, str]]:
    return (two for pair in pairs for two in pairwise(EDGE + pair.source + EDGE))


def spaced(tokens: Sentence) -> str:
    """Return each token between spaces of its own, so that str.replace finds only whole ones."""
    return "".join(f" {token} " for token in tokens)


def hash_pairs(pairs: Iterable[Pair]) -> str:
    digest = hashlib.sha256()
    for pair in pairs:
        digest.update(f"{' '.join(pair.source)}\t{' '.join(pair.target)}\n".encode())
    return digest.hexdigest()


def spread_sample(items: Sequence[T], count: int) -> Sequence[T]:
    """Return at most `count` items, at even distances."""
    return items[:: 1 + len(items) // count]


def fixed_sample(items: Sequence[T], count: int, seed: int = _DEV_SEED) -> list[T]:
    """Return `count` random items in their original order. A larger sample holds a smaller."""
    # Python keeps only random() itself stable from version to version.
    rng = random.Random(seed)
    keys = [rng.random() for _ in items]
    drawn = sorted(range(len(items)), key=keys.__getitem__)[:count]
    return [items[at] for at in sorted(drawn)]


def renamed(pair: Pair, words: Mapping[str, str], tokens: Mapping[str, str]) -> Pair:
    return Pair(
        tuple(map(words.get, pair.source, pair.source)),
        tuple(map(tokens.get, pair.target, pair.target)),
        pair.case,
    )
