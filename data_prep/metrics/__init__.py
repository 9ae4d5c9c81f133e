"""Metrics that judge one example at a time. Only such a metric can be a data set's own."""

from collections.abc import Callable

from data_prep.base.pairs import Sentence
from data_prep.base.plugins import Registry
from data_prep.metrics.logical_forms import reformatted_match, semantic_match

EXACT_MATCH = "exact_match"
# It picks a checkpoint without references: how well two passes with dropout agree.
CONSISTENCY = "consistency"
# From an output and its reference to a number from 0 to 1.
EXAMPLE_METRICS = Registry[Callable[[Sentence, Sentence], float]]("metric")
# A user's checks of a source with its target, or with an output.
VALIDATORS = Registry[Callable[[Sentence, Sentence], bool]]("validator")

EXAMPLE_METRICS.add(EXACT_MATCH, tuple.__eq__, __name__)
EXAMPLE_METRICS.add("reformatted_match", reformatted_match, __name__)
EXAMPLE_METRICS.add("semantic_match", semantic_match, __name__)
