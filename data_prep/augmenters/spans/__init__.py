"""Substitution of aligned spans, after SUBS (Yang et al., 2022) and SpanSub (Li et al., 2023).

`subtrees` finds the parts of bracketed targets and `pieces` those of others; `parts` says which
can be trusted, and `substitution` exchanges them.
"""

from data_prep.augmenters.base import (
    RECOMBINING,
    Augmented,
    Copies,
    Request,
    ShareOfRows,
    augmenter,
)
from data_prep.augmenters.renaming import Share
from data_prep.augmenters.spans.parts import is_self_contained, trustworthy
from data_prep.augmenters.spans.pieces import repeated_pieces
from data_prep.augmenters.spans.substitution import Substituter
from data_prep.augmenters.spans.subtrees import aligned_subtrees
from data_prep.base.errors import InputError


@augmenter("spans", RECOMBINING, wants_trees=True, wants_whole_names=True)
def _spans(
    request: Request,
    *,
    copies: Copies | None = None,
    loose: Share = 0.3,
    even: Share = 0.0,
    originals: ShareOfRows = 0.25,
    checked: bool = True,
) -> Augmented:
    """Exchange aligned parts of pairs.

    `loose` is the share of subtrees that go to a slot which is only like one of their own.
    `even` is the share that give each pairing of a slot and a kind of subtree the same chance.
    """
    analysis = request.analysis
    pairs, syntax = analysis.pairs, analysis.syntax
    if syntax.sticks_to_names or all(len(pair.target) == 1 for pair in pairs):
        raise InputError("spans needs brackets as tokens of their own; give --split-punctuation")
    if even and not syntax.makes_trees:
        raise InputError("spans.even needs targets that are trees")
    wanted, supports = request.rows_wanted(copies), analysis.supports
    if syntax.makes_trees:
        parts = aligned_subtrees(request.counted(pairs, "finding subtrees"), analysis)
        parts = [part for part in parts if not checked or is_self_contained(part, analysis.cues)]
        # The words of each part are checked already.
        supports = analysis.supports_the_target
    else:
        rows = request.counted(pairs, "finding spans")
        parts = trustworthy(repeated_pieces(rows, analysis.lexicon, analysis.classes))
        loose = 0
    substituter = Substituter(parts, pairs, loose, even, request.rng)
    new = request.drawn(substituter.draw, wanted, supports if checked else None)
    return request.with_new(new, "no spans to exchange", originals)
