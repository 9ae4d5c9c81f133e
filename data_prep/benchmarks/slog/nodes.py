"""SLOG's form without variables, read as a tree and written from one."""

from typing import NamedTuple

from data_prep.base.limits import MAX_SENTENCE_TOKENS
from data_prep.base.pairs import Sentence
from data_prep.benchmarks.cogs.terms import DEFINITE, MODIFIER


class Node(NamedTuple):
    word: str
    definite: bool
    # Each role is one token, or `nmod . on`.
    links: list[tuple[Sentence, "Node"]]

    @property
    def head(self) -> Sentence:
        return (DEFINITE, self.word) if self.definite else (self.word,)


def take_head(tokens: list[str]) -> Node:
    """A node with no links yet, off the end of the reversed tokens."""
    definite = tokens[-1] == DEFINITE and bool(tokens.pop())
    return Node(tokens.pop(), definite, [])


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
