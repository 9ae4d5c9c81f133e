"""Ways to choose groups of about `count` rows to hold out."""

import random
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence

from data_prep.base.pairs import Sentence
from data_prep.splitting.groups import Group, Training, draw_groups
from data_prep.splitting.structure import ATOM_WEIGHT, COMPOUND_WEIGHT, Structure

_SWAPS_TRIED_PER_ROW, MOST_SWAPS_TRIED, _SWAPS_BETWEEN_REPORTS = 60, 150_000, 10_000
# Keysers et al. keep the atom divergence under this, and so does a steep price on any more.
_ALLOWED_ATOM_DIVERGENCE, _PRICE_OF_MORE = 0.02, 5


def by_length(groups: list[Group], lengths: Sequence[int], count: int) -> list[Group]:
    """Return the groups with a target above the length that comes nearest to `count` rows."""
    longest = [max(lengths[row] for row in group) for group in groups]
    rows: Counter[int] = Counter()
    for group, length in zip(groups, longest, strict=True):
        rows[length] += len(group)
    above = {length: sum(n for other, n in rows.items() if other > length) for length in rows}
    limits = sorted(rows, reverse=True)
    limit = min(limits[1:] or limits, key=lambda length: abs(above[length] - count))
    return [group for group, length in zip(groups, longest, strict=True) if length > limit]


def at_random(
    groups: list[Group], kept: Iterable[Sequence[Sequence[str]]], count: int, rng: random.Random
) -> list[Group]:
    """Draw groups, keeping some symbols in training.

    `kept` has several choices of each row's symbols. The first that lets half of the rows go is
    taken, or else the last.
    """
    chosen: list[Group] = []
    for symbols in kept:
        chosen = draw_groups(groups, count, rng, Training(symbols))
        if sum(map(len, chosen)) >= count / 2:
            break
    return chosen


class _Divergence:
    """The divergence of a test set that changes by a group at a time."""

    def __init__(self, groups: Iterable[Iterable[Hashable]], weight: float) -> None:
        numbers: dict[Hashable, int] = {}  # A number is quicker to look up than a tuple.
        self._groups = [
            Counter(numbers.setdefault(item, len(numbers)) for item in group) for group in groups
        ]
        self._all: Counter[int] = Counter()
        for group in self._groups:
            self._all.update(group)
        self._weight, self._test = weight, [0] * len(numbers)
        self._overlap, self._test_total, self._total = 0.0, 0, self._all.total()

    def move(self, group: int, sign: int) -> None:
        """Move a group into the test set, or with -1 out of it."""
        weight = self._weight
        for item, count in self._groups[group].items():
            every, old = self._all[item], self._test[item]
            self._test[item] = new = old + sign * count
            self._test_total += sign * count
            self._overlap += (every - new) ** weight * new ** (1 - weight)
            self._overlap -= (every - old) ** weight * old ** (1 - weight)

    @property
    def value(self) -> float:
        train, test = self._total - self._test_total, self._test_total
        return 1 - self._overlap / (train**self._weight * test ** (1 - self._weight) or 1)


def by_compound_divergence(
    groups: list[Group],
    targets: Sequence[Sentence],
    structure: Structure,
    count: int,
    rng: random.Random,
    progress: Callable[[str], None],
) -> list[Group]:
    """From a random split, keep each random swap that raises the compound divergence.

    A swap may trade some of it for a lower atom divergence, but never below that of the start.
    """
    atoms, compounds = (
        _Divergence(([item for row in g for item in items(targets[row])] for g in groups), weight)
        for items, weight in (
            (structure.atoms, ATOM_WEIGHT),
            (structure.compounds, COMPOUND_WEIGHT),
        )
    )

    def move(group: int, sign: int) -> None:
        atoms.move(group, sign)
        compounds.move(group, sign)

    def score() -> float:
        return compounds.value - _PRICE_OF_MORE * max(atoms.value - _ALLOWED_ATOM_DIVERGENCE, 0)

    training = Training(list(map(structure.atoms, targets)))
    drawn = {group[0] for group in draw_groups(groups, count, rng, training)}
    test = [at for at, group in enumerate(groups) if group[0] in drawn]
    train = [at for at, group in enumerate(groups) if group[0] not in drawn]
    for at in test:
        move(at, 1)
    start, best = compounds.value, score()
    missing = count - sum(len(groups[at]) for at in test)
    swaps = min(_SWAPS_TRIED_PER_ROW * len(targets), MOST_SWAPS_TRIED) if test else 0
    for tried in range(swaps):
        if tried % _SWAPS_BETWEEN_REPORTS == 0:
            progress(f"swap {tried:,} of {swaps:,}, compound divergence {compounds.value:.3f}")
        ours, theirs = rng.randrange(len(train)), rng.randrange(len(test))
        leaving, returning = train[ours], test[theirs]
        grown = len(groups[leaving]) - len(groups[returning])
        if abs(missing - grown) > max(abs(missing), count // 50):
            continue
        move(leaving, 1)
        move(returning, -1)
        is_better = score() > best and compounds.value >= start
        if is_better and training.give_up(groups[leaving], groups[returning]):
            train[ours], test[theirs] = returning, leaving
            best, missing = score(), missing - grown
        else:
            move(leaving, -1)
            move(returning, 1)
    return [groups[at] for at in test]
