"""Running an augmenter on bracketed targets, for a target format that has left brackets out."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from data_prep.augmenters.base import Augmented, Request
from data_prep.base.errors import InputError
from data_prep.base.pairs import Pair
from data_prep.formats import UNCONVERTED, TargetFormat


def _converted(pairs: Iterable[Pair], old: TargetFormat, new: TargetFormat) -> Iterator[Pair]:
    """Yield the pairs that both formats can hold."""
    for pair in pairs:
        with suppress(IndexError, ValueError, RecursionError):
            target = old.decode(pair.target, pair.source)
            encoded = new.encoded(target, pair.source)
            if target[0] != UNCONVERTED and new.decode(encoded, pair.source) == target:
                yield pair._replace(target=encoded)


def on_trees(apply: Callable[[Request], Augmented], request: Request) -> Augmented:
    """Apply an augmenter that keeps the given pairs, and adds some with new sources."""
    flat = request.target_format
    if not (tree := flat.bracketed):
        return apply(request)
    trees = list(_converted(request.pairs, flat, tree))
    if len(trees) < len(request.pairs):
        raise InputError(f"{request.name} needs each target to be one tree; put it first")
    analysis = request.analysis.over(trees, {}, {}, same_syntax=False)
    augmented = apply(replace(request, pairs=trees, target_format=tree, analysis=analysis))
    pairs = list(_converted(augmented.pairs, tree, flat))
    left_out = len(augmented.pairs) - len(pairs)
    kept = len(set(pairs).difference(request.pairs))
    if not kept:
        raise InputError(f"{request.name} adds nothing: the target format holds none of its pairs")
    facts = augmented.facts | {"new_rows": kept, "rows_left_out": left_out}
    return replace(augmented, pairs=pairs, facts=facts)
