"""Tests and intervals for a difference between two systems. docs/reports.md says which and why."""

import math
import warnings
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np
from scipy import stats

LEVEL = 0.05
_PERMUTATIONS = 200_000


class Test(NamedTuple):
    name: str
    # Two-sided, and at 95%.
    p: float
    low: float
    high: float


def _t_test(name: str, difference: float, error: float, freedom: float) -> Test | None:
    if error < 1e-9:
        # Without any spread, t cannot say how sure a difference is.
        return Test(name, 1.0, 0.0, 0.0) if abs(difference) < 1e-9 else None
    low, high = stats.t.interval(1 - LEVEL, freedom, difference, error)
    return Test(
        name, float(2 * stats.t.sf(abs(difference) / error, freedom)), float(low), float(high)
    )


def paired(ours: Sequence[float], theirs: Sequence[float]) -> Test | None:
    gains = np.subtract(ours, theirs)
    return _t_test("paired t", gains.mean(), stats.sem(gains), len(gains) - 1)


def welch(ours: Sequence[float], theirs: Sequence[float]) -> Test | None:
    if min(len(ours), len(theirs)) < 2:
        return None
    if not (np.ptp(ours) or np.ptp(theirs)):
        return _t_test("Welch's t", fmean(ours) - fmean(theirs), 0, 1)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # Of a side whose seeds all agree.
        found = stats.ttest_ind(ours, theirs, equal_var=False)
    return Test("Welch's t", float(found.pvalue), *map(float, found.confidence_interval(1 - LEVEL)))


def permutation_p(ours: Sequence[float], theirs: Sequence[float]) -> float:
    """Over all ways to deal the runs to the two sides, or a sample of them if they are too many."""
    pooled = np.array([*ours, *theirs])
    if min(len(ours), len(theirs)) < 2:  # scipy needs two; the deals are the lone run's places.
        lone = ours[0] if len(ours) == 1 else theirs[0]
        return min(1.0, 2 * float(min((pooled <= lone).mean(), (pooled >= lone).mean())))
    found = stats.permutation_test(
        (ours, theirs),
        lambda x, y, axis: x.mean(axis) - y.mean(axis),
        n_resamples=_PERMUTATIONS,
        batch=2_000,
        random_state=0,
    )
    return float(found.pvalue)


def too_few_to_permute(ours: int, theirs: int) -> bool:
    return 2 / math.comb(ours + theirs, ours) >= LEVEL


def bootstrap(ours: np.ndarray, theirs: np.ndarray, is_paired: bool) -> Test | None:
    """Over seeds and rows together (Sellam et al., 2022), from scores (seeds, rows) of each side.

    Resampling both as they stand would count the noise of single cells three times, and too
    little of the spread of a few seeds. So each axis is resampled at its unbiased spread
    (as in Menzel, 2021), and the interval is t's, around the bootstrap's standard error.
    For a mean, that error is known over all resamples, so none need be drawn.
    """
    sides = [ours - theirs] if is_paired else [ours, -theirs]
    rows = ours.shape[1]
    if rows < 2:
        return None
    by_row = np.sum([side.mean(0) for side in sides], axis=0)
    by_seed = [side.mean(1) for side in sides if len(side) > 1]
    # The seeds' means already hold what the cells' own noise adds to the rows' means.
    noise = sum(_cell_variance(side) / len(side) for side in sides if len(side) > 1)
    spread = np.var(by_row, ddof=1)
    share = max(0, 1 - noise / spread) if spread else 0
    samples = [_widened(by_row) * math.sqrt(share), *map(_widened, by_seed)]
    # That of the mean of a resample.
    variances = [float(np.var(sample)) / len(sample) for sample in samples]
    parts = sum(v**2 / (len(sample) - 1) for v, sample in zip(variances, samples, strict=True))
    error, freedom = math.sqrt(sum(variances)), sum(variances) ** 2 / parts if parts else 1
    over = "rows" if not by_seed else "seeds and rows"
    over += ", of one side's seeds alone" * (0 < len(by_seed) < len(sides))
    return _t_test(f"bootstrap over {over}", float(np.mean(by_row)), error, freedom)


def _widened(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) * math.sqrt(len(values) / (len(values) - 1))


def _cell_variance(scores: np.ndarray) -> float:
    """What is left when each seed's and each row's own level is taken out."""
    rest = scores - scores.mean(0) - scores.mean(1, keepdims=True) + scores.mean()
    return float((rest**2).sum()) / ((scores.shape[0] - 1) * (scores.shape[1] - 1))


def holm(p_values: Sequence[float]) -> list[float]:
    order = np.argsort(p_values)
    corrected = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return np.minimum(corrected, 1)[np.argsort(order)].tolist()


def mcnemar_p(gained: int, lost: int) -> float:
    return float(stats.binomtest(gained, gained + lost).pvalue) if gained + lost else 1.0
