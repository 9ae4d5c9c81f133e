"""The tokens that join the items of a list, and those around a list, from the targets alone."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from itertools import chain, groupby
from typing import NamedTuple

from data_prep.base.pairs import Sentence

_LEAST_SHARE_WITH_A_LIST, _LEAST_SHARE_AT_AN_END, _MOST_SHARE_INSIDE = 0.1, 0.3, 0.2
_LONGEST_ITEM, _FEWEST_AT_AN_END = 12, 4


def split(target: Sentence, separators: Collection[str]) -> tuple[Sentence, ...]:
    """Split a target into each separator, and each run of tokens between two of them."""
    pieces: list[Sentence] = []
    for separates, run in groupby(target, separators.__contains__):
        tokens = tuple(run)
        pieces += zip(tokens) if separates else [tokens]
    return tuple(pieces)


class _Evidence(NamedTuple):
    # What stands between two of the token, and of that, what also stands first or last in a list.
    items: Counter[Sentence]
    at_an_end: set[Sentence]
    borders: set[str]


def _evidence(targets: Sequence[Sentence], joiner: str) -> _Evidence:
    rows = [split(target, {joiner}) for target in targets if joiner in target]
    counts = Counter(run for row in rows for run in row[1:-1] if run != (joiner,))
    items = Counter({run: n for run, n in counts.items() if n > 1 and len(run) <= _LONGEST_ITEM})
    beside = defaultdict(set)
    for row in rows:
        for at, run in enumerate(row):
            for size in range(1, min(len(run), _LONGEST_ITEM + 1)):
                if at > 0 and run[:size] in items:
                    beside[run[size]].add(run[:size])
                if at < len(row) - 1 and run[-size:] in items:
                    beside[run[-size - 1]].add(run[-size:])
    borders = {token for token, found in beside.items() if len(found) > 1}
    return _Evidence(items, {item for token in borders for item in beside[token]}, borders)


def joiners_and_borders(targets: Sequence[Sentence]) -> tuple[set[str], set[str]]:
    """Return the tokens that join items, and those that stand around a list.

    A token that is often inside the items of a better supported joiner joins nothing.
    """
    again = Counter(token for target in targets for token, n in Counter(target).items() if n > 1)
    least = _LEAST_SHARE_WITH_A_LIST * len(targets)
    found = {token: _evidence(targets, token) for token, rows in again.items() if rows >= least}
    uses, inside = Counter(chain(*targets)), Counter[str]()
    joiners, borders = set[str](), set[str]()
    for token in sorted(found, key=lambda token: -len(found[token].at_an_end)):
        items, at_an_end, around = found[token]
        is_inside = inside[token] > _MOST_SHARE_INSIDE * uses[token]
        is_shown = len(at_an_end) >= max(_FEWEST_AT_AN_END, _LEAST_SHARE_AT_AN_END * len(items))
        if is_shown and not is_inside:
            joiners.add(token)
            borders |= around
            inside.update(chain(*items.elements()))
    return joiners, borders
