"""prim2primX (Jiang et al., Algorithm 1): copies of each pair with `walk` turned to `walk1`."""

import random
from collections.abc import Iterable
from itertools import chain

from data_prep.augmenters.base import STRICT, Augmented, Copies, Request, augmenter, check_row_count
from data_prep.augmenters.renaming import (
    Count,
    Share,
    Variants,
    Words,
    check_fresh_words,
    choose_primitives,
    fresh_names,
    primitives_in,
)
from data_prep.base.pairs import renamed


def _distinct_numbers(highest: int, count: int, rng: random.Random) -> Iterable[int]:
    """Up to `count` different numbers from 1 to `highest`, which may be too large to list."""
    if highest <= count:
        return range(1, highest + 1)
    drawn: dict[int, None] = {}
    while len(drawn) < count:
        drawn[rng.randint(1, highest)] = None
    return drawn


@augmenter("prim2primx", STRICT)
def _prim2primx(
    request: Request,
    *,
    variants: Variants = 2,
    copies: Copies = 2,
    primitives: Words | None = None,
    max_frequency: Share | None = None,
    min_count: Count = 0,
) -> Augmented:
    chosen = choose_primitives(request, primitives, max_frequency, min_count)
    check_fresh_words(len(chosen), variants)
    forms = variants + 1
    found = [primitives_in(pair, chosen) for pair in request.pairs]
    check_row_count(sum(min(1 + copies, forms ** len(groups)) for groups in found))
    stems = [*chosen, *chosen.values()]
    names = fresh_names(stems, variants, request.taken)

    pairs = []
    for pair, groups in zip(request.pairs, found, strict=True):
        pairs.append(pair)
        # A combination is a number with one digit to a primitive; digit 0 leaves it alone.
        for combination in _distinct_numbers(forms ** len(groups) - 1, copies, request.rng):
            words, tokens = {}, {}
            for token, group in groups.items():
                combination, variant = divmod(combination, forms)
                if variant:
                    tokens[token] = names[token][variant - 1]
                    for word in group:
                        words[word] = names[word][variant - 1]
            pairs.append(renamed(pair, words, tokens))
    origins = {name: word for word in chosen for name in names[word]}
    fresh = (zip(names[word], names[token], strict=True) for word, token in chosen.items())
    return Augmented(pairs, origins, {"primitives": list(chosen)}, lexicon=dict(chain(*fresh)))
