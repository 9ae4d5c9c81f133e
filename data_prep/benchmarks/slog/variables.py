"""From SLOG's form without variables to COGS's logical form, on which its metric is defined."""

from collections.abc import Mapping, Sequence
from functools import partial

from rapidfuzz.distance import Prefix

from data_prep.analysis.counts import always_beside
from data_prep.base.pairs import Pair, Sentence, target_words
from data_prep.benchmarks.cogs.nodes import Node
from data_prep.benchmarks.cogs.terms import MODIFIER, ROLES, Term, written
from data_prep.benchmarks.slog.forms import read_form
from data_prep.formats import UNCONVERTED

_ARTICLES = ("a", "the")


def find_lemmas(training: Sequence[Pair]) -> dict[str, str]:
    """Give each word that no target has a token in all its targets and none of its sources."""
    implied = always_beside((pair.source, set(pair.target) - set(pair.source)) for pair in training)
    tokens, lemmas = target_words(training), {}
    for word, beside in implied.items():
        candidates = sorted(token for token in beside - ROLES - {MODIFIER} if token.isalpha())
        if candidates and word not in tokens:
            lemmas[word] = max(candidates, key=partial(Prefix.similarity, word))
    return lemmas


def _terms(root: Node, source: Sentence, lemmas: Sentence) -> list[Term]:
    terms = []

    def argument(node: Node, start: int = 0) -> str:
        if node.word == "?" or (node.word[0].isupper() and not has_an_article(node.word)):
            if node.links or node.definite:
                raise ValueError("a name is a constant")
            return node.word
        place = lemmas.index(node.word, start)
        if ROLES.isdisjoint(role[0] for role, _ in node.links):
            terms.append(Term((node.word,), (str(place),), node.definite))
        elif node.definite:
            raise ValueError("a definite verb")
        for role, child in node.links:
            at = len(terms)
            filler = argument(child, place + 1 if role[0] in ("ccomp", "xcomp") else 0)
            terms.insert(at, Term((node.word, *role[::2]), (str(place), filler)))
        return str(place)

    def has_an_article(word: str) -> bool:
        return word in source[1:] and source[source.index(word, 1) - 1].lower() in _ARTICLES

    argument(root)
    return sorted(dict.fromkeys(terms), key=lambda term: int(term.arguments[0]))


def with_variables(target: Sentence, source: Sentence, lemmas: Mapping[str, str]) -> Sentence:
    """Convert a form, with the place of each word in the source as its variable."""
    try:
        terms = _terms(read_form(target), source, tuple(map(lemmas.get, source, source)))
    except (IndexError, ValueError, RecursionError):
        terms = []
    return written(terms) if terms else (UNCONVERTED, *target)
