"""Rows with a rare word, repeated, so that a short training meets that word often enough."""

from collections import Counter
from math import ceil

from data_prep.augmenters.base import STRICT, Augmented, Copies, Request, augmenter, check_row_count
from data_prep.base.errors import InputError


@augmenter("oversample", STRICT, "oversample's number of copies was chosen with knowledge of COGS")
def _oversample(request: Request, *, copies: Copies = 20) -> Augmented:
    """Repeat pairs until each source word stands in at least `copies` of them."""
    rows_with = Counter(word for pair in request.pairs for word in set(pair.source))
    times = [ceil(copies / min(map(rows_with.__getitem__, p.source))) for p in request.pairs]
    check_row_count(sum(times))
    if max(times) == 1:
        raise InputError(
            f"oversample has nothing to repeat: each word is in {copies:,} pairs or more; "
            "raise --copies"
        )
    pairs = [pair for pair, count in zip(request.pairs, times, strict=True) for _ in range(count)]
    return Augmented(pairs, facts={"new_rows": len(pairs) - len(request.pairs)})
