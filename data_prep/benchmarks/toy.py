"""The synthetic task of Jiang et al., Appendix C.1: some first words are only seen alone."""

from itertools import product

from data_prep.analysis.classes import context_classes
from data_prep.base.pairs import Corpus, Pair
from data_prep.benchmarks.base import BENCHMARKS, Benchmark

_WORDS_PER_SET = 20


def _translated(*words: str) -> Pair:
    return Pair(words, tuple(word.upper() for word in words))


def _load() -> Corpus:
    seen, held_out, second = (
        [f"{stem}{number}" for number in range(_WORDS_PER_SET)] for stem in ("train", "gen", "next")
    )
    return Corpus(
        train=[_translated(word) for word in seen + held_out]
        + [_translated(*words) for words in product(seen, second)],
        test=[_translated(*words) for words in product(held_out, second)],
    )


BENCHMARKS.add("toy", Benchmark(_load, word_classes=context_classes), __name__)
