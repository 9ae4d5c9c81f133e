"""Groups of rows that must stay on one side of a split, and drawing some of them."""

import random
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence

from data_prep.base.pairs import Pair

Group = list[int]


def linked_groups(
    pairs: Sequence[Pair], rows: Iterable[int], keys: Sequence[Hashable] | None = None
) -> list[Group]:
    """Rows that share a source, a target or a key, directly or through other rows.

    Spacing and letter case make no other sentence.
    """
    leaders = {row: row for row in rows}

    def leader(row: int) -> int:
        while leaders[row] != row:
            leaders[row] = leaders[leaders[row]]
            row = leaders[row]
        return row

    first_rows: dict[Hashable, int] = {}
    for row in leaders:
        shared: list[Hashable] = ["".join(side).casefold() for side in pairs[row][:2]]
        if keys:
            shared.append(keys[row])
        for link in enumerate(shared):
            leaders[leader(row)] = leader(first_rows.setdefault(link, row))
    groups = defaultdict(list)
    for row in leaders:
        groups[leader(row)].append(row)
    return list(groups.values())


class Training:
    """Knows which rows can leave without taking a symbol's last occurrence along."""

    def __init__(self, symbols: Sequence[Sequence[str]]) -> None:
        self._symbols = symbols
        self._counts = self._of(range(len(symbols)))

    def _of(self, rows: Iterable[int]) -> Counter[str]:
        return Counter(symbol for row in rows for symbol in self._symbols[row])

    def give_up(self, rows: Group, taking: Sequence[int] = ()) -> bool:
        change = self._of(taking)
        change.subtract(self._of(rows))
        if any(self._counts[symbol] + more <= 0 for symbol, more in change.items()):
            return False
        self._counts.update(change)
        return True


def draw_groups(
    groups: Sequence[Group], count: int, rng: random.Random, training: Training | None = None
) -> list[Group]:
    """Draw groups of about `count` rows, and never all. A larger one is the last resort."""
    chosen: list[Group] = []
    too_large: list[Group] = []

    def take(group: Group) -> None:
        nonlocal count
        if len(chosen) < len(groups) - 1 and (training is None or training.give_up(group)):
            chosen.append(group)
            count -= len(group)

    for group in rng.sample(groups, len(groups)):
        if len(group) <= count:
            take(group)
        else:
            too_large.append(group)
    for group in sorted(too_large, key=len):
        if len(group) < 2 * count or not chosen:
            take(group)
    return chosen


def rows_of(groups: Iterable[Group]) -> list[int]:
    return sorted(row for group in groups for row in group)
