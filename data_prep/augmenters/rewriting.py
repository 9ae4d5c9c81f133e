"""Running an augmenter on rewritten pairs: with whole names, or with the brackets of trees."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from data_prep.analysis.names import count_names, with_names_apart, with_whole_names
from data_prep.augmenters.base import Augmented, Request
from data_prep.base.errors import InputError
from data_prep.base.pairs import Pair
from data_prep.formats import UNCONVERTED, TargetFormat


def on_whole_names(apply: Callable[[Request], Augmented], request: Request) -> Augmented:
    """Apply an augmenter with each name of several words as one token."""
    pairs, analysis = with_whole_names(request.pairs), request.analysis
    if not (names := {name: name for name in count_names(pairs)}):
        return apply(request)
    # A name takes the class of its last word.
    classes = {name: analysis.classes.get(name.split()[-1], name) for name in names}
    augmented = apply(replace(request, pairs=pairs, analysis=analysis.over(pairs, names, classes)))
    return replace(augmented, pairs=list(map(with_names_apart, augmented.pairs)))


def _converted(pairs: Iterable[Pair], old: TargetFormat, new: TargetFormat) -> Iterator[Pair]:
    """Yield the pairs that both formats can hold."""
    for pair in pairs:
        with suppress(IndexError, ValueError, RecursionError):
            target = old.decode(pair.target, pair.source)
            encoded = new.encoded(target, pair.source)
            if target[0] != UNCONVERTED and new.decode(encoded, pair.source) == target:
                yield pair._replace(target=encoded)


def on_trees(apply: Callable[[Request], Augmented], request: Request) -> Augmented:
    """Apply an augmenter to bracketed targets, where the target format has left brackets out."""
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
