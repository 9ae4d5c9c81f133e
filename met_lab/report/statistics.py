"""Comparing two sets of seeds."""

import math
from collections.abc import Sequence
from statistics import fmean, variance
from typing import NamedTuple

import numpy as np
from scipy import stats

LEVEL = 0.05
MAX_RUNS_FOR_EXACT_TEST = 44
_RESAMPLES = 200_000


class Difference(NamedTuple):
    mean: float
    interval: tuple[float, float] | None
    p: float
    exact: bool
    # No outcome at all could reach significance with this few seeds.
    too_few_seeds: bool


def welch_interval(ours: Sequence[float], theirs: Sequence[float]) -> tuple[float, float] | None:
    """The 95% interval of mean(ours) - mean(theirs); None with a single seed on a side."""
    if min(len(ours), len(theirs)) < 2:
        return None
    difference = fmean(ours) - fmean(theirs)
    shares = [(variance(side) / len(side), len(side) - 1) for side in (ours, theirs)]
    squared_error = sum(share for share, _ in shares)
    if not squared_error:
        return difference, difference
    freedom = squared_error**2 / sum(share**2 / degrees for share, degrees in shares)
    margin = float(stats.t.ppf(1 - LEVEL / 2, freedom)) * math.sqrt(squared_error)
    return difference - margin, difference + margin


def _subset_sums(values: Sequence[float]) -> list[np.ndarray]:
    """The sums of all subsets of `values`, listed by the subsets' size."""
    sums, nothing = [np.zeros(1)], np.zeros(0)
    for value in values:
        pairs = zip([*sums, nothing], [nothing, *sums], strict=True)
        sums = [np.concatenate([without, smaller + value]) for without, smaller in pairs]
    return sums


def exact_permutation_p(ours: Sequence[float], theirs: Sequence[float]) -> float:
    """Two-sided, as twice the smaller tail, over every way to deal the runs to the two sides."""
    pooled, observed = [*ours, *theirs], sum(ours)
    slack = 1e-12 * sum(map(abs, pooled))
    # Joining the sums of two halves counts all deals without listing them.
    left, right = _subset_sums(pooled[::2]), _subset_sums(pooled[1::2])
    at_most = at_least = 0
    for size, sums in enumerate(left):
        if 0 <= len(ours) - size < len(right):
            rest = np.sort(right[len(ours) - size])
            at_most += int(rest.searchsorted(observed - sums + slack, "right").sum())
            at_least += int((len(rest) - rest.searchsorted(observed - sums - slack)).sum())
    return min(1.0, 2 * min(at_most, at_least) / math.comb(len(pooled), len(ours)))


def compare(ours: Sequence[float], theirs: Sequence[float]) -> Difference:
    runs = len(ours) + len(theirs)
    exact = runs <= MAX_RUNS_FOR_EXACT_TEST
    if exact:
        p = exact_permutation_p(ours, theirs)
    else:
        p = float(
            stats.permutation_test(
                (ours, theirs),
                lambda x, y, axis: x.mean(axis) - y.mean(axis),
                n_resamples=_RESAMPLES,
                random_state=0,
            ).pvalue
        )
    too_few = 2 / math.comb(runs, len(ours)) >= LEVEL
    return Difference(fmean(ours) - fmean(theirs), welch_interval(ours, theirs), p, exact, too_few)
