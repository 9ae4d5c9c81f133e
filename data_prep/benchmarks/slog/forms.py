"""SLOG's target formats. In both, a gap stands for the noun that a relative clause repeats."""

from collections.abc import Callable
from functools import partial
from itertools import chain

from data_prep.base.pairs import Sentence
from data_prep.benchmarks.cogs.terms import MODIFIER, ROLES
from data_prep.benchmarks.slog.nodes import Node, read_form, take_head, written_form
from data_prep.formats import TARGET_FORMATS, TargetFormat, exactly_decoded

_GAP = Node("_", False, [])
_PREPOSITIONS = ("in", "on", "beside")
_RELATIVE, _INFINITIVE, _CLAUSE, _AGENT = (MODIFIER,), ("xcomp",), ("ccomp",), ("agent",)


def _without_repeats(node: Node, modified: Node | None = None) -> Node:
    """With gaps, and with no agent under an infinitive, which is always its governor's."""
    if node == modified:
        return _GAP
    links = []
    for role, child in node.links:
        child = child._replace(links=child.links[1:]) if role == _INFINITIVE else child
        above = node._replace(links=[]) if role == _RELATIVE else modified
        links.append((role, _without_repeats(child, above)))
    return node._replace(links=links)


def _with_repeats(node: Node, modified: Node | None = None) -> Node:
    if node == _GAP and modified:
        return modified
    links: list[tuple[Sentence, Node]] = []
    for role, child in node.links:
        child = _with_repeats(child, node._replace(links=[]) if role == _RELATIVE else modified)
        if role == _INFINITIVE:
            child = child._replace(links=[(_AGENT, links[0][1]), *child.links])
        links.append((role, child))
    return node._replace(links=links)


def _role(token: str) -> Sentence:
    return (MODIFIER, ".", token) if token in _PREPOSITIONS else (token,)


def _nested(node: Node) -> Sentence:
    links = [(role[-1], *_nested(child)) for role, child in node.links]
    return (*node.head, "(", *chain(*links), ")") if links else node.head


def _take_nested(tokens: list[str]) -> Node:
    node = take_head(tokens)
    if tokens[-1:] == ["("]:
        tokens.pop()
        node.links.extend((_role(name), _take_nested(tokens)) for name in iter(tokens.pop, ")"))
    return node


def _flat(node: Node) -> Sentence:
    """In the order of the source, a subject's role after its verb. Only relative clauses end."""
    links = [
        ("(", *_flat(child), ")") if role == _RELATIVE else (role[-1], *_flat(child))
        for role, child in node.links
    ]
    if links and links[0][0] in ROLES:
        (role, *subject), *others = links
        return (*subject, *node.head, role, *chain(*others))
    return (*node.head, *chain(*links))


def _take_phrase(tokens: list[str]) -> Node:
    node = take_head(tokens)
    if tokens and tokens[-1] in _PREPOSITIONS:
        node.links.append((_role(tokens.pop()), _take_phrase(tokens)))
    elif tokens[-1:] == ["("]:
        tokens.pop()
        node.links.append((_RELATIVE, _take_clause(tokens)))
        tokens.pop()
    return node


def _take_clause(tokens: list[str]) -> Node:
    subject = _take_phrase(tokens)
    if not tokens:
        return subject
    verb = take_head(tokens)
    verb.links.append(((tokens.pop(),), subject))
    while tokens and tokens[-1] != ")":
        role = (tokens.pop(),)
        verb.links.append((role, (_take_clause if role == _CLAUSE else _take_phrase)(tokens)))
    return verb


def _format(
    write: Callable[[Node], Sentence], take: Callable[[list[str]], Node], caveat: str
) -> TargetFormat:
    def encode(target: Sentence) -> Sentence:
        return write(_without_repeats(read_form(target)))

    def convert(output: Sentence, source: Sentence) -> Sentence:
        return written_form(_with_repeats(take(list(reversed(output)))))

    return TargetFormat(encode, partial(exactly_decoded, encode, convert), caveat=caveat)


_CAVEAT = "the {} target format was written with knowledge of SLOG"
_TREE = _format(_nested, _take_nested, _CAVEAT.format("tree"))
FORMATS = {
    **TARGET_FORMATS,
    "tree": _TREE,
    "flat": _format(
        _flat, _take_clause, _CAVEAT.format("flat") + ", and leaves most nesting to its converter"
    )._replace(bracketed=_TREE),
}
