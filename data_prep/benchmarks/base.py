"""A source of data, with the settings that its papers use."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from data_prep.analysis.classes import Classes, induce_classes
from data_prep.analysis.corpus import LexiconRule
from data_prep.base.pairs import Corpus, Sentence
from data_prep.base.plugins import Registry
from data_prep.formats import TARGET_FORMATS, TargetFormat
from data_prep.metrics import EXACT_MATCH


@dataclass(frozen=True)
class Hints:
    """What a benchmark tells augmenters, which may know none of its words themselves."""

    # By augmenter: other defaults for its options, and the only words that it renames.
    options: Mapping[str, Mapping[str, object]] = field(default_factory=dict)
    primitives: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # Natural data of a few thousand rows at most, which has hyperparameters of its own.
    has_few_rows: bool = False
    lexicon_rule: LexiconRule = "jiang"
    max_frequency: float = 0.9
    never_mutated: frozenset[str] = frozenset()
    # Stems for the fresh words of the class that a word belongs to.
    pool_names: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Benchmark:
    load: Callable[[], Corpus]
    word_classes: Callable[[Sequence[Sentence]], Classes] = induce_classes
    hints: Hints = field(default_factory=Hints)
    target_formats: Mapping[str, TargetFormat] = field(default_factory=TARGET_FORMATS.copy)
    # Ways to group the test cases: grouping -> case -> group.
    case_groups: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    # From a target and its source, the conjunction on which metrics of meaning are defined.
    logical_form: Callable[[Sentence, Sentence], Sentence] | None = None
    # Its authors ask that the test examples are not published, lest models be trained on them.
    has_a_private_test_set: bool = False
    metric: str = EXACT_MATCH


BENCHMARKS = Registry[Benchmark]("benchmark")
