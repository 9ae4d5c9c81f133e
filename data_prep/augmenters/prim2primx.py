"""prim2primX (Jiang et al., Algorithm 1): copies of each pair with `walk` turned to `walk1`."""

import random
from collections.abc import Iterable

from data_prep.augmenters.base import (
    Augmented,
    Augmenter,
    Request,
    check_row_count,
    fresh_names,
    primitives_in,
    renamed,
)


def _distinct_numbers(highest: int, count: int, rng: random.Random) -> Iterable[int]:
    """Up to `count` different numbers from 1 to `highest`, which may be too large to list."""
    if highest <= count:
        return range(1, highest + 1)
    drawn: dict[int, None] = {}
    while len(drawn) < count:
        drawn[rng.randint(1, highest)] = None
    return drawn


def _prim2primx(request: Request) -> Augmented:
    forms = request.variants + 1
    found = [primitives_in(pair, request.primitives) for pair in request.pairs]
    check_row_count(sum(min(1 + request.copies, forms ** len(groups)) for groups in found))
    stems = [*request.primitives, *request.primitives.values()]
    names = fresh_names(stems, request.variants, request.taken)

    pairs = []
    for pair, groups in zip(request.pairs, found, strict=True):
        pairs.append(pair)
        # A combination is a number with one digit to a primitive; digit 0 leaves it alone.
        for combination in _distinct_numbers(forms ** len(groups) - 1, request.copies, request.rng):
            words, tokens = {}, {}
            for token, group in groups.items():
                combination, variant = divmod(combination, forms)
                if variant:
                    tokens[token] = names[token][variant - 1]
                    for word in group:
                        words[word] = names[word][variant - 1]
            pairs.append(renamed(pair, words, tokens))
    return Augmented(pairs, {name: word for word in request.primitives for name in names[word]})


PRIM2PRIMX = Augmenter(_prim2primx, variants=2, copies=2)
