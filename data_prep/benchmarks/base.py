"""A source of data, with the settings that its papers use."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from data_prep.classes import Classes, induce_classes
from data_prep.pairs import Corpus, Sentence
from data_prep.target_formats import TARGET_FORMATS, TargetFormat


@dataclass(frozen=True)
class AugmenterDefaults:
    """None leaves the choice to the augmenter, or to the lexicon and its frequency limits."""

    variants: int | None = None
    copies: int | None = None
    primitives: Sequence[str] | None = None


@dataclass(frozen=True)
class Benchmark:
    load: Callable[[], Corpus]
    word_classes: Callable[[Sequence[Sentence]], Classes] = induce_classes
    max_frequency: float = 0.9
    never_mutated: frozenset[str] = frozenset()
    augmenter_defaults: Mapping[str, AugmenterDefaults] = field(default_factory=dict)
    pool_names: Mapping[str, str] = field(default_factory=dict)
    target_formats: Mapping[str, TargetFormat] = field(default_factory=TARGET_FORMATS.copy)
    # Ways to group the test cases: grouping -> case -> group.
    case_groups: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
