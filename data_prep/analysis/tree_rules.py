"""The rules of targets that are trees. A slot is an argument of a function."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import chain, pairwise, product
from statistics import fmean
from typing import NamedTuple

from data_prep.analysis.slots import Filling, Slots
from data_prep.analysis.syntax import Node, Syntax
from data_prep.base.pairs import Sentence, spread_sample

# Each function's possible numbers of arguments, and under "" those of a whole target.
# A function with none listed takes a list of any length. Any other word takes no argument.
Arities = Mapping[str, Sequence[int]]

_ARITIES_OF_A_LIST = 3
_LEAST_SHARE_PASSED_ON = 0.6
_MOSTLY_FREE = 0.85
# How far below two siblings one may depend on the other.
_DEEPEST_DEPENDENCY = 4
# These two bound the time that long lists and large data take.
_SIBLINGS_COMPARED = 12
_TREES_COMPARED = 10_000


def _arities_in(tree: Node) -> Iterator[tuple[str, int]]:
    yield "", len(tree.children)
    for *_, node in tree.below():
        yield from ((word, len(node.children)) for word in node.words or [node.label])


def find_arities(trees: Iterable[Node]) -> dict[str, list[int]]:
    seen = defaultdict(set)
    for name, count in {each for tree in trees for each in _arities_in(tree)}:
        seen[name].add(count)
    return {
        name: sorted(counts) if len(counts - {0}) < _ARITIES_OF_A_LIST else []
        for name, counts in seen.items()
        if counts != {0}
    }


def has_possible_arities(tree: Node, *known: Arities) -> bool:
    """Tell whether each function has a number of arguments that one of the tables allows."""

    def is_possible(name: str, count: int) -> bool:
        listed = [arities[name] for arities in known if name in arities] or [[0]]
        return any(count in counts or not counts for counts in listed)

    return all(is_possible(name, count) for name, count in _arities_in(tree))


class _Slot(NamedTuple):
    function: str
    # Both are None in a list, where places mean little.
    place: int | None
    arity: int | None


# The slots from a function down to some part of one of its arguments.
_Path = tuple[_Slot, ...]


class TreeRules:
    def __init__(
        self, targets: Sequence[Sentence], syntax: Syntax, open_classes: Collection[str]
    ) -> None:
        """A word of an open class has a type of its own, whatever stands below it."""
        self._targets, self._syntax, self._open_classes = targets, syntax, open_classes
        self._tree = lru_cache(1)(syntax.tree)
        self._trees = list(map(syntax.tree, targets))
        self.arities = find_arities(self._trees)

    def _slot(self, parent: Node, place: int) -> _Slot:
        if self.arities.get(parent.label):
            return _Slot(parent.label, place, len(parent.children))
        return _Slot(parent.label, None, None)

    # What is well formed

    def is_well_formed(self, target: Sentence) -> bool:
        has_arities = has_possible_arities(self._tree(target), self.arities)
        return has_arities and self._neighbours(target) <= self._usual_neighbours

    def _neighbours(self, target: Sentence) -> set[tuple[str, str]]:
        """Return what stands beside its ends, opening brackets and commas, with words alike."""
        marks = [token if self._syntax.is_syntax(token) else "word" for token in target]
        inner = {mark for mark in {"", *marks} - {"word"} if self._syntax.change(mark) >= 0}
        return {two for two in pairwise(["", *marks, ""]) if not inner.isdisjoint(two)}

    @cached_property
    def _usual_neighbours(self) -> set[tuple[str, str]]:
        return set().union(*map(self._neighbours, self._targets))

    def supports(self, target: Sentence) -> bool:
        tree = self._tree(target)
        return (
            all(map(self.slots.fits, self._fillings(tree)))
            and all(self._has_usual_items(node) for *_, node in tree.below())
            and all(self._suits_its_grandparent(*each) for each in self._grandchildren(tree))
            and all(self._suit_each_other(*each) for each in self._cousins(tree))
        )

    # What fills each slot

    @cached_property
    def slots(self) -> Slots:
        return Slots(filling for tree in self._trees for filling in self._fillings(tree))

    def fillings(self, target: Sentence) -> Iterator[Filling]:
        return self._fillings(self._tree(target))

    def _fillings(self, tree: Node) -> Iterator[Filling]:
        for parent, place, node in tree.below():
            slot = self._slot(parent, place)
            yield slot, node.label
            while node.head in self._passing_on and node.children:
                node = node.children[0]
                yield slot, node.label

    @cached_property
    def _passing_on(self) -> set[str]:
        """Functions such as `largest`, whose first argument can mostly stand where they do."""
        direct, through = set(), defaultdict(set)
        for tree in self._trees:
            for parent, place, node in tree.below():
                slot = self._slot(parent, place)
                direct.add((slot, node.label))
                if node.children and node.label not in self._open_classes:
                    through[node.label].add((slot, node.children[0].label))
        return {
            head
            for head, found in through.items()
            if len(found & direct) >= _LEAST_SHARE_PASSED_ON * len(found)
        }

    # Which items of a list must be there, and which may repeat

    @cached_property
    def _items(self) -> dict[str, tuple[Counter[str], Counter[str]]]:
        """For each list, the fewest and the most that it has of each kind of item."""
        found: dict[str, tuple[Counter[str], Counter[str]]] = {}
        for tree in self._trees:
            for *_, node in tree.below():
                if self.arities.get(node.label) == []:
                    items = Counter(child.label for child in node.children)
                    fewest, most = found.get(node.label, (items, items))
                    found[node.label] = fewest & items, most | items
        return found

    def _has_usual_items(self, node: Node) -> bool:
        if node.label not in self._items:
            return True
        fewest, most = self._items[node.label]
        items = Counter(child.label for child in node.children)
        return fewest <= items and all(most[item] > 1 for item in items if items[item] > 1)

    # How an argument depends on where its function stands, as in ( string rent ) and ( string < )

    def _grandchildren(self, tree: Node) -> Iterator[tuple[_Slot, Filling]]:
        """Yield the slots of names and of bound arguments, with the slot above and the label."""
        for parent, place, node in tree.below():
            if node.label not in self._open_classes:
                are_bound = len(node.children) > 1 and node.label not in self._with_free_arguments
                for at, child in enumerate(node.children):
                    if are_bound or not child.head:
                        yield self._slot(node, at), (self._slot(parent, place), child.label)

    @cached_property
    def _grandchild_tables(self) -> dict[_Slot, Slots]:
        found = defaultdict(list)
        for slot, filling in (each for tree in self._trees for each in self._grandchildren(tree)):
            found[slot].append(filling)
        return {slot: Slots(fillings) for slot, fillings in found.items()}

    def _suits_its_grandparent(self, slot: _Slot, filling: Filling) -> bool:
        table = self._grandchild_tables.get(slot)
        return table is None or filling in table.cells or table.is_free is not False

    # How an argument depends on its siblings, as a value's unit on the property beside it

    def _cousins(self, tree: Node) -> Iterator[tuple[tuple[_Path, _Path], tuple[str, str]]]:
        """Yield the paths to two parts of different arguments of a function, and their labels."""
        for *_, node in tree.below():
            if len(node.children) > 1:
                arguments = [list(self._parts((), node, at)) for at in range(len(node.children))]
                for at, first in enumerate(arguments):
                    later = chain.from_iterable(arguments[at + 1 : at + 1 + _SIBLINGS_COMPARED])
                    for (our_path, ours), (their_path, theirs) in product(first, later):
                        yield (our_path, their_path), (ours, theirs)

    def _parts(self, above: _Path, parent: Node, place: int) -> Iterator[tuple[_Path, str]]:
        """Yield what makes up an argument's type: its own label, and those some way down."""
        path, node = (*above, self._slot(parent, place)), parent.children[place]
        yield path, node.label
        if len(path) <= _DEEPEST_DEPENDENCY and node.label not in self._open_classes:
            for at in range(len(node.children)):
                yield from self._parts(path, node, at)

    @cached_property
    def _cousin_tables(self) -> dict[tuple[_Path, _Path], Slots]:
        found = defaultdict(list)
        for tree in spread_sample(self._trees, _TREES_COMPARED):
            for paths, labels in self._cousins(tree):
                found[paths].append(labels)
        return {paths: Slots(labels) for paths, labels in found.items()}

    def _suit_each_other(self, paths: tuple[_Path, _Path], labels: tuple[str, str]) -> bool:
        """Tell whether two parts may stand together. Where training cannot tell, they may not."""
        table = self._cousin_tables.get(paths)
        if table is None or labels in table.cells:
            return True
        # Two of a kind may have to differ, or to be sorted.
        is_one_kind = paths[0][-1] == paths[1][-1]
        if is_one_kind and not any(_order(*labels) == _order(str(a), b) for a, b in table.cells):
            return False
        if table.is_free is not None:
            return table.is_free
        return table.goes_with_all(labels) or paths[0][0].function in self._with_free_arguments

    @cached_property
    def _with_free_arguments(self) -> set[str]:
        """The functions whose arguments combine freely in nearly every table that can tell."""
        verdicts = defaultdict(list)
        for (path, _), table in self._cousin_tables.items():
            if table.is_free is not None:
                verdicts[path[0].function].append(table.is_free)
        return {name for name, found in verdicts.items() if fmean(found) >= _MOSTLY_FREE}


def _order(first: str, second: str) -> int:
    return (first > second) - (first < second)
