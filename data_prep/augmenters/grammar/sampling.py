"""New pairs from a grammar, deeper and longer than those it came from."""

import random
from collections.abc import Iterator, Sequence
from itertools import accumulate
from statistics import fmean

from data_prep.augmenters.base import Request
from data_prep.augmenters.grammar.estimation import Grammar
from data_prep.augmenters.grammar.rules import ROOT, BySlot, Slot, filled, slots_in
from data_prep.base.limits import MAX_SENTENCE_TOKENS
from data_prep.base.pairs import Pair, Sentence

_LONGER = 3
_DEEPEST = 16
_DEEP_SHARE = 0.5
# A recursion that training never shows is mostly no part of the language, and would flood it.
_UNSEEN_RECURSION = 0.02
# A pair is kept when no other target of its source has more than this share of its support.
_RIVAL_SHARE = 0.5
_DRAWS_PER_PAIR = 10
# A grammar that is this unsure of its own first samples is wrong, and slow to parse with.
_TRIAL_SOURCES, _LEAST_SURE_SHARE = 300, 0.25

_Choices = tuple[list[int], list[float]]


class TooAmbiguous(Exception):
    """The message gives the evidence."""


class _TooLong(Exception):
    pass


def _descendants(fillers: BySlot) -> dict[int, set[int]]:
    """Return, for each rule with slots, all rules that can stand somewhere inside it."""
    below: dict[int, set[int]] = {}
    for (rule, _), rules in fillers.items():
        below.setdefault(rule, set()).update(rules)
    for between in below:
        for inside in below.values():
            if between in inside:
                inside |= below[between]
    return below


def _recursive_groups(grammar: Grammar) -> list[frozenset[int]]:
    """Sets of rules that training shows inside one another."""
    below = _descendants(grammar.counts)
    groups = (
        frozenset(other for other in rules if rule in below.get(other, ()))
        for rule, rules in below.items()
    )
    return [group for group in dict.fromkeys(groups) if group]


def _weights(grammar: Grammar, slot: Slot, below: dict[int, set[int]]) -> dict[int, float]:
    """Weigh a slot's rules by the square root of their share. Its words split one share evenly."""
    counts, supports = grammar.counts, grammar.supports[slot]

    def share(rules: Sequence[int], where: Slot) -> float:
        return sum(counts[where].get(rule, 0) for rule in rules) / sum(counts[where].values())

    words = [rule for rule in supports if rule not in below]
    weights = dict.fromkeys(words, max(share(words, slot), 0.01) ** 0.5 / max(len(words), 1))
    for rule in filter(below.__contains__, supports):
        if rule in counts[slot]:
            weights[rule] = share([rule], slot) ** 0.5
        else:
            weights[rule] = fmean(share([rule], s) for s in counts if rule in counts[s]) ** 0.5
            weights[rule] *= _UNSEEN_RECURSION if slot[0] in below[rule] else 1
    return {rule: weight * supports[rule] for rule, weight in weights.items()}


class _Sampler:
    def __init__(self, grammar: Grammar, longest: Sequence[int], rng: random.Random) -> None:
        self._rules, self._longest, self._rng = grammar.rules, longest, rng
        below = _descendants(grammar.supports)
        weights = {slot: _weights(grammar, slot, below) for slot in grammar.supports}

        def choices(allowed: frozenset[int] | None) -> dict[Slot, _Choices]:
            kept = {
                s: [r for r in w if allowed is None or r in allowed] for s, w in weights.items()
            }
            return {
                slot: (rules, list(accumulate(weights[slot][rule] for rule in rules)))
                for slot, rules in kept.items()
                if rules
            }

        self._free = choices(None)
        self._recursions = [choices(group) for group in _recursive_groups(grammar)]
        self._recursion: dict[Slot, _Choices] = {}
        self._nestings = self._nodes = 0

    def draw(self) -> Pair | None:
        """Draw a pair. Some draws first repeat one recursion a random number of times."""
        self._nestings, self._nodes = 0, 0
        if self._recursions and self._rng.random() < _DEEP_SHARE:
            self._recursion = self._rng.choice(self._recursions)
            self._nestings = self._rng.randint(1, _DEEPEST)
        try:
            source, target = self._expand(ROOT)
        except (_TooLong, RecursionError):
            return None
        return Pair(source, target)

    def _expand(self, slot: Slot) -> list[Sentence]:
        self._nodes += 1
        if self._nodes > 2 * self._longest[0]:
            raise _TooLong
        nests = self._nestings > 0 and slot in self._recursion
        self._nestings -= nests
        rules, weights = (self._recursion if nests else self._free)[slot]
        (number,) = self._rng.choices(rules, cum_weights=weights)
        rule = self._rules[number]
        children = [self._expand((number, inner)) for inner in slots_in(rule.source)]
        sides = [filled(side, [child[at] for child in children]) for at, side in enumerate(rule)]
        if any(len(side) > limit for side, limit in zip(sides, self._longest, strict=True)):
            raise _TooLong
        return sides


def sample_pairs(
    grammar: Grammar, training: Sequence[Pair], count: int, request: Request, checked: bool
) -> Iterator[Pair]:
    """Yield up to `count` pairs with new sources, whose targets the grammar is sure of."""
    longest = [
        min(_LONGER * max(len(pair[side]) for pair in training), MAX_SENTENCE_TOKENS)
        for side in (0, 1)
    ]
    sampler, seen = _Sampler(grammar, longest, request.rng), {pair.source for pair in training}
    check = request.analysis.supports if checked else None
    parsed = kept = 0
    for _ in request.counted(range(_DRAWS_PER_PAIR * count), "drawing"):
        pair = sampler.draw()
        if pair is None or pair.source in seen or not request.accepts(pair, check):
            continue
        if parsed == _TRIAL_SOURCES and kept < _LEAST_SURE_SHARE * parsed:
            raise TooAmbiguous(f"gives {1 - kept / parsed:.0%} of its samples several targets")
        parsed += 1
        readings = grammar.parser.readings(pair.source, grammar.supports)
        rivals = (each.support for each in readings if each.target != pair.target)
        if readings and max(rivals, default=0) < _RIVAL_SHARE * readings[0].support:
            seen.add(pair.source)
            yield pair
            kept += 1
            if kept == count:
                return
