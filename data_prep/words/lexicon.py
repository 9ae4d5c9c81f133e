"""The lexicon: source words that stand for one target token (Jiang et al., eq. 1 and A.1)."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import TypeVar

from data_prep.base.pairs import Pair

T = TypeVar("T")
Lexicon = dict[str, str]

MAX_SOURCES_PER_TARGET = 3


def always_beside(sides: Iterable[tuple[Iterable[T], Iterable[T]]]) -> dict[T, frozenset[T]]:
    """For each word of the first side, the words that the second side holds every time."""
    companions: dict[T, frozenset[T]] = {}
    for words, others in sides:
        present = frozenset(others)
        for word in set(words):
            companions[word] = companions[word] & present if word in companions else present
    return companions


def induce_lexicon(pairs: Sequence[Pair]) -> Lexicon:
    """IsPrim(v, w) = suff(v, w) and (ness(v, w) or NoWinner(w))."""
    implied = always_beside((pair.source, pair.target) for pair in pairs)
    necessary = always_beside((pair.target, pair.source) for pair in pairs)
    sufficient: dict[str, set[str]] = defaultdict(set)
    for word, tokens in implied.items():
        for token in tokens:
            sufficient[token].add(word)

    candidates: dict[str, list[str]] = defaultdict(list)
    for token, words in sufficient.items():
        primitives = (words & necessary[token]) or words
        if len(primitives) <= MAX_SOURCES_PER_TARGET:
            for word in primitives:
                candidates[word].append(token)

    lexicon = {}
    for word, options in sorted(candidates.items()):
        winners = [token for token in options if word in necessary[token]]
        best = [word] if word in options else winners or options
        if len(best) == 1:
            lexicon[word] = best[0]
    return lexicon


def within_frequency_limits(
    lexicon: Lexicon, pairs: Sequence[Pair], max_share: float, min_count: int
) -> Lexicon:
    """The entries whose word is in at most `max_share`, and at least `min_count`, sentences."""
    counts = Counter(word for pair in pairs for word in set(pair.source))
    return {
        word: token
        for word, token in lexicon.items()
        if min_count <= counts[word] <= max_share * len(pairs)
    }
