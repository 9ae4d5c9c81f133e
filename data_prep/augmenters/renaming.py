"""Giving primitives fresh names, which prim2primX and artificial primitives share."""

from collections.abc import Sequence
from string import digits
from typing import Annotated

from pydantic import BeforeValidator, Field

from data_prep.analysis.lexicon import Lexicon, within_frequency_limits
from data_prep.augmenters.base import Request
from data_prep.base.errors import InputError
from data_prep.base.limits import MAX_FRESH_WORDS, MAX_TRAINING_ROWS, MAX_VARIANTS
from data_prep.base.pairs import Pair

Variants = Annotated[int, Field(ge=1, le=MAX_VARIANTS)]
Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=0, le=MAX_TRAINING_ROWS)]
# As W,W, or as a list.
Words = Annotated[
    str, BeforeValidator(lambda words: ",".join(words) if isinstance(words, list) else words)
]


def choose_primitives(
    request: Request, named: str | None, max_frequency: float | None, min_count: int
) -> Lexicon:
    """Return the part of the lexicon that is to be renamed."""
    lexicon, hints = request.analysis.lexicon, request.hints
    if named is not None:
        words = [word.strip() for word in named.split(",")]
        for word in words:
            if word not in lexicon:
                raise InputError(f"--primitives names {word!r}, which the lexicon does not hold")
        return {word: token for word, token in lexicon.items() if word in words}
    max_share = hints.max_frequency if max_frequency is None else max_frequency
    allowed = within_frequency_limits(request.primitives, request.unaugmented, max_share, min_count)
    usual = hints.primitives.get(request.name, lexicon)
    chosen = {w: t for w, t in allowed.items() if w in usual and w not in hints.never_mutated}
    if not chosen:
        # Going on would label unaugmented data as augmented.
        cause = "no word of it is within the frequency limits" if lexicon else "empty"
        raise InputError(
            f"{request.name} has no primitive to change (the lexicon: {cause}); "
            "give --lexicon, --primitives or --max-frequency"
        )
    return chosen


def check_fresh_words(stems: int, variants: int) -> None:
    if stems * variants > MAX_FRESH_WORDS:
        raise InputError(
            f"{variants:,} variants of {stems:,} words are above the limit of "
            f"{MAX_FRESH_WORDS:,} fresh words; lower --variants, or raise --min-count"
        )


def fresh_names(stems: Sequence[str], count: int, taken: set[str]) -> dict[str, list[str]]:
    """Return `count` numbered names for each stem, and add them to `taken`.

    None looks like a real token: `2` gives `2_v1`, and beside a real `x7`, `x` gives `x_1`.
    """
    numbered = {token.rstrip(digits) for token in taken if token[-1] in digits}
    names = {}
    for stem in dict.fromkeys(stems):
        prefix = stem if stem[-1].isalpha() else f"{stem}_v"
        while prefix in numbered:
            prefix += "_"
        numbered.add(prefix)
        names[stem] = [f"{prefix}{number}" for number in range(1, count + 1)]
        taken.update(names[stem])
    return names


def primitives_in(pair: Pair, primitives: Lexicon) -> dict[str, list[str]]:
    """Return each primitive token of the pair with its source words, which change together."""
    groups: dict[str, list[str]] = {}
    tokens = set(pair.target)
    for word in dict.fromkeys(pair.source):
        if word in primitives and primitives[word] in tokens:
            groups.setdefault(primitives[word], []).append(word)
    return groups
