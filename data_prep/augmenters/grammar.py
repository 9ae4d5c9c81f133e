"""New pairs sampled from a grammar that is induced from the training pairs."""

from typing import NoReturn

from data_prep.augmenters.base import Augmented, Augmenter, Request, check_row_count
from data_prep.classes import Classes
from data_prep.errors import InputError
from data_prep.grammar.estimation import Grammar, estimate_grammar
from data_prep.grammar.induction import induce_rules
from data_prep.grammar.rules import Rule
from data_prep.grammar.sampling import TooAmbiguous, sample_pairs
from data_prep.grammar.templates import alternating_entries, completed, count_templates
from data_prep.lexicon import Lexicon
from data_prep.pairs import Pair

_LEAST_SHARING_A_TEMPLATE = 0.1
_LEAST_DERIVED = 0.5


def _refuse(evidence: str) -> NoReturn:
    raise InputError(f"the training pairs have no grammar to sample from: {evidence}")


def induce_grammar(pairs: list[Pair], lexicon: Lexicon, classes: Classes) -> Grammar:
    """`pairs` are distinct."""
    lexicon = alternating_entries(pairs, lexicon)
    templates = count_templates(pairs, lexicon)
    sharing = sum(count for count in templates.values() if count > 1) / len(pairs)
    if sharing < _LEAST_SHARING_A_TEMPLATE:
        _refuse(f"only {sharing:.1%} of them differ from another in lexicon words alone")
    lexicon = completed(pairs, lexicon, templates)
    words = [Rule((word,), (token,)) for word, token in lexicon.items()]
    grammar = estimate_grammar(
        induce_rules(count_templates(pairs, lexicon)) + words, pairs, classes
    )
    if grammar.derived < _LEAST_DERIVED:
        _refuse(f"the best one found derives only {grammar.derived:.1%} of them")
    return grammar


def _grammar(request: Request) -> Augmented:
    distinct = list(dict.fromkeys(Pair(pair.source, pair.target) for pair in request.pairs))
    wanted = request.copies * len(distinct)
    check_row_count(len(request.pairs) + wanted)
    grammar = induce_grammar(distinct, request.lexicon, request.classes)
    try:
        sampled = list(sample_pairs(grammar, distinct, wanted, request.rng))
    except TooAmbiguous as evidence:
        _refuse(f"the one found {evidence}; targets with brackets may help")
    if not sampled:
        _refuse("the one found gives no new pair")
    return Augmented(
        [*request.pairs, *sampled],
        facts={"new_rows": len(sampled), "derived_percent": grammar.derived_percent},
        files={"grammar.txt": list(grammar.lines())},
    )


GRAMMAR = Augmenter(
    _grammar,
    copies=2,
    recombines=True,
    caveat="grammar's bounds on length and depth were chosen with knowledge of SCAN and COGS",
)
