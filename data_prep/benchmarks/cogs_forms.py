"""COGS's logical forms as terms, and the target formats that are built on them."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from data_prep.pairs import Pair, Sentence
from data_prep.target_formats import UNCONVERTED, TargetFormat

_FILLERS = frozenset({"(", ")", ",", ".", ";", "x", "_", "AND"})
_ROLES = frozenset({"agent", "theme", "recipient", "ccomp", "xcomp"})
_MODIFIER, _DEFINITE, _LAMBDA = "nmod", "*", "LAMBDA"
_PREPOSITIONS = frozenset({"in", "on", "beside"})
# The words of a source that get no node in its tree.
_FUNCTION_WORDS = _PREPOSITIONS | {"a", "A", "the", "The", "was", "by", "to", "that", "."}


class _Term(NamedTuple):
    """`cake . nmod . on ( x _ 4 , x _ 7 )` is (cake, nmod, on) of (4, 7)."""

    name: Sentence
    arguments: Sentence
    definite: bool = False


def _short(target: Sentence) -> Sentence:
    return tuple(token for token in target if token not in _FILLERS)


def _is_primitive(target: Sentence) -> bool:
    return len(target) == 1 or target[0] == _LAMBDA


def _terms(short: Sentence) -> Iterator[_Term]:
    while short:
        definite = short[0] == _DEFINITE
        short = short[definite:]
        parts = 3 if short[1] == _MODIFIER else 2 if short[1] in _ROLES else 1
        end = parts + min(parts, 2)
        yield _Term(short[:parts], short[parts:end], definite)
        short = short[end:]


def _written(terms: Sequence[_Term]) -> Sentence:
    def text(term: _Term) -> str:
        arguments = (f"x _ {each}" if each.isdecimal() else each for each in term.arguments)
        return f"{' . '.join(term.name)} ( {' , '.join(arguments)} )"

    definites = "".join(f"{_DEFINITE} {text(term)} ; " for term in terms if term.definite)
    return tuple((definites + " AND ".join(text(t) for t in terms if not t.definite)).split())


def _from_short(short: Sentence, source: Sentence = ()) -> Sentence:
    if len(short) == 1:
        return short
    if short[0] == _LAMBDA:
        return (*short[:2], ".", *_from_short(short[2:]))
    return _written(list(_terms(short)))


def _joined(pairs: Sequence[Pair]) -> Sentence:
    """One logical form, in which each variable is its word's place in the joined source."""
    terms, offset = [], 0
    for pair in pairs:
        for term in _terms(_short(pair.target)):
            moved = (str(int(a) + offset) if a.isdecimal() else a for a in term.arguments)
            terms.append(term._replace(arguments=tuple(moved)))
        offset += len(pair.source)
    return _written(terms)


def _tree(target: Sentence) -> Sentence:
    """Without variables. An infinitive's agent is always its governor's, and is left out."""
    if _is_primitive(target):
        return _short(target)
    terms = list(_terms(_short(target)))
    links = [term for term in terms if len(term.arguments) == 2]
    words = {t.arguments[0]: t.name[:1] for t in terms if not t.definite}
    words |= {t.arguments[0]: (_DEFINITE, t.name[0]) for t in terms if t.definite}

    def node(variable: str, role: str = "") -> Sentence:
        inside = [
            token
            for link in links
            if link.arguments[0] == variable and role != "xcomp"
            for token in (link.name[-1], *node(link.arguments[1], link.name[-1]))
        ]
        return (*words.get(variable, [variable]), *(["(", *inside, ")"] if inside else []))

    (root,) = {link.arguments[0] for link in links} - {link.arguments[1] for link in links}
    return node(root)


class _TreeReader:
    """Gives the nodes their places in the source: a subject, its verb, then the other roles."""

    def __init__(self, tree: Sentence, source: Sentence) -> None:
        self._tokens = list(reversed(tree))
        places = [str(at) for at, word in enumerate(source) if word not in _FUNCTION_WORDS]
        self.places = places[::-1]
        self.terms: list[_Term] = []

    def _takes(self, token: str) -> bool:
        return self._tokens[-1:] == [token] and bool(self._tokens.pop())

    def node(self, subject: str | None = None) -> str:
        """Read one node and return its variable, or the name. An infinitive gets a `subject`."""
        definite, word, opened = self._takes(_DEFINITE), self._tokens.pop(), self._takes("(")
        links = [] if subject is None else [("agent", subject)]
        if opened and self._tokens[-1] in _ROLES:
            links.append((self._tokens.pop(), self.node()))
        variable = self.places.pop()
        if not links and not word[0].isupper():
            self.terms.append(_Term((word,), (variable,), definite))
        while opened and not self._takes(")"):
            role = self._tokens.pop()
            links.append((role, self.node(links[0][1] if role == "xcomp" else None)))
        for role, argument in links:
            name = (word, role) if role in _ROLES else (word, _MODIFIER, role)
            self.terms.append(_Term(name, (variable, argument)))
        return word if word[0].isupper() else variable


def _from_tree(tree: Sentence, source: Sentence) -> Sentence:
    if _is_primitive(tree):
        return _from_short(tree)
    reader = _TreeReader(tree, source)
    reader.node()
    if reader.places:
        raise ValueError("some words of the source have no node")
    return _written(sorted(reader.terms, key=lambda term: int(term.arguments[0])))


def _restored(
    encode: Callable[[Sentence], Sentence],
    convert: Callable[[Sentence, Sentence], Sentence],
    output: Sentence,
    source: Sentence,
) -> Sentence:
    """Only an output that is exactly some logical form's encoding converts: none is repaired."""
    try:
        if encode(target := convert(output, source)) == output:
            return target
    except (IndexError, ValueError, RecursionError):
        pass
    return (UNCONVERTED, *output)


def _can_join(target: Sentence) -> bool:
    return not _is_primitive(target)


_CAVEAT = "the target format `{}` was written with knowledge of COGS"
FORMATS = {
    "plain": TargetFormat(join=_joined, can_join=_can_join),
    "short": TargetFormat(
        _short,
        partial(_restored, _short, _from_short),
        join=lambda pairs: _short(_joined(pairs)),
        can_join=_can_join,
        caveat=_CAVEAT.format("short"),
    ),
    "tree": TargetFormat(
        _tree,
        partial(_restored, _tree, _from_tree),
        can_join=_can_join,
        caveat=_CAVEAT.format("tree"),
    ),
}
