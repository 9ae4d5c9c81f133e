"""A grammar of the targets, learnt with no knowledge of their language."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache

from data_prep.analysis.counts import always_beside
from data_prep.analysis.slots import Filling, Slots
from data_prep.analysis.syntax import Syntax, has_a_letter, unglued
from data_prep.analysis.tree_rules import TreeRules
from data_prep.base.pairs import Sentence

_TARGETS_REMEMBERED = 2**14


class SequenceRules:
    """The rules of targets that are not trees. A slot is the place after a token."""

    def __init__(self, targets: Sequence[Sentence]) -> None:
        self._targets = targets
        self.arities: dict[str, list[int]] = {}

    @staticmethod
    def fillings(target: Sentence) -> Iterator[Filling]:
        """Yield each token after the last word and its marks, so `YEAR =` differs from `NAME =`."""
        before: Sentence = ()
        for token in target:
            yield before, token
            before = (token,) if has_a_letter(token) else (*before, token)

    @cached_property
    def slots(self) -> Slots:
        return Slots(filling for target in self._targets for filling in self.fillings(target))

    @cached_property
    def _needs(self) -> dict[str, frozenset[str]]:
        """The tokens that always come with each token, as a column needs its table."""
        return always_beside((target, target) for target in self._targets)

    def is_well_formed(self, target: Sentence) -> bool:
        return True

    def supports(self, target: Sentence) -> bool:
        present = set(target)
        has_needs = all(self._needs.get(token, present) <= present for token in present)
        return has_needs and all(map(self.slots.fits, self.fillings(target)))


class TargetGrammar:
    """It tells what is well formed, what training supports, and what is only a guess."""

    def __init__(
        self, targets: Iterable[Sentence], syntax: Syntax, open_classes: Mapping[str, str]
    ) -> None:
        """The targets must be balanced. The tokens of an open class count as one."""
        self._syntax, self._open_classes = syntax, open_classes
        distinct = list(dict.fromkeys(map(self._abstract, targets)))
        self._rules: TreeRules | SequenceRules = SequenceRules(distinct)
        if syntax.makes_trees:
            self._rules = TreeRules(distinct, syntax, set(open_classes.values()))
        self._is_well_formed = lru_cache(_TARGETS_REMEMBERED)(self._rules.is_well_formed)
        self._supports = lru_cache(_TARGETS_REMEMBERED)(self._rules.supports)

    def _abstract(self, target: Sentence) -> Sentence:
        tokens = unglued(target) if self._syntax.makes_trees else target
        return tuple(map(self._open_classes.get, tokens, tokens))

    @property
    def arities(self) -> dict[str, list[int]]:
        """Each function's possible numbers of arguments, as `tree_rules.Arities` describes."""
        found = self._rules.arities
        names = {name: name for name in found.keys() - self._open_classes.values()}
        names |= {token: name for token, name in self._open_classes.items() if name in found}
        return {token: found[names[token]] for token in sorted(names)}

    def takes_a_list(self, function: str) -> bool:
        """Tell whether the function's arguments are told apart by their heads, and not by place."""
        return self._rules.arities.get(function) == []

    def is_well_formed(self, target: Sentence) -> bool:
        """Tell whether it is balanced, and each function has a possible number of arguments."""
        return self._syntax.balanced(target) and self._is_well_formed(self._abstract(target))

    def supports(self, target: Sentence) -> bool:
        """Tell whether it is well formed, and each part has a type that its place takes."""
        return self.is_well_formed(target) and self._supports(self._abstract(target))

    def is_a_guess(self, target: Sentence) -> bool:
        """Tell whether some slot has a filler that training never shows in it."""
        fillings = self._rules.fillings(self._abstract(target))
        return any(filling not in self._rules.slots.cells for filling in fillings)
