"""COGS's logical forms as terms: reading, writing, shortening and joining them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from data_prep.base.pairs import Pair, Sentence

_FILLERS = frozenset({"(", ")", ",", ".", ";", "x", "_", "AND"})
ROLES = frozenset({"agent", "theme", "recipient", "ccomp", "xcomp"})
MODIFIER, DEFINITE, _LAMBDA = "nmod", "*", "LAMBDA"


class Term(NamedTuple):
    """`cake . nmod . on ( x _ 4 , x _ 7 )` is (cake, nmod, on) of (4, 7)."""

    name: Sentence
    arguments: Sentence
    definite: bool = False


def to_short(target: Sentence) -> Sentence:
    return tuple(token for token in target if token not in _FILLERS)


def is_primitive(target: Sentence) -> bool:
    return len(target) == 1 or target[0] == _LAMBDA


def read_terms(short: Sentence) -> Iterator[Term]:
    while short:
        definite = short[0] == DEFINITE
        short = short[definite:]
        parts = 3 if short[1] == MODIFIER else 2 if short[1] in ROLES else 1
        end = parts + min(parts, 2)
        yield Term(short[:parts], short[parts:end], definite)
        short = short[end:]


def written(terms: Sequence[Term]) -> Sentence:
    def text(term: Term) -> str:
        arguments = (f"x _ {each}" if each.isdecimal() else each for each in term.arguments)
        return f"{' . '.join(term.name)} ( {' , '.join(arguments)} )"

    definites = "".join(f"{DEFINITE} {text(term)} ; " for term in terms if term.definite)
    return tuple((definites + " AND ".join(text(t) for t in terms if not t.definite)).split())


def from_short(short: Sentence, source: Sentence = ()) -> Sentence:
    if len(short) == 1:
        return short
    if short[0] == _LAMBDA:
        return (*short[:2], ".", *from_short(short[2:]))
    return written(list(read_terms(short)))


def joined(pairs: Sequence[Pair]) -> Sentence:
    """Return one logical form, in which each variable is its word's place in the joined source."""
    terms, offset = [], 0
    for pair in pairs:
        for term in read_terms(to_short(pair.target)):
            moved = (str(int(a) + offset) if a.isdecimal() else a for a in term.arguments)
            terms.append(term._replace(arguments=tuple(moved)))
        offset += len(pair.source)
    return written(terms)
