"""The brackets that a data set's targets keep, and the trees that they make."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, permutations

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
    """Those that pair up in nearly all targets: (), [] and {}, and any two tokens that nest."""

    def __init__(self, targets: Sequence[Sentence]) -> None:
        targets = list(dict.fromkeys(targets))
        counts = Counter(token for target in targets for token in target)
        by_character = (
            {t: change for t in counts if (change := t.count(opening) - t.count(closing))}
            for opening, closing in ("()", "[]", "{}")
        )
        self._kinds = [kind for kind in by_character if kind and _is_kept(kind, targets, False)]
        others = [t for t, _ in counts.most_common(_TOKENS_TRIED_AS_BRACKETS) if not self.change(t)]
        for opening, closing in permutations(others, 2):
            kind, about_as_many = {opening: 1, closing: -1}, counts[opening] / counts[closing]
            if 0.95 < about_as_many < 1.05 and _is_kept(kind, targets[:_ROWS_TRIED], True):
                self._kinds.append(kind)
        tried = targets[:_ROWS_TRIED]
        self.nest = any(max(_depths(t, kind), default=0) > 1 for kind in self._kinds for t in tried)
        # As in (f x), and not f(x).
        self._head_is_inside = sum(self.change(t[0]) > 0 for t in targets) > len(targets) / 2

    def change(self, token: str) -> int:
        return sum(kind.get(token, 0) for kind in self._kinds)

    def balanced(self, target: Sentence) -> bool:
        return all(_are_balanced(_depths(target, kind)) for kind in self._kinds)

    def is_syntax(self, token: str) -> bool:
        """A bracket or a separator, with no name attached."""
        marks_only = not any(character.isalnum() for character in token)
        return marks_only and bool(self.change(token) or _SEPARATORS.intersection(token))

    def tree(self, target: Sentence) -> Node:
        """Of a balanced target, under a root that stands for all of it."""
        path = [Node(0, len(target), "")]
        for at, token in enumerate(target):
            change, siblings = self.change(token), path[-1].children
            run = siblings[-1] if siblings and siblings[-1].head is None else None
            run = run if run and run.end == at else None
            if change > 0:
                node = Node(at, at, token)
                if self.is_syntax(token) and run and not self._head_is_inside:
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
                self._head_is_inside and at == path[-1].start + 1 and self.is_syntax(target[at - 1])
            ):
                path[-1].head = token
            elif run:
                run.end += 1
            else:
                siblings.append(Node(at, at + 1))
        return path[0]
