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
from data_prep.augmenters.spans.parts import trustworthy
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
    """`loose` is the share of subtrees that go to a slot which is only like one of their own.

    `even` is the share that give each pairing of a slot and a kind of subtree the same chance.
    """
    pairs, syntax = request.analysis.pairs, request.analysis.syntax
    if syntax.sticks_to_names or all(len(pair.target) == 1 for pair in pairs):
        raise InputError("spans needs brackets as tokens of their own; give --split-punctuation")
    if even and not syntax.makes_trees:
        raise InputError("spans.even needs targets that are trees")
    wanted = request.rows_wanted(copies)
    if syntax.makes_trees:
        aligner = request.analysis.aligner
        parts = aligned_subtrees(request.counted(pairs, "finding subtrees"), aligner, syntax)
    else:
        rows = request.counted(pairs, "finding spans")
        parts, loose = (
            trustworthy(repeated_pieces(rows, request.analysis.lexicon, request.analysis.classes)),
            0,
        )
    substituter = Substituter(parts, pairs, loose, even, request.rng)
    new = request.drawn(substituter.draw, wanted, checked)
    return request.with_new(new, "no spans to exchange", originals)
