"""The brackets that a data set's targets keep, and the trees that they make."""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, pairwise, permutations

from data_prep.base.pairs import Sentence

_NEARLY_ALL = 0.9
_TOKENS_TRIED_AS_BRACKETS, _ROWS_TRIED = 12, 2_000
_SEPARATORS = frozenset(",;")

# For one kind of bracket, how each of its tokens changes the depth.
_Kind = Mapping[str, int]


def _depths(target: Sentence, kind: _Kind) -> list[int]:
    return list(accumulate(kind[token] for token in target if token in kind))


def _are_balanced(depths: list[int]) -> bool:
    return not depths or min(depths) == 0 == depths[-1]


def _is_kept(kind: _Kind, targets: Sequence[Sentence], must_nest: bool) -> bool:
    found = [depths for target in targets if (depths := _depths(target, kind))]
    balanced = list(filter(_are_balanced, found))
    nests = any(max(depths) > 1 for depths in balanced)
    return bool(found) and len(balanced) >= _NEARLY_ALL * len(found) and (nests or not must_nest)


@dataclass
class Node:
    """The tokens from `start` to before `end`: a bracket with its head, or a plain argument."""

    start: int
    end: int
    head: str | None = None
    children: list["Node"] = field(default_factory=list)

    def below(self) -> Iterator[tuple["Node", int, "Node"]]:
        """Each node under it, after its parent and its place among the parent's children."""
        waiting = [self]
        while waiting:
            parent = waiting.pop()
            yield from ((parent, place, child) for place, child in enumerate(parent.children))
            waiting += parent.children


class Brackets:
    """Those that pair up in nearly all targets: (), [] and {}, or else two tokens that nest."""

    def __init__(self, targets: Sequence[Sentence]) -> None:
        self._targets = targets = list(dict.fromkeys(targets))
        counts = Counter(token for target in targets for token in target)
        by_character = (
            {t: change for t in counts if (change := t.count(opening) - t.count(closing))}
            for opening, closing in ("()", "[]", "{}")
        )
        self._kinds = [kind for kind in by_character if kind and _is_kept(kind, targets, False)]
        self._changes: Counter[str] = Counter()
        for kind in self._kinds:
            self._changes.update(kind)
        self._words: set[str] = set()
        # Two words can nest by chance, as two tables do in a sorted list.
        others = [] if self._kinds else counts.most_common(_TOKENS_TRIED_AS_BRACKETS)
        for (opening, opened), (closing, closed) in permutations(others, 2):
            kind = {opening: 1, closing: -1}
            if 0.95 < opened / closed < 1.05 and _is_kept(kind, targets[:_ROWS_TRIED], True):
                self._kinds.append(kind)
                self._changes.update(kind)
                self._words.update(kind)
        # As in (f x), and not f(x).
        self.head_is_inside = sum(self.change(t[0]) > 0 for t in targets) > len(targets) / 2
        # Where something else parts the arguments, several tokens in a row are one name.
        parted = any(self.is_syntax(token) and not self.change(token) for token in counts)
        named = any(self.change(token) > 0 and not self.is_syntax(token) for token in counts)
        self._has_long_names = named or (parted and not self.head_is_inside)
        tried = targets[:_ROWS_TRIED]
        self.nest = nest = any(
            max(_depths(t, kind), default=0) > 1 for kind in self._kinds for t in tried
        )
        roots = (self.tree(target).children for target in tried if nest and self.balanced(target))
        self.make_trees = sum(len(r) == 1 and r[0].head is not None for r in roots) > len(tried) / 2
        closers = Counter({t: n for t, n in counts.items() if self.change(t) < 0})
        glued = sum(count for token, count in closers.items() if not self.is_syntax(token))
        self.stick_to_names = nest and glued > closers.total() / 2

    def change(self, token: str) -> int:
        return self._changes.get(token, 0)

    def balanced(self, target: Sentence) -> bool:
        return all(_are_balanced(_depths(target, kind)) for kind in self._kinds)

    def _joints(self, target: Sentence) -> set[Hashable]:
        """What stands beside its opening brackets and separators, and how many roots it has."""
        kinds = [self.change(token) if self.is_syntax(token) else None for token in target]
        roots = self.tree(target).children
        beside = (two for two in pairwise(["edge", *kinds, "edge"]) if 0 in two or 1 in two)
        return {*beside, ("roots", len(roots), any(root.head for root in roots))}

    @cached_property
    def _usual_joints(self) -> set[Hashable]:
        return set().union(*map(self._joints, filter(self.balanced, self._targets)))

    def well_formed(self, target: Sentence) -> bool:
        """Balanced; and among trees, with no bracket where training has none, as in f ( ( x ) )."""
        if not self.balanced(target):
            return False
        if not self.make_trees:
            return True
        has_arguments = self._functions.isdisjoint(self._plain_arguments(target))
        return has_arguments and self._joints(target) <= self._usual_joints

    def _plain_arguments(self, target: Sentence) -> Iterator[str]:
        leaves = (node for *_, node in self.tree(target).below() if node.head is None)
        return (token for leaf in leaves for token in target[leaf.start : leaf.end])

    @cached_property
    def _functions(self) -> set[str]:
        """Tokens that always have arguments. Without separators, a role looks like a name."""
        targets = list(filter(self.balanced, self._targets)) if self._has_long_names else []
        plain = {token for target in targets for token in self._plain_arguments(target)}
        return {token for target in targets for token in target} - plain

    def is_syntax(self, token: str) -> bool:
        """A bracket or a separator, with no name attached."""
        if not self.change(token) and _SEPARATORS.isdisjoint(token):
            return False
        return token in self._words or not any(map(str.isalnum, token))

    def tree(self, target: Sentence) -> Node:
        """Of a balanced target, under a root that stands for all of it."""
        path = [Node(0, len(target), "")]
        for at, token in enumerate(target):
            change, siblings = self.change(token), path[-1].children
            run = siblings[-1] if siblings and siblings[-1].head is None else None
            run = run if run and run.end == at else None
            if change > 0:
                node = Node(at, at, token)
                if self.is_syntax(token) and run and not self.head_is_inside:
                    node.start, node.head, run.end = at - 1, target[at - 1], at - 1
                    if run.start == run.end:
                        siblings.pop()
                siblings.append(node)
                path += [node] * change
            elif change < 0:
                for _ in range(min(-change, len(path) - 1)):
                    path.pop().end = at + 1
            elif self.is_syntax(token):
                continue
            elif (
                self.head_is_inside and at == path[-1].start + 1 and self.is_syntax(target[at - 1])
            ):
                path[-1].head = token
            elif run and self._has_long_names:
                run.end += 1
            else:
                siblings.append(Node(at, at + 1))
        return path[0]
