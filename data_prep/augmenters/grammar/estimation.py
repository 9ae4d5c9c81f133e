"""Which rule may fill which slot: those seen there, and those seen in slots that are like it."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, groupby, permutations

from data_prep.analysis.classes import Classes
from data_prep.augmenters.grammar.parsing import Parser
from data_prep.augmenters.grammar.rules import (
    ROOT,
    BySlot,
    Derivation,
    Filling,
    Rule,
    Slot,
    slots_in,
)
from data_prep.base.pairs import Pair

_EM_ROUNDS = 15
_HOPELESS = math.log(1e-6)
_LEAST_LIKENESS = 0.4
_SHARPNESS = 4

Fillings = tuple[Filling, ...]


@dataclass
class Grammar:
    parser: Parser
    # How often each rule filled each slot in training.
    counts: BySlot
    # 1 for those, and less for fillings that training only suggests.
    supports: BySlot
    # The share of the distinct training pairs that it derives.
    derived: float

    @property
    def rules(self) -> Sequence[Rule]:
        return self.parser.rules

    @property
    def derived_percent(self) -> float:
        """Never rounded up to 100, which means every pair."""
        return 100.0 if self.derived == 1 else min(round(100 * self.derived, 2), 99.99)

    def lines(self) -> Iterator[str]:
        """Yield the grammar for a person to read."""
        yield f"# This grammar derives {self.derived_percent:g}% of the distinct training pairs."
        yield "# Under a rule, each slot lists the rules that may fill it. A * marks those that"
        yield "# training never showed there."
        used = sorted({rule for fillers in self.counts.values() for rule in fillers})
        name = {rule: f"r{number}" for number, rule in enumerate(used, 1)}

        def fillers(slot: Slot) -> str:
            allowed = sorted(self.supports[slot])
            return " ".join(
                name[rule] if rule in self.counts[slot] else f"{name[rule]}*" for rule in allowed
            )

        yield f"\na pair: {fillers(ROOT)}\n"
        for rule in used:
            yield f"{name[rule]}: {self.rules[rule]}"
            for slot in slots_in(self.rules[rule].source):
                yield f"    [{slot + 1}]: {fillers((rule, slot))}"


def _by_slot(counts: Iterable[tuple[Filling, float]]) -> BySlot:
    table: BySlot = defaultdict(dict)
    for (slot, rule), count in counts:
        table[slot][rule] = table[slot].get(rule, 0) + count
    return dict(table)


def _likeliest(
    rows: Sequence[Mapping[Fillings, float]], earlier: Counter[Filling]
) -> list[Fillings]:
    """Pick one of each row's derivations, by expectation maximization of p(rule | slot)."""
    for _ in range(_EM_ROUNDS):
        expected: dict[Filling, float] = defaultdict(float, earlier)
        for row in rows:
            total = sum(row.values())
            for fillings, weight in row.items():
                for filling in fillings:
                    expected[filling] += weight / total
        totals = {slot: sum(each.values()) for slot, each in _by_slot(expected.items()).items()}
        probability = {f: count / totals[f[0]] for f, count in expected.items()}
        rows = [_reweighted(row, probability) if len(row) > 1 else row for row in rows]
    return [max(row, key=row.__getitem__) for row in rows]


def _reweighted(
    row: Iterable[Fillings], probability: Mapping[Filling, float]
) -> dict[Fillings, float]:
    logs = {each: sum(math.log(probability[filling]) for filling in each) for each in row}
    best = max(logs.values())
    return {each: math.exp(log - best) for each, log in logs.items() if log - best > _HOPELESS}


def _derive(parser: Parser, pairs: Sequence[Pair], classes: Classes) -> list[Fillings]:
    """Return the likeliest derivation of each pair that the grammar can parse.

    A long pair has too many derivations to list, so it prefers the fillings of shorter pairs.
    """
    # The words of a class count as one, or a slot would gain from memorizing its own.
    first_of_class: dict[str | None, int] = {}
    counted_as = [
        number
        if slots_in(rule.source)
        else first_of_class.setdefault(classes.get(str(rule.source[0])), number)
        for number, rule in enumerate(parser.rules)
    ]

    def shape(derivation: Derivation) -> Fillings:
        return tuple((slot, counted_as[rule]) for slot, rule in derivation.fillings())

    chosen: list[Fillings] = []
    counts: Counter[Filling] = Counter()
    for _, same_length in groupby(sorted(pairs, key=_source_length), _source_length):
        seen = _by_slot(dict.fromkeys(chain.from_iterable(chosen), 1.0).items())
        found = filter(None, (parser.derivations(pair, seen) for pair in same_length))
        rows = [{shape(each): each for each in reversed(row)} for row in found]
        weighted = [{key: each.support for key, each in row.items()} for row in rows]
        best = _likeliest(weighted, counts)
        counts.update(chain.from_iterable(best))
        chosen += [tuple(row[key].fillings()) for row, key in zip(rows, best, strict=True)]
    return chosen


def _source_length(pair: Pair) -> int:
    return len(pair.source)


def _supports(counts: BySlot, rules: Sequence[Rule]) -> BySlot:
    """Weigh the rules that each slot may take: its own, and those of slots with many of them.

    For words, only words are compared. For other rules, all the words together count as one.
    """
    words = {s: {r for r in counts[s] if not slots_in(rules[r].source)} for s in counts}
    phrases = {s: {r for r in counts[s] if len(rules[r].source) > 1} - words[s] for s in counts}
    supports = {slot: dict.fromkeys(fillers, 1.0) for slot, fillers in counts.items()}
    for slot, other in permutations(counts, 2):
        in_words = len(words[slot] & words[other]) / max(len(words[other]), 1)
        kinds = len(phrases[other]) + bool(words[other])
        in_all = (len(phrases[slot] & phrases[other]) + in_words) / max(kinds, 1)
        for fillers, likeness in ((words[other], in_words), (phrases[other], in_all)):
            for rule in sorted(fillers) if likeness >= _LEAST_LIKENESS else ():
                supports[slot][rule] = max(supports[slot].get(rule, 0), likeness**_SHARPNESS)
    return supports


def _refuted(grammar: Grammar, pairs: Sequence[Pair]) -> set[Filling]:
    """Unseen fillings that alone would give a training source a wrong target."""
    known, refuted = {(pair.source, pair.target) for pair in pairs}, set()
    for pair in pairs:
        for reading in grammar.parser.readings(pair.source, grammar.supports):
            if (pair.source, reading.target) not in known:
                unseen = {f for f in reading.fillings() if f[1] not in grammar.counts[f[0]]}
                if len(unseen) == 1:
                    refuted |= unseen
    return refuted


def estimate_grammar(rules: Sequence[Rule], pairs: Sequence[Pair], classes: Classes) -> Grammar:
    """Count which rule fills which slot, leaving out a rule that serves only one pair."""
    parser = Parser(rules)
    chosen = _derive(parser, pairs, classes)
    uses = Counter(rule for fillings in chosen for rule in {rule for _, rule in fillings})
    lone = {rule for rule, count in uses.items() if count < 2 and len(rules[rule].source) > 1}
    chosen = [fillings for fillings in chosen if lone.isdisjoint(rule for _, rule in fillings)]
    counts = _by_slot((filling, 1) for fillings in chosen for filling in fillings)
    grammar = Grammar(parser, counts, _supports(counts, rules), len(chosen) / len(pairs))
    for slot, rule in _refuted(grammar, pairs):
        del grammar.supports[slot][rule]
    return grammar
