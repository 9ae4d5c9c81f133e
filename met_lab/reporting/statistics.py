"""Tests and intervals for the difference between two systems. See docs/statistics.md."""

import math
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

LEVEL = 0.05
# If each seed either solves a task or fails, two seeds a side part cleanly in 1 trial of 8.
FEWEST_SEEDS = 3
DRAWS = 20_000
_ROUNDING = 1e-9


class Test(NamedTuple):
    name: str
    # Two-sided.
    p: float
    # At 95%. Seeds that tie give no interval.
    interval: tuple[float, float] | None
    # The seeds of the side that has fewer.
    seeds: int

    @property
    def has_enough_seeds(self) -> bool:
        """Whether a small p would be evidence about the methods, and not only these models."""
        return self.seeds >= FEWEST_SEEDS


def over_seeds(
    ours: Sequence[float], theirs: Sequence[float], *, is_paired: bool, limit: float = math.inf
) -> Test | None:
    """Test the difference between two means over seeds, unless a side has only one.

    With `is_paired`, the two sides list the same seeds in the same order. `limit` is the largest
    difference that is possible, which is 100 for percentages.
    """
    seeds = min(len(ours), len(theirs))
    if seeds < 2:
        return None
    if _are_tied(ours) and _are_tied(theirs):
        return Test("Fisher's exact", _p_of_tied_sides(ours, theirs), None, seeds)
    if is_paired and _are_tied(np.subtract(ours, theirs)):
        return Test("sign test", _p_of_tied_gains(ours[0] - theirs[0], seeds), None, seeds)
    if is_paired:
        name, result = "paired t", stats.ttest_rel(ours, theirs)
    else:
        name, result = _unpaired_t(ours, theirs)
    low, high = np.clip(result.confidence_interval(1 - LEVEL), -limit, limit)
    return Test(name, float(result.pvalue), (float(low), float(high)), seeds)


def _are_tied(scores: Sequence[float] | np.ndarray) -> bool:
    return bool(np.ptp(scores) < _ROUNDING)


def _p_of_tied_sides(ours: Sequence[float], theirs: Sequence[float]) -> float:
    """Return the chance that all the higher scores fall to one side."""
    if _are_tied([*ours, *theirs]):
        return 1.0
    return float(stats.fisher_exact([[len(ours), 0], [0, len(theirs)]]).pvalue)


def _p_of_tied_gains(gain: float, seeds: int) -> float:
    """Return the chance that every seed favours the same side."""
    if abs(gain) < _ROUNDING:
        return 1.0
    return float(stats.binomtest(seeds, seeds).pvalue)


def _unpaired_t(ours: Sequence[float], theirs: Sequence[float]) -> tuple[str, Any]:
    """Return the more cautious of Welch's and Student's t-tests, with its name.

    Welch's alone rejects too often if the side with fewer seeds happens to agree with itself.
    """
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # About a side whose seeds all agree.
        welch = stats.ttest_ind(ours, theirs, equal_var=False)
        student = stats.ttest_ind(ours, theirs, equal_var=True)
    if len(ours) != len(theirs) and student.pvalue > welch.pvalue:
        return "Student's t", student
    return "Welch's t", welch


def over_examples(
    ours: Sequence[int], theirs: Sequence[int], templates: Sequence[int] | None = None
) -> Test:
    """Test the difference between two trained models, which says nothing of other seeds.

    Each side has 1 for a right output and 0 for a wrong one. `templates` numbers each example's
    template, and each template then counts as one piece of evidence.
    """
    gains = np.subtract(list(ours), list(theirs), dtype=int)
    if templates is None:
        name, sizes = "McNemar's over examples", np.ones_like(gains)
    else:
        name, sizes = "sign flips over templates", np.bincount(templates)
        gains = np.bincount(templates, gains).astype(int)
    p_of_gain, p_of_loss = _one_sided_p(gains), _one_sided_p(-gains)
    low = _lower_bound(gains, sizes, p_of_gain)
    high = 0.0 - _lower_bound(-gains, sizes, p_of_loss)
    return Test(name, min(1.0, 2 * min(p_of_gain, p_of_loss)), (low, high), seeds=1)


def _one_sided_p(gains: np.ndarray) -> float:
    """Return the chance of so large a total, if each gain were as likely to be a loss."""
    gains = gains[gains != 0]
    if not len(gains):
        return 1.0
    if _are_tied(np.abs(gains)):
        wins = int(np.sum(gains > 0))
        return float(stats.binomtest(wins, len(gains), alternative="greater").pvalue)
    result = stats.permutation_test(
        (gains,),
        np.sum,
        permutation_type="samples",
        alternative="greater",
        n_resamples=DRAWS,
        batch=1_000,
        random_state=0,
    )
    return float(result.pvalue)


def _means_of_random_halves(gains: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return the mean gain, in points, of many subsets that take each unit by a coin's toss."""
    # Equal units are drawn together, since a test set may have 20,000 of them.
    kinds, counts = np.unique(np.column_stack([gains, sizes]), axis=0, return_counts=True)
    taken = np.random.default_rng(0).binomial(counts, 0.5, (DRAWS, len(counts)))
    gained, examples = (taken @ kinds).T
    means = 100 * gained / np.maximum(examples, 1)
    return np.where(examples > 0, means, -100)  # An empty subset rules nothing out.


def _lower_bound(gains: np.ndarray, sizes: np.ndarray, p: float) -> float:
    """Return the lowest difference that the one-sided test does not reject (Hartigan, 1969).

    That is a quantile of the means of random halves. The share of them at or below zero is
    known to be `p`, so only those on one side of zero are used, and the bound agrees with `p`.
    """
    means = _means_of_random_halves(gains, sizes)
    tail = LEVEL / 2
    if p >= tail:
        return float(np.quantile(means[means <= 0], tail / p, method="lower"))
    return float(np.quantile(means[means > 0], (tail - p) / (1 - p), method="lower"))


def holm(p_values: Sequence[float]) -> list[float]:
    """Correct each p for the number of comparisons, by Holm's method."""
    corrected = [1.0] * len(p_values)
    largest = 0.0
    for rank, index in enumerate(np.argsort(p_values)):
        remaining = len(p_values) - rank
        largest = max(largest, remaining * p_values[index])
        corrected[index] = min(1.0, largest)
    return corrected
