"""The brackets that a data set's targets keep, and the trees that they make."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import accumulate, chain, permutations

from data_prep.base.pairs import Pair, Sentence, spread_sample
from data_prep.formats.punctuation import GLUE

# An opening and a closing bracket: two characters of `_MARKS`, or two whole tokens.
Bracket = tuple[str, str]

_MARKS = (("(", ")"), ("[", "]"), ("{", "}"))
_SEPARATORS = frozenset(",;")
_PIECE = re.compile(rf"[()\[\]{{}},]|[^()\[\]{{}},{GLUE}]+")
_NEARLY_ALL = 0.9
_TOKENS_TRIED_AS_BRACKETS = 12
_PAIRS_READ = 3_000


@cache
def _pieces(token: str) -> Sentence:
    return tuple(_PIECE.findall(token))


def unglued(target: Sentence) -> Sentence:
    """Return the target with each bracket and comma as a token: f(x) gives f ( x )."""
    return tuple(chain.from_iterable(map(_pieces, target)))


@cache
def has_a_letter(token: str) -> bool:
    return any(map(str.isalnum, token))


def _depths(pieces: Sentence, bracket: Bracket) -> list[int]:
    return list(
        accumulate(1 if piece == bracket[0] else -1 for piece in pieces if piece in bracket)
    )


def _are_balanced(depths: list[int]) -> bool:
    return not depths or min(depths) == 0 == depths[-1]


def _pairs_up(bracket: Bracket, targets: Sequence[Sentence]) -> bool:
    found = [depths for target in targets if (depths := _depths(target, bracket))]
    return bool(found) and sum(map(_are_balanced, found)) >= _NEARLY_ALL * len(found)


def _nests(bracket: Bracket, targets: Sequence[Sentence]) -> bool:
    return any(max(_depths(target, bracket), default=0) > 1 for target in targets)


def _find_brackets(targets: Sequence[Sentence]) -> list[Bracket]:
    """Return those of (), [] and {} that pair up, or else the pairs of tokens that nest."""
    if marks := [bracket for bracket in _MARKS if _pairs_up(bracket, targets)]:
        return list(marks)
    commonest = Counter(chain.from_iterable(targets)).most_common(_TOKENS_TRIED_AS_BRACKETS)
    candidates = [
        (opening, closing)
        for (opening, opened), (closing, closed) in permutations(commonest, 2)
        if 0.95 < opened / closed < 1.05
    ]
    return [each for each in candidates if _pairs_up(each, targets) and _nests(each, targets)]


@dataclass(eq=False)
class Node:
    """A function with its arguments, or a plain argument. It covers `target[start:end]`."""

    start: int
    end: int
    # None for a plain argument, which has `words` instead.
    head: str | None = None
    words: Sentence = ()
    children: list["Node"] = field(default_factory=list)

    @property
    def label(self) -> str:
        return self.head or " ".join(self.words)

    def below(self) -> Iterator[tuple["Node", int, "Node"]]:
        """Yield each node under this one, after its parent and its place among its siblings."""
        waiting = [self]
        while waiting:
            parent = waiting.pop()
            for place, child in enumerate(parent.children):
                yield parent, place, child
            waiting += parent.children


@dataclass(frozen=True)
class Syntax:
    """How targets are written. Spaces around a bracket or a comma make no difference to it."""

    brackets: tuple[Bracket, ...] = ()
    # As in (f x), and not f(x).
    head_is_inside: bool = False
    # Several tokens in a row are one argument, as in city(new york, _).
    has_long_names: bool = False
    # Heads such as `call` in (call f x), whose first argument is the real function.
    callers: tuple[str, ...] = ()
    nests: bool = False
    # Most targets are one function with its arguments.
    makes_trees: bool = False
    # As in f(g(x)), where a subtree is not a run of whole tokens.
    sticks_to_names: bool = False

    @classmethod
    def learn(cls, pairs: Sequence[Pair]) -> "Syntax":
        pairs = spread_sample(list({pair.target: pair for pair in pairs}.values()), _PAIRS_READ)
        targets = [unglued(pair.target) for pair in pairs]
        syntax = cls(tuple(_find_brackets(targets)))
        tokens = Counter(token for pair in pairs for token in pair.target)
        glued = [token for token in tokens if not syntax.is_syntax(token)]
        starts = [syntax.change(target[0]) for target in targets if target]
        is_inside = starts.count(1) > len(targets) / 2
        has_separators = not _SEPARATORS.isdisjoint(chain.from_iterable(targets))
        has_glued_heads = any(syntax.change(token) > 0 for token in glued)
        syntax = replace(
            syntax,
            head_is_inside=is_inside,
            has_long_names=has_glued_heads or (has_separators and not is_inside),
        )
        if not any(_nests(bracket, targets) for bracket in syntax.brackets):
            return syntax
        trees = {pair: syntax.tree(pair.target) for pair in pairs if syntax.balanced(pair.target)}
        roots = [tree.children[0] for tree in trees.values() if len(tree.children) == 1]
        closers = Counter({token: n for token, n in tokens.items() if syntax.change(token) < 0})
        return replace(
            syntax,
            callers=_find_callers(trees) if is_inside else (),
            nests=True,
            makes_trees=sum(root.head is not None for root in roots) > len(pairs) / 2,
            sticks_to_names=sum(closers[token] for token in glued) > closers.total() / 2,
        )

    def changes(self, token: str) -> tuple[int, ...]:
        """Return how many brackets of each kind the token opens, less those that it closes."""
        return _changes(token, self.brackets)

    def change(self, token: str) -> int:
        return sum(_changes(token, self.brackets))

    def balanced(self, target: Sentence) -> bool:
        pieces = unglued(target) if self.brackets else ()
        return all(_are_balanced(_depths(pieces, bracket)) for bracket in self.brackets)

    def is_syntax(self, token: str) -> bool:
        """Tell whether the token is brackets or separators alone, with no name attached."""
        if has_a_letter(token):
            return token in self._bracket_tokens
        return bool(self.change(token)) or not _SEPARATORS.isdisjoint(token)

    @cached_property
    def _bracket_tokens(self) -> set[str]:
        return set(chain.from_iterable(self.brackets))

    def tree(self, target: Sentence) -> Node:
        """Parse a target, under a root with the head "" that stands for all of it."""
        openers = {opening for opening, _ in self.brackets}
        closers = {closing for _, closing in self.brackets}
        path = [Node(0, len(target), "")]
        previous, previous_at = "", 0
        # The plain argument that the previous piece is part of.
        name: Node | None = None
        for at, token in enumerate(target):
            for piece in _pieces(token):
                parent, last_name, name = path[-1], name, None
                if piece in openers:
                    node = Node(at, len(target), piece)
                    if last_name and not self.head_is_inside:
                        node.start, node.head = previous_at, previous
                        _drop_last_word(parent, previous_at)
                    parent.children.append(node)
                    path.append(node)
                elif piece in closers:
                    if len(path) > 1:
                        path.pop().end = at + 1
                elif piece in _SEPARATORS:
                    pass
                elif self.head_is_inside and previous == parent.head and self._calls(parent):
                    parent.head = piece
                elif last_name and self.has_long_names:
                    name = last_name
                    name.end, name.words = at + 1, (*name.words, piece)
                else:
                    name = Node(at, at + 1, words=(piece,))
                    parent.children.append(name)
                previous, previous_at = piece, at
        return path[0]

    def _calls(self, node: Node) -> bool:
        """Tell whether the node still waits for the name of its function."""
        is_open = any(node.head == opening for opening, _ in self.brackets)
        return not node.children and (is_open or node.head in self.callers)


@cache
def _changes(token: str, brackets: tuple[Bracket, ...]) -> tuple[int, ...]:
    pieces = _pieces(token)
    return tuple(pieces.count(opening) - pieces.count(closing) for opening, closing in brackets)


def _drop_last_word(parent: Node, at: int) -> None:
    name = parent.children[-1]
    name.end, name.words = at, name.words[:-1]
    if not name.words:
        parent.children.pop()


def _find_callers(trees: dict[Pair, Node]) -> tuple[str, ...]:
    """Return the heads whose first argument always names a function, as in ( call f ( g x ) ).

    Such a name is a plain token that is seldom in the source. Unlike a variable, it stands
    nowhere else.
    """
    first_arguments: dict[str, list[tuple[Node, Pair]]] = defaultdict(list)
    with_subtrees: set[str] = set()
    later_arguments: set[str] = set()
    for pair, tree in trees.items():
        for parent, place, child in tree.below():
            if place == 0:
                first_arguments[parent.label].append((child, pair))
            elif child.head:
                with_subtrees.add(parent.label)
            else:
                later_arguments.add(child.label)
    callers = []
    for head in sorted(with_subtrees - {""}):
        found = first_arguments[head]
        others = sum(node.label in later_arguments or node.label in p.source for node, p in found)
        if not any(node.head for node, _ in found) and others < len(found) / 2:
            callers.append(head)
    return tuple(callers)
