"""COGS's logical forms as trees without variables, with brackets or flat."""

from collections.abc import Callable
from itertools import chain

from data_prep.base.pairs import Sentence
from data_prep.benchmarks.cogs.terms import (
    DEFINITE,
    MODIFIER,
    ROLES,
    Term,
    from_short,
    is_primitive,
    read_terms,
    to_short,
    written,
)

_PREPOSITIONS = frozenset({"in", "on", "beside"})
# The words of a source that get no node in its tree.
_FUNCTION_WORDS = _PREPOSITIONS | {"a", "A", "the", "The", "was", "by", "to", "that", "."}

# A node's tokens from its word and its links, each of which is a role and that role's node.
_Layout = Callable[[Sentence, list[Sentence]], Sentence]


def _nested(word: Sentence, links: list[Sentence]) -> Sentence:
    return (*word, "(", *chain(*links), ")") if links else word


def _in_source_order(word: Sentence, links: list[Sentence]) -> Sentence:
    """A subject's role follows the verb, which decides it."""
    if links and links[0][0] in ROLES:
        (role, *subject), *others = links
        return (*subject, *word, role, *chain(*others))
    return (*word, *chain(*links))


def to_tree(target: Sentence, layout: _Layout = _nested) -> Sentence:
    """Without variables. An infinitive's agent is always its governor's, and is left out."""
    if is_primitive(target):
        return to_short(target)
    terms = list(read_terms(to_short(target)))
    links = [term for term in terms if len(term.arguments) == 2]
    words = {t.arguments[0]: t.name[:1] for t in terms if not t.definite}
    words |= {t.arguments[0]: (DEFINITE, t.name[0]) for t in terms if t.definite}

    def node(variable: str, role: str = "") -> Sentence:
        inside = [
            (link.name[-1], *node(link.arguments[1], link.name[-1]))
            for link in links
            if link.arguments[0] == variable and role != "xcomp"
        ]
        return layout(words.get(variable, (variable,)), inside)

    (root,) = {link.arguments[0] for link in links} - {link.arguments[1] for link in links}
    return node(root)


class _TreeReader:
    """Gives the nodes their places in the source: a subject, its verb, then the other roles."""

    def __init__(self, tree: Sentence, source: Sentence) -> None:
        self._tokens = list(reversed(tree))
        places = [str(at) for at, word in enumerate(source) if word not in _FUNCTION_WORDS]
        self.places = places[::-1]
        self.terms: list[Term] = []

    def _takes(self, token: str) -> bool:
        return self._tokens[-1:] == [token] and bool(self._tokens.pop())

    def node(self, subject: str | None = None) -> str:
        """Read one node and return its variable, or the name. An infinitive gets a `subject`."""
        definite, word, opened = self._takes(DEFINITE), self._tokens.pop(), self._takes("(")
        links = [] if subject is None else [("agent", subject)]
        if opened and self._tokens[-1] in ROLES:
            links.append((self._tokens.pop(), self.node()))
        variable = self.places.pop()
        if not links and not word[0].isupper():
            self.terms.append(Term((word,), (variable,), definite))
        while opened and not self._takes(")"):
            role = self._tokens.pop()
            links.append((role, self.node(links[0][1] if role == "xcomp" else None)))
        for role, argument in links:
            name = (word, role) if role in ROLES else (word, MODIFIER, role)
            self.terms.append(Term(name, (variable, argument)))
        return word if word[0].isupper() else variable


def from_tree(tree: Sentence, source: Sentence) -> Sentence:
    if is_primitive(tree):
        return from_short(tree)
    reader = _TreeReader(tree, source)
    reader.node()
    if reader.places:
        raise ValueError("some words of the source have no node")
    return written(sorted(reader.terms, key=lambda term: int(term.arguments[0])))


def to_flat(target: Sentence) -> Sentence:
    """The tree in the order of the source. It needs no brackets, since COGS nests only at the
    right: a preposition modifies the last noun, and a role belongs to the last clause."""
    return to_tree(target, _in_source_order)


def from_flat(flat: Sentence, source: Sentence) -> Sentence:
    if is_primitive(flat):
        return from_short(flat)
    tokens = list(reversed(flat))

    def phrase() -> Sentence:
        word = (tokens.pop(), tokens.pop()) if tokens[-1] == DEFINITE else (tokens.pop(),)
        modified = tokens and tokens[-1] in _PREPOSITIONS
        return _nested(word, [link()] if modified else [])

    def link() -> Sentence:
        role = tokens.pop()
        return (role, *(clause() if role == "ccomp" else phrase()))

    def clause() -> Sentence:
        subject, verb = phrase(), tokens.pop()
        links = [(tokens.pop(), *subject)]
        while tokens:
            links.append(link())
        return _nested((verb,), links)

    return from_tree(clause(), source)
