"""Scores beside exact match, each in percent."""

from collections.abc import Callable, Sequence
from typing import Any

from data_prep.base.pairs import Sentence
from data_prep.base.plugins import Registry

# From all outputs and all references.
Metric = Callable[[Sequence[Sentence], Sequence[Sentence]], float]
METRICS = Registry[Metric]("metric")
_ROWS_AT_ONCE = 200


def _corpus_score(metric: Any, *sides: Sequence[Sentence]) -> float:
    """Score in chunks, since sacrebleu's corpus_score holds every reference's n-grams at once."""
    counts = []
    for start in range(0, len(sides[0]), _ROWS_AT_ONCE):
        outputs, references = (list(map(" ".join, s[start : start + _ROWS_AT_ONCE])) for s in sides)
        counts += metric._extract_corpus_statistics(outputs, [references])
    return metric._aggregate_and_compute(counts).score


def _bleu(outputs: Sequence[Sentence], references: Sequence[Sentence]) -> float:
    from sacrebleu.metrics import BLEU

    return _corpus_score(BLEU(tokenize="none", force=True), outputs, references)


def _chrf(outputs: Sequence[Sentence], references: Sequence[Sentence]) -> float:
    from sacrebleu.metrics import CHRF

    return _corpus_score(CHRF(), outputs, references)


METRICS.add("bleu", _bleu, __name__)
METRICS.add("chrf", _chrf, __name__)
