"""A chart parser: the derivations of a source, each with the target that it gives."""

from collections import defaultdict
from collections.abc import Sequence

from data_prep.augmenters.grammar.rules import ROOT, BySlot, Derivation, Rule, Slot, Symbol, filled
from data_prep.base.pairs import Pair, Sentence

_MOST_DERIVATIONS_OF_A_SPAN = 24
_LEAST_SUPPORT = 1e-3
_NOT_PREFERRED = 0.3


class Parser:
    def __init__(self, rules: Sequence[Rule]) -> None:
        self.rules = rules
        self._words = [{s for s in rule.source if isinstance(s, str)} for rule in rules]
        self._starting_with: dict[Symbol, list[int]] = defaultdict(list)
        # A rule whose source is a slot alone stands only at the root, or it could loop.
        self._wrappers: list[int] = []
        for number, rule in enumerate(rules):
            group = self._wrappers if rule.source == (0,) else self._starting_with[rule.source[0]]
            group.append(number)

    def derivations(self, pair: Pair, preferred: BySlot) -> list[Derivation]:
        """Return the pair's derivations. Any rule may fill any slot, but `preferred` come first."""
        found = _Chart(self, pair.source, preferred, f" {' '.join(pair.target)} ").whole()
        return [derivation for derivation in found if derivation.target == pair.target]

    def readings(self, source: Sentence, supports: BySlot) -> list[Derivation]:
        """Return the best derivation of each target that the source could have, best first."""
        best: dict[Sentence, Derivation] = {}
        for derivation in _best_first(_Chart(self, source, supports, None).whole()):
            best.setdefault(derivation.target, derivation)
        return list(best.values())


def _best_first(derivations: list[Derivation]) -> list[Derivation]:
    return sorted(derivations, key=lambda derivation: -derivation.support)


class _Chart:
    """Filled from the last word to the first, so that all but a rule's first slot can look up.

    With `within`, a known target, it keeps only derivations that give a part of it.
    """

    def __init__(
        self, parser: Parser, source: Sentence, supports: BySlot, within: str | None
    ) -> None:
        self._parser, self._source, self._supports, self._within = parser, source, supports, within
        # Derivations by the start of their span, and then by its end.
        self._spans: list[dict[int, list[Derivation]]] = [{} for _ in range(len(source) + 1)]

    def whole(self) -> list[Derivation]:
        parser, words, length = self._parser, set(self._source), len(self._source)
        slot_first = [n for n in parser._starting_with.get(0, ()) if parser._words[n] <= words]
        for start in reversed(range(length)):
            ends = self._spans[start]
            for rule in parser._starting_with.get(self._source[start], ()):
                if parser._words[rule] <= words:
                    self._match(rule, 1, start + 1, (), 1.0, ends)
            for end in range(start + 1, length + 1):
                if end in ends:
                    ends[end] = self._pruned(ends[end])
                    for rule in slot_first:
                        self._fill(rule, 0, end, (), 1.0, ends[end], ends)
        wrapped: dict[int, list[Derivation]] = {}
        whole = self._spans[0].get(length, [])
        for rule in parser._wrappers:
            self._fill(rule, 0, length, (), 1.0, whole, wrapped)
        return [
            each._replace(support=each.support * support)
            for each in whole + wrapped.get(length, [])
            if (support := self._support(ROOT, each.rule))
        ]

    def _support(self, slot: Slot, rule: int) -> float:
        return self._supports.get(slot, {}).get(rule, _NOT_PREFERRED if self._within else 0.0)

    def _pruned(self, derivations: list[Derivation]) -> list[Derivation]:
        derivations = _best_first(derivations)
        if not self._within:
            best: dict[tuple[int, Sentence], Derivation] = {}
            for each in derivations:
                best.setdefault((each.rule, each.target), each)
            derivations = list(best.values())
        return derivations[:_MOST_DERIVATIONS_OF_A_SPAN]

    def _fill(
        self,
        rule: int,
        symbol: int,
        end: int,
        children: tuple[Derivation, ...],
        support: float,
        fillers: list[Derivation],
        found: dict[int, list[Derivation]],
    ) -> None:
        """Go on with each of `fillers`, which end at `end`, in the rule's next slot."""
        for child in fillers:
            joint = support * child.support * self._support((rule, len(children)), child.rule)
            if self._within or joint >= _LEAST_SUPPORT:
                self._match(rule, symbol + 1, end, (*children, child), joint, found)

    def _match(
        self,
        rule: int,
        symbol: int,
        at: int,
        children: tuple[Derivation, ...],
        support: float,
        found: dict[int, list[Derivation]],
    ) -> None:
        """Match the rule's source from its `symbol` on, at word `at`; add to `found` by end."""
        source, target = self._parser.rules[rule]
        while symbol < len(source):
            if isinstance(source[symbol], int):
                for end, fillers in self._spans[at].items():
                    self._fill(rule, symbol, end, children, support, fillers, found)
                return
            if at == len(self._source) or self._source[at] != source[symbol]:
                return
            symbol, at = symbol + 1, at + 1
        output = filled(target, [child.target for child in children])
        if self._within is None or f" {' '.join(output)} " in self._within:
            found.setdefault(at, []).append(Derivation(rule, children, output, support))
