"""The parts of a target that respect its brackets."""

from collections.abc import Callable, Sequence
from itertools import accumulate

from data_prep.augmenters.grammar.rules import Rule, Side, Symbol
from data_prep.base.pairs import Sentence
from data_prep.formats.brackets import Brackets
from data_prep.words.lexicon import always_beside


def _tokens(side: Side) -> Sentence:
    return tuple(symbol for symbol in side if isinstance(symbol, str))


def _outside(side: Side, brackets: Brackets) -> set[Symbol]:
    changes = [brackets.change(symbol) if isinstance(symbol, str) else 0 for symbol in side]
    places = zip(side, changes, accumulate(changes), strict=True)
    return {symbol for symbol, change, depth in places if not (change or depth)}


def part_test(rules: Sequence[Rule]) -> Callable[[Side, Side], bool]:
    """Whether a source and a target, taken from these rules, may be a rule of their own.

    It must keep brackets whole. If all targets are trees it must be one too: outside its brackets
    stand one slot, and only such tokens as always come with one of its words.
    """
    brackets = Brackets([tokens for rule in rules if (tokens := _tokens(rule.target))])
    implied = always_beside(rules)

    def slots_outside(target: Side) -> int:
        return sum(isinstance(symbol, int) for symbol in _outside(target, brackets))

    trees = brackets.nest and all(slots_outside(rule.target) < 2 for rule in rules)

    def may_stand_alone(source: Side, target: Side) -> bool:
        if not brackets.balanced(_tokens(target)):
            return False
        explained = (implied[word] for word in source if isinstance(word, str))
        return not trees or (
            slots_outside(target) < 2
            and all(isinstance(s, int) for s in _outside(target, brackets).difference(*explained))
        )

    return may_stand_alone
