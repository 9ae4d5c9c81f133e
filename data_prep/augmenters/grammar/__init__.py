"""New pairs sampled from a grammar that is induced from the training pairs.

`induction` finds the rules, `estimation` which rule may fill which slot, and `sampling` new
pairs. Nothing here knows a word of any language.
"""

from collections import Counter
from typing import NoReturn

from data_prep.analysis.corpus import Analysis
from data_prep.augmenters.base import (
    RECOMBINING,
    Augmented,
    Copies,
    Request,
    augmenter,
    check_row_count,
)
from data_prep.augmenters.grammar.estimation import Grammar, estimate_grammar
from data_prep.augmenters.grammar.induction import induce_rules
from data_prep.augmenters.grammar.rules import Rule
from data_prep.augmenters.grammar.sampling import TooAmbiguous, sample_pairs
from data_prep.augmenters.grammar.templates import alternating_entries, completed, count_templates
from data_prep.base.errors import InputError

_LEAST_SHARING_A_TEMPLATE = 0.1


def _refuse(evidence: str) -> NoReturn:
    raise InputError(f"the training pairs have no grammar to sample from: {evidence}")


def induce_grammar(analysis: Analysis) -> Grammar:
    """Learn rules and their slots. The pairs that they cannot derive have no say."""
    pairs = analysis.pairs
    lexicon = alternating_entries(pairs, analysis.lexicon)
    templates = count_templates(pairs, lexicon)
    shared = Counter({template: count for template, count in templates.items() if count > 1})
    if not shared:
        _refuse("none differs from another in lexicon words alone; try --lexicon-rule alignment")
    lexicon = completed(analysis.counts, lexicon, templates)
    words = [Rule((word,), (token,)) for word, token in lexicon.items()]
    # Where nearly every pair is one of a kind, as in free translation, those would only cost time.
    is_regular = shared.total() >= _LEAST_SHARING_A_TEMPLATE * len(pairs)
    rules = induce_rules(count_templates(pairs, lexicon) if is_regular else shared, analysis.syntax)
    grammar = estimate_grammar(rules + words, pairs, analysis.classes)
    if not grammar.derived:
        _refuse("the best one found derives none of them")
    return grammar


@augmenter(
    "grammar",
    RECOMBINING,
    "grammar's bounds on length and depth were chosen with knowledge of SCAN and COGS",
    must_come_first=True,
    wants_trees=True,
    wants_whole_names=True,
)
def _grammar(request: Request, *, copies: Copies = 2, checked: bool = True) -> Augmented:
    distinct = request.analysis.pairs
    wanted = copies * len(distinct)
    check_row_count(len(request.pairs) + wanted)
    request.progress("grammar: finding rules, which can take minutes")
    grammar = induce_grammar(request.analysis)
    try:
        sampled = list(sample_pairs(grammar, distinct, wanted, request, checked))
    except TooAmbiguous as evidence:
        _refuse(f"the one found {evidence}; targets with brackets may help")
    if not sampled:
        _refuse("the one found gives no new pair")
    return Augmented(
        [*request.pairs, *sampled],
        facts=request.facts_of(sampled) | {"derived_percent": grammar.derived_percent},
        files={"grammar.txt": list(grammar.lines())},
        notes=request.notes(),
    )
