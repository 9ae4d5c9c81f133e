"""Tokens that act as brackets in the targets, and the parts of a target that respect them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import accumulate, chain, permutations

from data_prep.augmenters.grammar.rules import Rule, Side, Symbol
from data_prep.words.lexicon import always_beside

_LEAST_BRACKETS_PER_TARGET = 0.1

Brackets = Sequence[tuple[str, str]]


def _depths(side: Side, opening: str, closing: str) -> list[int]:
    return list(accumulate((symbol == opening) - (symbol == closing) for symbol in side))


def _is_balanced(side: Side, brackets: Brackets) -> bool:
    depths = (_depths(side, *pair) for pair in brackets)
    return all(min(depth) >= 0 == depth[-1] for depth in depths)


def _find_brackets(targets: Sequence[Side]) -> Brackets:
    """Two tokens that pair up in every target, and nest in some."""
    counts = Counter(symbol for target in targets for symbol in target if isinstance(symbol, str))
    by_count: dict[int, list[str]] = defaultdict(list)
    for token, count in counts.items():
        by_count[count].append(token)
    return [
        pair
        for count, tokens in by_count.items()
        if count >= _LEAST_BRACKETS_PER_TARGET * len(targets)
        for pair in permutations(tokens, 2)
        if all(_is_balanced(target, [pair]) for target in targets)
        and any(max(_depths(target, *pair)) > 1 for target in targets)
    ]


def _outside(side: Side, brackets: Brackets) -> set[Symbol]:
    depths = zip(side, *(_depths(side, *pair) for pair in brackets), strict=True)
    return {symbol for symbol, *each in depths if not any(each)} - set(chain(*brackets))


def part_test(rules: Sequence[Rule]) -> Callable[[Side, Side], bool]:
    """Whether a source and a target, taken from these rules, may be a rule of their own.

    It must keep brackets whole. If all targets are trees it must be one too: outside its brackets
    stand one slot, and only such tokens as always come with one of its words.
    """
    brackets = _find_brackets([rule.target for rule in rules])
    implied = always_beside(rules)

    def slots_outside(target: Side) -> int:
        return sum(isinstance(symbol, int) for symbol in _outside(target, brackets))

    trees = brackets and all(slots_outside(rule.target) < 2 for rule in rules)

    def may_stand_alone(source: Side, target: Side) -> bool:
        if not _is_balanced(target, brackets):
            return False
        explained = (implied[word] for word in source if isinstance(word, str))
        return not trees or (
            slots_outside(target) < 2
            and all(isinstance(s, int) for s in _outside(target, brackets).difference(*explained))
        )

    return may_stand_alone
