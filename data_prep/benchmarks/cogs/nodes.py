"""The trees of COGS and SLOG, with brackets or flat. A `take_` function reads reversed tokens."""

from itertools import chain
from typing import NamedTuple

from data_prep.base.pairs import Sentence
from data_prep.benchmarks.cogs.terms import DEFINITE, MODIFIER, ROLES

PREPOSITIONS = ("in", "on", "beside")
RELATIVE, INFINITIVE, AGENT = (MODIFIER,), ("xcomp",), ("agent",)


class Node(NamedTuple):
    word: str
    definite: bool
    # Each role is one token, or `nmod . on`.
    links: list[tuple[Sentence, "Node"]]

    @property
    def head(self) -> Sentence:
        return (DEFINITE, self.word) if self.definite else (self.word,)


def take_head(tokens: list[str]) -> Node:
    definite = tokens[-1] == DEFINITE and bool(tokens.pop())
    return Node(tokens.pop(), definite, [])


def _role(token: str) -> Sentence:
    return (MODIFIER, ".", token) if token in PREPOSITIONS else (token,)


def nested(node: Node) -> Sentence:
    links = [(role[-1], *nested(child)) for role, child in node.links]
    return (*node.head, "(", *chain(*links), ")") if links else node.head


def take_nested(tokens: list[str]) -> Node:
    node = take_head(tokens)
    if tokens[-1:] == ["("]:
        tokens.pop()
        node.links.extend((_role(name), take_nested(tokens)) for name in iter(tokens.pop, ")"))
    return node


def flat(node: Node) -> Sentence:
    """Write it in the order of the source, with a subject's role after its verb.

    Only a relative clause needs brackets: a preposition modifies the last noun, and a role belongs
    to the last clause.
    """
    links = [
        ("(", *flat(child), ")") if role == RELATIVE else (role[-1], *flat(child))
        for role, child in node.links
    ]
    if links and links[0][0] in ROLES:
        (role, *subject), *others = links
        return (*subject, *node.head, role, *chain(*others))
    return (*node.head, *chain(*links))


def _take_phrase(tokens: list[str]) -> Node:
    node = take_head(tokens)
    if tokens and tokens[-1] in PREPOSITIONS:
        node.links.append((_role(tokens.pop()), _take_phrase(tokens)))
    elif tokens[-1:] == ["("]:
        tokens.pop()
        node.links.append((RELATIVE, take_clause(tokens)))
        tokens.pop()
    return node


def take_clause(tokens: list[str]) -> Node:
    subject = _take_phrase(tokens)
    if not tokens:
        return subject
    verb = take_head(tokens)
    verb.links.append(((tokens.pop(),), subject))
    while tokens and tokens[-1] != ")":
        role = (tokens.pop(),)
        verb.links.append((role, (take_clause if role == ("ccomp",) else _take_phrase)(tokens)))
    return verb
