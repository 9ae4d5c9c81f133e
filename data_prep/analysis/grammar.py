"""Whether the training targets support a new one. Types are inferred from what fills each slot.

A slot is an argument of a function, or in a plain sequence the place after a token. A filler is
the function, name or token that stands there.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from functools import cache
from itertools import pairwise

from data_prep.analysis.counts import always_beside
from data_prep.analysis.syntax import Node, Syntax
from data_prep.base.pairs import Sentence

Filling = tuple[Hashable, Hashable]

# A slot takes another's fillers if it has been seen with this share of them.
_LEAST_SHARE_TAKEN, _FEWEST_SHARED = 0.7, 2
# A rare slot has shown few of the fillers that it takes, but we assume no fewer than this share.
_LEAST_COVERAGE = 0.4
_MOST_EXPECTED_IF_UNSEEN = 2
_LEAST_SHARE_PASSED_ON = 0.6


class TargetGrammar:
    def __init__(self, targets: Iterable[Sentence], syntax: Syntax) -> None:
        self._syntax, self._passing_on = syntax, set[Hashable]()
        distinct = [target for target in dict.fromkeys(targets) if syntax.balanced(target)]
        self._usual_joints = set().union(*map(self._joints, distinct))
        tokens = {token for target in distinct for token in target if syntax.has_long_names}
        self._functions = tokens.difference(*map(self._plain, distinct))
        # A token of a query needs others, as a column needs its table.
        self._needs: dict[str, frozenset[str]] = {}
        if syntax.makes_trees:
            self._passing_on = self._functions_that_pass_their_type_on(distinct)
        else:
            self._needs = always_beside((target, target) for target in distinct)
        self._fillers: dict[Hashable, Counter[Hashable]] = defaultdict(Counter)
        self._slots: dict[Hashable, list[Hashable]] = defaultdict(list)
        for slot, filler in (each for target in distinct for each in self._fillings(target)):
            if filler not in self._fillers[slot]:
                self._slots[filler].append(slot)
            self._fillers[slot][filler] += 1
        self._fits, self._takes_all_of = cache(self._may_fill), cache(self._is_as_wide_as)

    def is_well_formed(self, target: Sentence) -> bool:
        """Tell whether it is balanced and, among trees, has only brackets that training has."""
        if not self._syntax.balanced(target):
            return False
        if not self._syntax.makes_trees:
            return True
        has_arguments = self._functions.isdisjoint(self._plain(target))
        return has_arguments and self._joints(target) <= self._usual_joints

    def _plain(self, target: Sentence) -> set[str]:
        return {word for *_, node in self._syntax.tree(target).below() for word in node.words}

    def _joints(self, target: Sentence) -> set[Hashable]:
        syntax = self._syntax
        kinds = [syntax.change(token) if syntax.is_syntax(token) else None for token in target]
        tree = syntax.tree(target)
        beside = (two for two in pairwise(["edge", *kinds, "edge"]) if 0 in two or 1 in two)
        roots = "roots", len(tree.children), any(root.head for root in tree.children)
        return {*beside, roots}

    def supports(self, target: Sentence) -> bool:
        if not self._syntax.balanced(target):
            return False
        present = set(target)
        return all(self._needs.get(token, present) <= present for token in present) and all(
            self._fits(*filling) for filling in self._fillings(target)
        )

    def _may_fill(self, slot: Hashable, filler: Hashable) -> bool:
        known = self._slots.get(filler, [])
        return slot in known or any(
            self._takes_all_of(slot, other) and not self._would_have_shown(slot, other, filler)
            for other in known
        )

    def _would_have_shown(self, slot: Hashable, other: Hashable, filler: Hashable) -> bool:
        share = self._fillers[other][filler] / self._fillers[other].total()
        return share * self._fillers[slot].total() > _MOST_EXPECTED_IF_UNSEEN

    def _is_as_wide_as(self, slot: Hashable, other: Hashable) -> bool:
        """Judged against how much of its own range the slot has shown (Good, 1953)."""
        ours, theirs = self._fillers.get(slot, Counter()), self._fillers[other]
        shared = len(ours.keys() & theirs.keys())
        if shared < _FEWEST_SHARED:
            return False
        coverage = 1 - sum(count == 1 for count in ours.values()) / ours.total()
        return shared / (len(theirs) - 1) >= _LEAST_SHARE_TAKEN * max(coverage, _LEAST_COVERAGE)

    def _fillings(self, target: Sentence) -> Iterator[Filling]:
        if not self._syntax.makes_trees:
            yield from _in_a_sequence(target)
            return
        for parent, place, node in self._syntax.tree(target).below():
            yield (parent.head, place), _label(node, target)
            while node.head in self._passing_on and node.children:
                node = node.children[0]
                yield (parent.head, place), _label(node, target)

    def _functions_that_pass_their_type_on(self, targets: list[Sentence]) -> set[Hashable]:
        """Such as `largest`, whose first argument can mostly stand where it stands itself."""
        direct, through = set(), defaultdict(set)
        for target in targets:
            for parent, place, node in self._syntax.tree(target).below():
                direct.add(((parent.head, place), _label(node, target)))
                if node.children:
                    through[node.head].add(((parent.head, place), _label(node.children[0], target)))
        return {
            head
            for head, found in through.items()
            if len(found & direct) >= _LEAST_SHARE_PASSED_ON * len(found)
        }


def _label(node: Node, target: Sentence) -> Hashable:
    return node.head or target[node.start : node.end]


def _in_a_sequence(target: Sentence) -> Iterator[Filling]:
    """A slot is the last word with the marks after it, so `YEAR =` differs from `NAME =`."""
    before: Sentence = ()
    for token in target:
        yield before, token
        before = (token,) if any(map(str.isalnum, token)) else (*before, token)
