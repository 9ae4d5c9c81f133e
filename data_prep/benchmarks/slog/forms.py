"""SLOG's target formats. In both, a gap stands for the noun that a relative clause repeats."""

from collections.abc import Callable
from functools import partial

from data_prep.base.limits import MAX_SENTENCE_TOKENS
from data_prep.base.pairs import Sentence
from data_prep.benchmarks.cogs import nodes
from data_prep.benchmarks.cogs.nodes import AGENT, INFINITIVE, RELATIVE, Node, take_head
from data_prep.benchmarks.cogs.terms import MODIFIER
from data_prep.formats import TARGET_FORMATS, TargetFormat, exactly_decoded

_GAP = Node("_", False, [])


def _take_node(tokens: list[str]) -> Node:
    node = take_head(tokens)
    while tokens[-1:] == ["," if node.links else "("]:
        tokens.pop()
        role = tuple(iter(tokens.pop, "="))
        if not (len(role) == 1 or role[:2] == (MODIFIER, ".")):
            raise ValueError("no role")
        node.links.append((role, _take_node(tokens)))
    if node.links and tokens.pop() != ")":
        raise ValueError("an open bracket")
    return node


def read_form(target: Sentence) -> Node:
    tokens = list(reversed(target))
    root = _take_node(tokens)
    if tokens:
        raise ValueError("more than one tree")
    return root


def written_form(node: Node) -> Sentence:
    inside = [
        token for role, child in node.links for token in (",", *role, "=", *written_form(child))
    ]
    if len(inside) > MAX_SENTENCE_TOKENS:  # Each infinitive can double it.
        raise ValueError("too long")
    return (*node.head, "(", *inside[1:], ")") if inside else node.head


def _without_repeats(node: Node, modified: Node | None = None) -> Node:
    """Put in gaps, and drop an infinitive's agent, which is always its governor's."""
    if node == modified:
        return _GAP
    links = []
    for role, child in node.links:
        child = child._replace(links=child.links[1:]) if role == INFINITIVE else child
        above = node._replace(links=[]) if role == RELATIVE else modified
        links.append((role, _without_repeats(child, above)))
    return node._replace(links=links)


def _with_repeats(node: Node, modified: Node | None = None) -> Node:
    if node == _GAP and modified:
        return modified
    links: list[tuple[Sentence, Node]] = []
    for role, child in node.links:
        child = _with_repeats(child, node._replace(links=[]) if role == RELATIVE else modified)
        if role == INFINITIVE:
            child = child._replace(links=[(AGENT, links[0][1]), *child.links])
        links.append((role, child))
    return node._replace(links=links)


def _format(
    write: Callable[[Node], Sentence], take: Callable[[list[str]], Node], caveat: str
) -> TargetFormat:
    def encode(target: Sentence) -> Sentence:
        return write(_without_repeats(read_form(target)))

    def convert(output: Sentence, source: Sentence) -> Sentence:
        return written_form(_with_repeats(take(list(reversed(output)))))

    return TargetFormat(encode, partial(exactly_decoded, encode, convert), caveat=caveat)


_CAVEAT = "the {} target format was written with knowledge of SLOG"
_FLAT_CAVEAT = _CAVEAT.format("flat") + ", and leaves most nesting to its converter"
_TREE = _format(nodes.nested, nodes.take_nested, _CAVEAT.format("tree"))
FORMATS = {
    **TARGET_FORMATS,
    "tree": _TREE,
    "flat": _format(nodes.flat, nodes.take_clause, _FLAT_CAVEAT)._replace(bracketed=_TREE),
}
