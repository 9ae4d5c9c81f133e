"""Matches of conjunctions such as `* cat ( x _ 1 ) ; run . agent ( x _ 2 , x _ 1 )`."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from data_prep.base.matching import percent
from data_prep.base.pairs import Sentence

_MOST_EXTRA_CONJUNCTS = 300
_TERM = r"(?:\* )?[^\s()]+(?: \. [^\s()]+)* \( [^()]+ \)"
_CONJUNCTION = re.compile(rf"{_TERM}(?: (?:;|AND) {_TERM})+")


def _without_x(form: Sentence) -> str:
    return " ".join(token for token in form if token not in ("x", "_"))


def _reformatted(form: Sentence) -> list[str | int]:
    *definites, rest = _without_x(form).split(" ; ")
    ordered = " ; ".join([*sorted(definites), " AND ".join(sorted(rest.split(" AND ")))])
    numbers: dict[str, int] = {}
    return [numbers.setdefault(t, len(numbers)) if t.isdecimal() else t for t in ordered.split()]


def reformatted_match(output: Sentence, reference: Sentence) -> bool:
    """SLOG's (Li et al., 2023). It sorts before it renumbers, so a mere renaming can fail."""
    return _reformatted(output) == _reformatted(reference)


class _Conjunct(NamedTuple):
    # Its text with a gap for each variable.
    frame: str
    variables: tuple[str, ...]


def _conjuncts(form: Sentence) -> list[_Conjunct]:
    texts = (text.split() for text in re.split(" (?:;|AND) ", _without_x(form)))
    return [
        _Conjunct(
            "".join(" " if token.isdecimal() else token for token in tokens),
            tuple(filter(str.isdecimal, tokens)),
        )
        for tokens in texts
    ]


def _predicates(conjuncts: Sequence[_Conjunct]) -> dict[str, list[str]]:
    names = defaultdict(list)
    for frame, variables in sorted(conjuncts):
        for variable in variables:
            names[variable].append(frame.partition("(")[0])
    return {variable: sorted(found) for variable, found in names.items()}


def _connected(conjuncts: Sequence[_Conjunct]) -> Iterator[list[_Conjunct]]:
    """Groups in which each conjunct shares a variable with an earlier one."""
    left = list(dict.fromkeys(conjuncts))
    while left:
        group = [left.pop()]
        for member in group:
            touching = [other for other in left if set(other.variables) & set(member.variables)]
            left = [other for other in left if other not in touching]
            group += touching
        yield group


def semantic_match(output: Sentence, reference: Sentence) -> bool:
    """ReCOGS's (Wu et al., 2023): some map of the variables makes the sets of conjuncts equal.

    A variable may only go to one with the same predicates, repeats counted, but two may go to one.
    """
    ours, theirs = _conjuncts(output), _conjuncts(reference)
    if {each.frame for each in ours} != {each.frame for each in theirs}:
        return False
    our_names, their_names, by_frame = _predicates(ours), _predicates(theirs), defaultdict(set)
    for conjunct in theirs:
        by_frame[conjunct.frame].add(conjunct)

    def images(group: list[_Conjunct], mapping: dict[str, str]) -> set[frozenset[_Conjunct]]:
        if not group:
            return {frozenset()}
        found = set()
        for image in by_frame[group[0].frame]:
            grown, moves = dict(mapping), zip(group[0].variables, image.variables, strict=True)
            if all(
                grown.setdefault(a, b) == b and our_names[a] == their_names[b] for a, b in moves
            ):
                found |= {rest | {image} for rest in images(group[1:], grown)}
        return found

    groups = list(_connected(ours))
    # Only a model that loops makes such a group, which would be too deep to search.
    if any(len(group) > len(theirs) + _MOST_EXTRA_CONJUNCTS for group in groups):
        return False
    choices = [images(group, {}) for group in groups]
    return all(choices) and _can_cover(frozenset(theirs), choices)


def _can_cover(wanted: frozenset[_Conjunct], choices: list[set[frozenset[_Conjunct]]]) -> bool:
    """With one image of each group. A group's images are often alike, so few need trying."""
    if not wanted:
        return True
    needed, tried = min(wanted), []
    for at, images in enumerate(choices):
        if images not in tried:
            tried.append(images)
            others = choices[:at] + choices[at + 1 :]
            if any(needed in image and _can_cover(wanted - image, others) for image in images):
                return True
    return False


def conjunction_metrics(outputs: Sequence[Sentence], references: Sequence[Sentence]) -> dict:
    """In percent, by name. Empty unless many references are conjunctions."""
    sample = references[:: 1 + len(references) // 100]
    if 4 * sum(bool(_CONJUNCTION.fullmatch(" ".join(form))) for form in sample) < len(sample):
        return {}
    rows = list(zip(outputs, references, strict=True))
    return {
        match.__name__: percent(sum(a == b or match(a, b) for a, b in rows), len(rows))
        for match in (reformatted_match, semantic_match)
    }
