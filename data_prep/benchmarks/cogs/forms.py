"""COGS's logical forms as trees without variables, and its target formats."""

from collections.abc import Callable
from functools import partial

from data_prep.base.pairs import Sentence
from data_prep.benchmarks.cogs import nodes, terms
from data_prep.benchmarks.cogs.nodes import AGENT, INFINITIVE, PREPOSITIONS, Node
from data_prep.benchmarks.cogs.terms import ROLES, Term, from_short, is_primitive, to_short
from data_prep.formats import TargetFormat, exactly_decoded

# The words of a source that get no node in its tree.
_FUNCTION_WORDS = {*PREPOSITIONS, "a", "A", "the", "The", "was", "by", "to", "that", "."}


def _tree(target: Sentence) -> Node:
    """Drop the variables, and an infinitive's agent, which is always its governor's."""
    found = list(terms.read_terms(to_short(target)))
    links = [term for term in found if len(term.arguments) == 2]
    words = {term.arguments[0]: term.name[0] for term in found}
    definite = {term.arguments[0] for term in found if term.definite}

    def node(variable: str, role: Sentence = ()) -> Node:
        own = [link for link in links if link.arguments[0] == variable and role != INFINITIVE]
        children = [(link.name[1:], node(link.arguments[1], link.name[1:])) for link in own]
        return Node(words.get(variable, variable), variable in definite, children)

    (root,) = {link.arguments[0] for link in links} - {link.arguments[1] for link in links}
    return node(root)


def _logical_form(root: Node, source: Sentence) -> Sentence:
    """Give the nodes their places in the source: a subject, its verb, then the other roles."""
    places = [str(at) for at, word in enumerate(source) if word not in _FUNCTION_WORDS][::-1]
    found: list[Term] = []

    def argument(node: Node, subject: str | None = None) -> str:
        """Return the node's variable, or its name. An infinitive gets a `subject`."""
        links: list[tuple[Sentence, str]] = [] if subject is None else [(AGENT, subject)]
        waiting, is_a_name = list(node.links), node.word[0].isupper()
        if waiting and waiting[0][0][0] in ROLES:
            role, child = waiting.pop(0)
            links.append((role, argument(child)))
        variable = places.pop()
        if not links and not is_a_name:
            found.append(Term((node.word,), (variable,), node.definite))
        for role, child in waiting:
            links.append((role, argument(child, links[0][1] if role == INFINITIVE else None)))
        found.extend(Term((node.word, *role[::2]), (variable, other)) for role, other in links)
        return node.word if is_a_name else variable

    argument(root)
    if places:
        raise ValueError("some words of the source have no node")
    return terms.written(sorted(found, key=lambda term: int(term.arguments[0])))


def _format(
    write: Callable[[Node], Sentence], take: Callable[[list[str]], Node], caveat: str
) -> TargetFormat:
    def encode(target: Sentence) -> Sentence:
        return to_short(target) if is_primitive(target) else write(_tree(target))

    def convert(output: Sentence, source: Sentence) -> Sentence:
        if is_primitive(output):
            return from_short(output)
        return _logical_form(take(list(reversed(output))), source)

    return TargetFormat(encode, partial(exactly_decoded, encode, convert), caveat=caveat)


def _can_join(target: Sentence) -> bool:
    return not is_primitive(target)


_CAVEAT = "the {} target format was written with knowledge of COGS"
_FLAT_CAVEAT = _CAVEAT.format("flat") + ", and leaves the nesting to its converter"
_TREE = _format(nodes.nested, nodes.take_nested, _CAVEAT.format("tree"))
FORMATS = {
    "plain": TargetFormat(join=terms.joined, can_join=_can_join),
    "short": TargetFormat(
        to_short,
        partial(exactly_decoded, to_short, from_short),
        join=lambda pairs: to_short(terms.joined(pairs)),
        can_join=_can_join,
        caveat=_CAVEAT.format("short"),
    ),
    "tree": _TREE,
    "flat": _format(nodes.flat, nodes.take_clause, _FLAT_CAVEAT)._replace(bracketed=_TREE),
}
