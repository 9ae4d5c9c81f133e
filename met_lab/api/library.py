"""The augmenters and MET's negatives for a user's own training script; see docs/library.md."""

import operator
import re
import warnings
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import SupportsIndex

from data_prep.base.errors import InputError, choose
from data_prep.base.pairs import Pair, source_words
from data_prep.base.plugins import PluginNames, load_plugins
from data_prep.benchmarks import find_target_format
from data_prep.preparation.options import SHARED_OPTIONS, PrepareOptions
from data_prep.preparation.training import build_training, check_reversible
from data_prep.readers.rows import pairs_of
from data_prep.sampling import negatives

Row = Sequence[str] | Mapping[str, str]

# The other options of `met prepare` read files of pairs, or choose the dev and test sets.
_OPTIONS = (
    *("benchmark", "split_punctuation", "target_format", "validator"),
    *("lexicon", "lexicon_rule", "classes", "encoding", *SHARED_OPTIONS),
)


class AugmentedPairs(list[tuple[str, str]]):
    """A list of pairs that also keeps what NegativeSampler cannot find again from them."""

    classes: dict[str, str]
    given_lexicon: dict[str, str]
    # What `met prepare` would print.
    notes: list[str]


def _read(rows: Iterable[Row]) -> tuple[list[tuple[str, str]], list[Pair]]:
    """Return the pairs as they were written, and split into words as those of a file are."""
    texts = []
    for number, row in enumerate(rows, 1):
        match row:
            case (str(source), str(target)) | {"source": str(source), "target": str(target)}:
                texts.append((source, target))
            case _:
                raise InputError(f"pair {number} is {row!r:.60}, not (source, target) as strings")
    if not texts:
        raise InputError("there are no pairs")
    return texts, pairs_of(texts, "the pairs")


def augment(
    pairs: Iterable[Row],
    augmenter: str,
    *,
    seed: int = 1,
    reserved: Collection[str] = (),
    plugin: PluginNames = None,
    set: Mapping[str, object] | None = None,
    **options: object,
) -> AugmentedPairs:
    """Return the training set that `met run --augment AUGMENTER` makes of these pairs.

    No made-up word is one of `reserved`. `options` and `set` are those of `met prepare`.
    """
    load_plugins(plugin)
    values = {**options, **(set or {})}
    for name in values:
        if "." not in name:
            choose("option", name, dict.fromkeys(_OPTIONS))
    checked = PrepareOptions.in_memory(values | {"augment": augmenter, "seed": seed})
    _, given = _read(pairs)
    if checked.benchmark:
        target_format = find_target_format(checked.format_name, checked.benchmark)
        check_reversible(given, checked.format_name, target_format)
    training = build_training(given, checked, reserved=reserved)
    augmented = AugmentedPairs((" ".join(p.source), " ".join(p.target)) for p in training.pairs)
    augmented.classes, augmented.given_lexicon = training.classes, training.given_lexicon
    augmented.notes = training.notes + [notice.text for notice in training.notices]
    return augmented


class NegativeSampler:
    """Draws the negatives that `met run --method met` trains on with the same pairs and seed."""

    def __init__(
        self,
        pairs: Iterable[Row],
        *,
        seed: int = 1,
        met_negatives: str = negatives.DEFAULT_RULE,
        met_edits: str = negatives.DEFAULT_EDITS,
        plugin: PluginNames = None,
    ) -> None:
        self.pairs, self._split = _read(pairs)
        self._seed, self._plugin = operator.index(seed), plugin
        self._rule, self._edits = met_negatives, met_edits
        words = source_words(self._split)
        if not (isinstance(pairs, AugmentedPairs) and words <= pairs.classes.keys()):
            pairs = augment(self.pairs, "none")
        self._classes = {word: name for word, name in pairs.classes.items() if word in words}
        self._lexicon = pairs.given_lexicon
        if notice := self._sampler.check():
            warnings.warn(notice.text, stacklevel=2)

    @cached_property
    def _sampler(self) -> negatives.NegativeSampler:
        load_plugins(self._plugin)
        pairs = ((pair.source, pair.target) for pair in self._split)
        return negatives.NegativeSampler(
            pairs, lambda: self._classes, self._rule, self._edits, self._lexicon
        )

    def __getstate__(self) -> dict[str, object]:
        """Leave out the rule, which pickle cannot send to a DataLoader's workers."""
        return {name: value for name, value in vars(self).items() if name != "_sampler"}

    def draw(self, index: SupportsIndex, epoch: int) -> str | None:
        """Return a source that must not give the target of `pairs[index]`, or None.

        Epochs count from 1.
        """
        row = range(len(self.pairs))[index]
        words = self._sampler.for_row(row, self._seed, operator.index(epoch))
        if words is None:
            return None
        # It keeps the source's line breaks, or their absence would give a negative away.
        spaces = re.split(r"\S+", self.pairs[row][0])
        if len(spaces) != len(words) + 1:
            return " ".join(words)
        return "".join(space + word for space, word in zip(spaces, [*words, ""], strict=True))
