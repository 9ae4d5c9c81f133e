"""Matches of conjunctions such as `* cat ( x _ 1 ) ; run . agent ( x _ 2 , x _ 1 )`."""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from data_prep.base.matching import percent
from data_prep.base.pairs import Sentence

_MOST_EXTRA_CONJUNCTS = 300
_TERM = r"(?:\* )?[^\s()]+(?: \. [^\s()]+)* \( [^()]+ \)"
_CONJUNCTION = re.compile(rf"{_TERM}(?: (?:;|AND) {_TERM})+")
_VARIABLE = re.compile(r"(?<=[(,])(?:x_?)?(\d+)(?=[,)])")


def _without_x(form: Sentence) -> str:
    return " ".join(token for token in form if token not in ("x", "_"))


def _reformatted(form: Sentence) -> list[str | int]:
    *definites, rest = _without_x(form).split(" ; ")
    ordered = " ; ".join([*sorted(definites), " AND ".join(sorted(rest.split(" AND ")))])
    numbers: dict[str, int] = {}
    return [numbers.setdefault(t, len(numbers)) if t.isdecimal() else t for t in ordered.split()]


def reformatted_match(output: Sentence, reference: Sentence) -> bool:
    """Apply SLOG's metric (Li et al., 2023), which sorts before it renumbers the variables."""
    return _reformatted(output) == _reformatted(reference)


def with_marks_apart(form: Sentence) -> Sentence:
    return tuple(re.findall(r"\w+|\S", " ".join(form)))


class _Conjunct(NamedTuple):
    # Its text with a space for each variable.
    frame: str
    variables: tuple[str, ...]


# For each conjunct of an output, those of the reference that it may still stand for.
_Images = dict[_Conjunct, list[_Conjunct]]


def _conjuncts(form: Sentence) -> list[_Conjunct]:
    texts = re.split(r"(?<=\))(?:;|AND)", "".join(form))
    return [_Conjunct(_VARIABLE.sub(" ", text), tuple(_VARIABLE.findall(text))) for text in texts]


def _kinds(conjuncts: Sequence[_Conjunct]) -> dict[_Conjunct, Hashable]:
    """Return each distinct one's frame, with the predicates of each variable, repeats counted."""
    names = defaultdict(list)
    for frame, variables in sorted(conjuncts):
        for variable in variables:
            names[variable].append(frame.partition("(")[0])
    return {c: (c.frame, *(tuple(sorted(names[v])) for v in c.variables)) for c in conjuncts}


def semantic_match(output: Sentence, reference: Sentence) -> bool:
    """ReCOGS's (Wu et al., 2023): some map of the variables makes the sets of conjuncts equal.

    A variable may only go to one with the same predicates, repeats counted, but two may go to one.
    Spaces do not count.
    """
    ours, theirs = _kinds(_conjuncts(output)), _kinds(_conjuncts(reference))
    # Only a model that loops writes so many more, which would take long to search.
    if (
        set(ours.values()) != set(theirs.values())
        or len(ours) > len(theirs) + _MOST_EXTRA_CONJUNCTS
    ):
        return False
    waiting = [{each: [c for c in theirs if theirs[c] == kind] for each, kind in ours.items()}]
    chosen = failed = None
    while waiting:
        images = _consistent(waiting.pop())
        if not (images and _can_cover(images, list(theirs))):
            failed = chosen
            continue
        undecided = [each for each, options in images.items() if len(options) > 1]
        if not undecided:
            return True
        # The choice that failed last comes first, or alike conjuncts would be tried in each order.
        chosen = failed if failed and failed in undecided else undecided[0]
        first, *others = images[chosen]
        waiting += [images | {chosen: others}, images | {chosen: [first]}]
    return False


def _consistent(images: _Images) -> _Images | None:
    """Drop the images that need a variable to go where another conjunct cannot take it."""
    while all(images.values()):
        allowed: dict[str, set[str]] = {}
        for conjunct, options in images.items():
            for place, variable in enumerate(conjunct.variables):
                found = {image.variables[place] for image in options}
                allowed[variable] = allowed.get(variable, found) & found
        narrowed = {
            conjunct: [
                image
                for image in options
                if all(
                    b in allowed[a]
                    for a, b in zip(conjunct.variables, image.variables, strict=True)
                )
            ]
            for conjunct, options in images.items()
        }
        if narrowed == images:
            return images
        images = narrowed
    return None


def _can_cover(images: _Images, wanted: list[_Conjunct]) -> bool:
    """Tell whether each wanted conjunct can be the image of one of its own."""
    choices = list(map(set, images.values()))
    if all(len(options) == 1 for options in choices):
        return len(set().union(*choices)) == len(wanted)
    from scipy.sparse import csgraph, csr_matrix

    graph = csr_matrix([[each in options for each in wanted] for options in choices])
    return min(csgraph.maximum_bipartite_matching(graph)) >= 0


def conjunction_metrics(outputs: Sequence[Sentence], references: Sequence[Sentence]) -> dict:
    """Return each metric in percent, or none unless many references are conjunctions."""
    sample = references[:: 1 + len(references) // 100]
    rows = list(zip(outputs, references, strict=True))
    metrics = {}
    # SLOG's metric reads tokens, so it needs the references' own spaces.
    for match, spaced in ((reformatted_match, tuple), (semantic_match, with_marks_apart)):
        conjunctions = sum(bool(_CONJUNCTION.fullmatch(" ".join(spaced(f)))) for f in sample)
        if conjunctions >= len(sample) / 4:
            metrics[match.__name__] = percent(
                sum(a == b or match(a, b) for a, b in rows), len(rows)
            )
    return metrics
