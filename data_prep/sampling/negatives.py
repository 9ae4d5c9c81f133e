"""MET's negatives: for a training pair, another source that must not give its target."""

import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from data_prep.base.errors import InputError, choose
from data_prep.base.notices import Notice
from data_prep.base.pairs import Sentence
from data_prep.base.plugins import Registry
from data_prep.sampling.edits import Editor
from data_prep.sampling.evidence import Evidence

Draw = Callable[[Sentence, Sentence, random.Random], Sentence | None]
DEFAULT_RULE, DEFAULT_EDITS = "evidence", "substitute"
NEGATIVE = "negative"
# `met run` gives fairseq its seed times this, since fairseq adds the update's number to a seed.
SEED_SPACING = 1_000_000

_PAIRS_SAMPLED, _ALMOST_NONE = 500, 0.05
_ADVICE = {
    "evidence": "; it needs two words of one class that training shows to differ in meaning",
    "classes": "; it needs a word class with two words",
}


class Training(NamedTuple):
    """What a rule for negatives may learn from."""

    targets_of: Mapping[Sentence, Sequence[Sentence]]
    # It finds the word classes, which takes time, and which a user's rule does not need.
    editor: Callable[[], Editor]
    # The entries that the user vouches for.
    lexicon: Mapping[str, str]


def _from_classes(training: Training) -> Draw:
    """Apply the paper's rule, which assumes that no two sources mean the same."""
    editor = training.editor()

    def draw(source: Sentence, target: Sentence, rng: random.Random) -> Sentence | None:
        edit = next(editor.edits(source, rng), None)
        return edit.applied_to(source) if edit else None

    return draw


def _from_evidence(training: Training) -> Draw:
    editor = training.editor()
    evidence = Evidence(training.targets_of, editor.class_of, training.lexicon)

    def draw(source: Sentence, target: Sentence, rng: random.Random) -> Sentence | None:
        for edit in editor.edits(source, rng):
            if evidence.supports(edit, source, target):
                return edit.applied_to(source)
        return None

    return draw


NEGATIVES: Registry[Callable[[Training], Draw]] = Registry("rule for negatives")
NEGATIVES.add("evidence", _from_evidence, __name__)
NEGATIVES.add("classes", _from_classes, __name__)


def generator(purpose: str, seed: int, epoch: int, row: int) -> random.Random:
    """Return an example's own generator, so that batches and workers cannot change a draw.

    Seed 2 of `met run` and fairseq's own --seed 2 get the same one.
    """
    if seed < SEED_SPACING:
        seed *= SEED_SPACING
    return random.Random(f"{purpose} {seed} {epoch} {row}")


class NegativeSampler:
    def __init__(
        self,
        pairs: Iterable[tuple[Sentence, Sentence]],
        classes: Callable[[], Mapping[str, str]],
        rule: str = DEFAULT_RULE,
        edits: str = DEFAULT_EDITS,
        lexicon: Mapping[str, str] = {},
    ) -> None:
        self._rule, self._pairs = rule, list(pairs)
        self._targets_of: dict[Sentence, list[Sentence]] = {}
        for source, target in dict.fromkeys(self._pairs):
            self._targets_of.setdefault(source, []).append(target)
        training = Training(self._targets_of, lambda: Editor(classes(), edits.split(",")), lexicon)
        self._draw = choose("--met-negatives", rule, NEGATIVES)(training)

    def draw(self, source: Sentence, target: Sentence, rng: random.Random) -> Sentence | None:
        """Return the rule's negative, unless it has none or training pairs it with this target."""
        negative = self._draw(source, target, rng)
        if not negative or target in self._targets_of.get(negative, ()):
            return None
        return negative

    def for_row(self, row: int, seed: int, epoch: int) -> Sentence | None:
        """Return the negative that training draws for a pair. Epochs count from 1."""
        return self.draw(*self._pairs[row], generator(NEGATIVE, seed, epoch, row))

    @cached_property
    def coverage(self) -> float:
        """The share of the pairs that get a negative, in a fixed sample."""
        rng = random.Random(0)
        sample = rng.sample(self._pairs, min(len(self._pairs), _PAIRS_SAMPLED))
        return sum(self.draw(*pair, rng) is not None for pair in sample) / len(sample)

    def check(self) -> Notice | None:
        """Return a notice if almost no pair has a negative, and refuse data in which none has."""
        if self.coverage >= _ALMOST_NONE:
            return None
        advice = _ADVICE.get(self._rule, "")
        if not self.coverage:
            raise InputError(
                f"--met-negatives {self._rule} finds no negative for MET in this data{advice}"
            )
        text = (
            f"--met-negatives {self._rule} finds a negative for only {self.coverage:.1%} of the "
            f"training pairs, so MET will train almost as the baseline does{advice}"
        )
        return Notice("few_negatives", "changes the reading", text)
