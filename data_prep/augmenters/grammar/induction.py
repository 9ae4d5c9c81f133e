"""Finding rules: turn aligned parts of pairs into slots while that shortens the description.

The description is the set of rules, and its length their number of symbols. At first each
distinct pair is a rule. Compare the grammar induction of Shaw et al. (2021).
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import accumulate, pairwise, product

from data_prep.analysis.counts import always_beside
from data_prep.analysis.syntax import Syntax
from data_prep.augmenters.grammar.rules import Rule, Side, Symbol, slots_in
from data_prep.base.pairs import Sentence

# These three bound the time.
_MOST_TEMPLATES = 3_000
_LONGEST_PART = 8
_MOST_WORDS_AROUND_A_PART = 3
# A part that only drops words could attach anywhere, so it must save this share of the whole.
_LEAST_SAVING_BY_DROPPING = 0.002


def _tokens(side: Side) -> Sentence:
    return tuple(symbol for symbol in side if isinstance(symbol, str))


def _outside(side: Side, syntax: Syntax) -> set[Symbol]:
    changes = [syntax.change(symbol) if isinstance(symbol, str) else 0 for symbol in side]
    places = zip(side, changes, accumulate(changes), strict=True)
    return {symbol for symbol, change, depth in places if not (change or depth)}


def _part_test(rules: Sequence[Rule], syntax: Syntax) -> Callable[[Side, Side], bool]:
    """Return a test of whether a source and a target from these rules may be a rule of their own.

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


def _aligned_stretches(target: Side, slots: Sequence[int]) -> Iterator[list[slice]]:
    """Yield each way to cover `slots` in the target by equal stretches with no other slot."""
    places = [at for at, symbol in enumerate(target) if symbol in slots]
    for each in range(len(slots), len(places) + 1):
        starts, length = places[::each], places[each - 1] + 1 - places[0]
        if len(places) % each or len(slots_in(target[starts[0] :][:length])) != each:
            continue
        for before, after in product(range(_MOST_WORDS_AROUND_A_PART + 1), repeat=2):
            stretches = [slice(start - before, start + length + after) for start in starts]
            first = target[stretches[0]]
            if (
                stretches[0].start >= 0
                and stretches[-1].stop <= len(target)
                and len(slots_in(first)) == each
                and all(
                    earlier.stop <= later.start and target[later] == first
                    for earlier, later in pairwise(stretches)
                )
            ):
                yield stretches


def _splits(rule: Rule, may_stand_alone: Callable[[Side, Side], bool]) -> dict[Rule, Rule]:
    """Return each part that can be taken out of the rule, and the rule with a slot for it."""
    found: dict[Rule, Rule] = {}
    source, target = rule
    for start, length in product(range(len(source)), range(2, _LONGEST_PART + 1)):
        span = source[start : start + length]
        if len(span) < length or length == len(source) or not (slots := slots_in(span)):
            continue
        for stretches in _aligned_stretches(target, slots):
            if not may_stand_alone(span, target[stretches[0]]):
                continue
            rest = list(target)
            for stretch in reversed(stretches):
                rest[stretch] = slots[:1]
            outer = (*source[:start], slots[0], *source[start + length :])
            part = Rule.renumbered(span, target[stretches[0]])
            found.setdefault(part, Rule.renumbered(outer, tuple(rest)))
    return found


def induce_rules(templates: Counter[Rule], syntax: Syntax) -> list[Rule]:
    """Take out the part that saves most, until none saves anything."""
    shortest = sorted(templates, key=lambda rule: (len(rule.source), -templates[rule]))
    # A dict, since the order of a set of strings changes from process to process.
    rules = dict.fromkeys(shortest[:_MOST_TEMPLATES])
    splits_of = cache(partial(_splits, may_stand_alone=_part_test(list(rules), syntax)))
    toll = _LEAST_SAVING_BY_DROPPING * sum(rule.size for rule in rules)

    def saving(part: Rule) -> float:
        # A new part that only one rule uses would generalize nothing.
        if len(users[part]) < 2 and part not in rules:
            return 0
        added = {part, *(splits_of(rule)[part] for rule in users[part])}
        saved = sum(r.size for r in users[part]) - sum(r.size for r in added if r not in rules)
        return saved - (toll if part.target == (0,) and part not in rules else 0)

    while True:
        users: dict[Rule, list[Rule]] = defaultdict(list)
        for rule in rules:
            for part in splits_of(rule):
                users[part].append(rule)
        best = max(users, key=saving, default=None)
        if best is None or saving(best) <= 0:
            return [rule for rule in rules if rule.source != (0,) or rule.target != (0,)]
        rules[best] = None
        for rule in users[best]:
            rules.pop(rule, None)
            while best in splits_of(rule):
                rule = splits_of(rule)[best]
            rules[rule] = None
