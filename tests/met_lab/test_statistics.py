import random

import numpy as np
import pytest
from scipy import special, stats

from met_lab.reporting import statistics


@pytest.mark.parametrize("sizes", [(1, 4), (3, 3), (5, 3)])
def test_the_permutation_test_counts_every_deal(sizes):
    ours, theirs = [10 + n for n in range(sizes[0])], list(range(sizes[1]))
    assert statistics.permutation_p(ours, theirs) == pytest.approx(
        2 / special.comb(sum(sizes), sizes[0])
    )


def test_t_tests_equal_scipys():
    rng = random.Random(1)
    ours, theirs = ([rng.gauss(mean, 3) for _ in range(5)] for mean in (52, 50))
    for found, expected in (
        (statistics.paired(ours, theirs), stats.ttest_rel(ours, theirs)),
        (statistics.welch(ours, theirs), stats.ttest_ind(ours, theirs, equal_var=False)),
    ):
        assert found[1:] == pytest.approx((expected.pvalue, *expected.confidence_interval()))


def test_without_spread_nothing_is_claimed():
    assert statistics.welch([1], [2, 3]) is None
    assert statistics.paired([100, 100], [100, 100])[1:] == (1, 0, 0)
    assert statistics.paired([3, 4], [1, 2]) is statistics.welch([2, 2], [1, 1]) is None


def test_holm():
    assert statistics.holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])
    assert statistics.holm([]) == []


def simulated(rng, seeds, rows, gain, by_seed, by_row, share_seeds):
    """Two systems' scores (seeds, rows), and the true difference. Each has its own hard rows."""
    shared = rng.normal(0, 1, rows) + rng.normal(0, 0.3, (seeds, 1)) * share_seeds
    sides = []
    for shift in (gain, 0):
        own = rng.normal(0, by_seed, (seeds, 1)) + rng.normal(0, by_row, rows)
        sides.append(100.0 * (shift + shared + own + rng.normal(0, 0.5, (seeds, rows)) > 0))
    spread = np.sqrt(1 + 0.09 * share_seeds + by_seed**2 + by_row**2 + 0.25)
    return *sides, 100 * (stats.norm.cdf(gain / spread) - 0.5)


@pytest.mark.parametrize(
    ("seeds", "by_seed", "by_row", "is_paired"),
    [(5, 0.1, 0.5, True), (5, 0.3, 0.2, False), (3, 0.05, 0.5, True), (1, 0, 0.5, True)],
)
def test_the_bootstrap_covers_95_percent_and_rejects_5(seeds, by_seed, by_row, is_paired):
    """253 rows, as GeoQuery has. With 1,000 trials, each share is known to about 0.7 points."""
    rng, covered, rejected = np.random.default_rng(0), [], []
    for gain in [0, 0.2] * 1_000:
        ours, theirs, truth = simulated(rng, seeds, 253, gain, by_seed, by_row, is_paired)
        test = statistics.bootstrap(ours, theirs, is_paired)
        if gain:
            covered.append(test.low <= truth <= test.high)
        else:
            rejected.append(test.p < 0.05)
    print(f"covered {np.mean(covered):.3f}, rejected {np.mean(rejected):.3f}")
    assert 0.925 <= np.mean(covered) <= 0.975
    assert 0.025 <= np.mean(rejected) <= 0.075


def test_the_bootstrap_agrees_with_drawing_seeds_and_rows():
    """With many seeds, and little noise in single cells, its corrections vanish."""
    rng = np.random.default_rng(0)
    gains = rng.normal(0, 2, (60, 1)) + rng.normal(1, 4, 200) + rng.normal(0, 1, (60, 200))
    draws = [
        gains[rng.integers(60, size=60)][:, rng.integers(200, size=200)].mean()
        for _ in range(3_000)
    ]
    test = statistics.bootstrap(gains, np.zeros_like(gains), is_paired=True)
    assert (test.low, test.high) == pytest.approx(np.percentile(draws, [2.5, 97.5]), abs=0.06)


def test_tests_over_seeds_hold_their_level_and_holm_that_of_a_table():
    rng, rejected, any_rejected = np.random.default_rng(0), [], []
    for _ in range(400):
        baseline, *others = rng.normal(0, 5, 4) + rng.normal(0, 1, (5, 4))
        p_values = [statistics.paired(other, baseline).p for other in others]
        rejected += [p < 0.05 for p in p_values]
        any_rejected.append(min(statistics.holm(p_values)) < 0.05)
    print(f"rejected {np.mean(rejected):.3f}, any after Holm {np.mean(any_rejected):.3f}")
    assert 0.035 <= np.mean(rejected) <= 0.065
    assert 0.02 <= np.mean(any_rejected) <= 0.075
