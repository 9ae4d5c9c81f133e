"""The parts of a target that respect its brackets."""

from collections.abc import Callable, Sequence
from itertools import accumulate

from data_prep.analysis.counts import always_beside
from data_prep.analysis.syntax import Syntax
from data_prep.augmenters.grammar.rules import Rule, Side, Symbol
from data_prep.base.pairs import Sentence


def _tokens(side: Side) -> Sentence:
    return tuple(symbol for symbol in side if isinstance(symbol, str))


def _outside(side: Side, syntax: Syntax) -> set[Symbol]:
    changes = [syntax.change(symbol) if isinstance(symbol, str) else 0 for symbol in side]
    places = zip(side, changes, accumulate(changes), strict=True)
    return {symbol for symbol, change, depth in places if not (change or depth)}


def part_test(rules: Sequence[Rule], syntax: Syntax) -> Callable[[Side, Side], bool]:
    """Whether a source and a target, taken from these rules, may be a rule of their own.

    It must keep brackets whole. If all targets are trees it must be one too: outside its brackets
    stand one slot, and only such tokens as always come with one of its words.
    """
    implied = always_beside(rules)

    def slots_outside(target: Side) -> int:
        return sum(isinstance(symbol, int) for symbol in _outside(target, syntax))

    trees = syntax.nests and all(slots_outside(rule.target) < 2 for rule in rules)

    def may_stand_alone(source: Side, target: Side) -> bool:
        if not syntax.balanced(_tokens(target)):
            return False
        explained = (implied[word] for word in source if isinstance(word, str))
        return not trees or (
            slots_outside(target) < 2
            and all(isinstance(s, int) for s in _outside(target, syntax).difference(*explained))
        )

    return may_stand_alone
