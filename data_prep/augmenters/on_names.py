"""Running an augmenter with each name of several words as one token, so that it stays whole."""

from collections.abc import Callable
from dataclasses import replace

from data_prep.analysis.names import count_names, with_names_apart, with_whole_names
from data_prep.augmenters.base import Augmented, Request


def on_whole_names(apply: Callable[[Request], Augmented], request: Request) -> Augmented:
    pairs, analysis = with_whole_names(request.pairs), request.analysis
    if not (names := {name: name for name in count_names(pairs)}):
        return apply(request)
    # A name takes the class of its last word.
    classes = {name: analysis.classes.get(name.split()[-1], name) for name in names}
    augmented = apply(replace(request, pairs=pairs, analysis=analysis.over(pairs, names, classes)))
    return replace(augmented, pairs=list(map(with_names_apart, augmented.pairs)))
