"""Ways to choose about `count` test rows. Rows with one source are never parted."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence

import numpy as np

from data_prep.base.pairs import Pair
from data_prep.splitting.structure import ATOM_WEIGHT, COMPOUND_WEIGHT, Structure

_SWAPS_TRIED_PER_ROW, _MOST_SWAPS_TRIED = 60, 150_000
# Keysers et al. keep the atom divergence under this, and so does a steep price on any more.
_ALLOWED_ATOM_DIVERGENCE, _PRICE_OF_MORE = 0.02, 5


def _groups(pairs: Sequence[Pair], key: Callable[[Pair], Hashable]) -> list[list[int]]:
    first: dict[Hashable, Hashable] = {}
    groups = defaultdict(list)
    for row, pair in enumerate(pairs):
        groups[first.setdefault(pair.source, key(pair))].append(row)
    return list(groups.values())


class _Training:
    """Knows which rows can leave without taking an atom's last occurrence along."""

    def __init__(self, pairs: Sequence[Pair], atoms: Callable[[Pair], list[str]]) -> None:
        self._atoms = list(map(atoms, pairs))
        self._counts = self._of(range(len(pairs)))

    def _of(self, rows: Iterable[int]) -> Counter[str]:
        return Counter(atom for row in rows for atom in self._atoms[row])

    def give_up(self, rows: list[int], taking: Sequence[int] = ()) -> bool:
        change = self._of(taking)
        change.subtract(self._of(rows))
        if any(self._counts[atom] + more <= 0 for atom, more in change.items()):
            return False
        self._counts.update(change)
        return True


def _drawn(
    groups: list[list[int]], training: _Training, count: int, rng: random.Random
) -> list[list[int]]:
    chosen = []
    for group in rng.sample(groups, len(groups)):
        if len(group) <= count and training.give_up(group):
            chosen.append(group)
            count -= len(group)
    return chosen


def by_length(pairs: Sequence[Pair], _: Structure, count: int, rng: random.Random) -> set[int]:
    """All targets above the length that comes nearest to `count` rows."""
    groups = _groups(pairs, lambda pair: len(pair.target))
    groups.sort(key=lambda rows: -len(pairs[rows[0]].target))
    taken = np.abs(np.cumsum([len(rows) for rows in groups]) - count).argmin() + 1
    return {row for rows in groups[:taken] for row in rows}


def by_template(
    pairs: Sequence[Pair], structure: Structure, count: int, rng: random.Random
) -> set[int]:
    groups, training = _groups(pairs, structure.template), _Training(pairs, structure.functions)
    return {row for rows in _drawn(groups, training, count, rng) for row in rows}


class _Divergence:
    """Of a test set that changes by a few rows at a time."""

    def __init__(self, rows: Sequence[Sequence[Hashable]], weight: float) -> None:
        self._rows, self._weight = [Counter(row) for row in rows], weight
        self._all = Counter(item for row in rows for item in row)
        self._test: Counter[Hashable] = Counter()
        self._overlap, self._test_total, self._total = 0.0, 0, self._all.total()

    def move(self, rows: Iterable[int], sign: int) -> None:
        """Into the test set, or with -1 out of it."""
        weight = self._weight
        for row in rows:
            for item, count in self._rows[row].items():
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
    pairs: Sequence[Pair], structure: Structure, count: int, rng: random.Random
) -> set[int]:
    """From a random split, keep each random swap that raises it."""
    atoms = _Divergence([structure.atoms(pair) for pair in pairs], ATOM_WEIGHT)
    compounds = _Divergence([structure.compounds(pair) for pair in pairs], COMPOUND_WEIGHT)

    def after_swap(into_test: list[int], into_train: list[int]) -> float:
        for each in (atoms, compounds):
            each.move(into_test, 1)
            each.move(into_train, -1)
        return compounds.value - _PRICE_OF_MORE * max(atoms.value - _ALLOWED_ATOM_DIVERGENCE, 0)

    groups, training = _groups(pairs, lambda pair: pair.source), _Training(pairs, structure.atoms)
    test = _drawn(groups, training, count, rng)
    in_test = {row for rows in test for row in rows}
    train = [rows for rows in groups if rows[0] not in in_test]
    best, missing = after_swap(sorted(in_test), []), count - len(in_test)
    for _ in range(min(_SWAPS_TRIED_PER_ROW * len(pairs), _MOST_SWAPS_TRIED) if test else 0):
        ours, theirs = rng.randrange(len(train)), rng.randrange(len(test))
        grown = len(train[ours]) - len(test[theirs])
        if abs(missing - grown) > max(abs(missing), count // 50):
            continue
        score = after_swap(train[ours], test[theirs])
        if score > best and training.give_up(train[ours], test[theirs]):
            train[ours], test[theirs], best, missing = (
                test[theirs],
                train[ours],
                score,
                missing - grown,
            )
        else:
            after_swap(test[theirs], train[ours])
    return {row for rows in test for row in rows}


RULES = {"length": by_length, "template": by_template, "mcd": by_compound_divergence}
