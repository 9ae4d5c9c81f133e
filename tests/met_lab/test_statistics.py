"""Each test against scipy, and seeded simulations of how often it finds what is not there."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from met_lab.reporting import statistics
from met_lab.reporting.statistics import over_examples, over_seeds


def is_significant(test):
    return test.has_enough_seeds and test.p < 0.05


def test_t_tests_equal_scipys():
    ours, theirs = np.random.default_rng(1).normal([[52], [50]], 3, (2, 5))
    for is_paired, expected in (
        (True, stats.ttest_rel(ours, theirs)),
        (False, stats.ttest_ind(ours, theirs, equal_var=False)),
    ):
        found = over_seeds(ours, theirs, is_paired=is_paired)
        assert found.p == pytest.approx(expected.pvalue)
        assert found.interval == pytest.approx(expected.confidence_interval())


def test_one_seed_against_several_has_no_test():
    assert over_seeds([90], [20, 30, 31], is_paired=False) is None


@pytest.mark.parametrize(
    ("ours", "theirs", "p"),
    [
        ([90] * 2, [30] * 2, 2 / 6),
        ([90] * 3, [30] * 3, 2 / 20),
        ([100] * 5, [0] * 5, 2 / 252),
        ([100] * 5, [100] * 5, 1),
        ([51, 53, 55], [50, 52, 54], 2 / 8),
        ([51, 53, 55], [51, 53, 55], 1),
    ],
)
def test_seeds_that_tie_count_as_seeds(ours, theirs, p):
    found = over_seeds(ours, theirs, is_paired=True)
    assert (found.p, found.interval) == (pytest.approx(p), None)


def test_an_interval_holds_only_possible_differences():
    ours, theirs = [98.0, 97.4, 98.6], [1.0, 36.0, 4.7]
    low, high = over_seeds(ours, theirs, is_paired=False).interval
    assert high > 130
    assert over_seeds(ours, theirs, is_paired=False, limit=100).interval == (low, 100)


def test_holm():
    assert statistics.holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])
    assert statistics.holm([]) == []


def seeds_that_differ(rng, count):
    return rng.normal(50, 3, count)


def seeds_that_solve_or_fail(rng, count):
    return rng.choice([30.0, 90.0], count)


def seeds_that_nearly_solve_or_fail(rng, count):
    return seeds_that_solve_or_fail(rng, count) + rng.normal(0, 0.3, count)


@pytest.mark.parametrize(
    "draw", [seeds_that_differ, seeds_that_solve_or_fail, seeds_that_nearly_solve_or_fail]
)
@pytest.mark.parametrize(
    ("ours", "theirs", "is_paired"),
    [(2, 2, True), (3, 3, True), (5, 5, True), (3, 3, False), (3, 10, False)],
)
def test_two_equal_methods_differ_in_at_most_5_percent_of_trials(draw, ours, theirs, is_paired):
    """With 800 trials, a true rate of 5% is measured to within 1.5 points."""
    rng = np.random.default_rng(0)
    tests = [
        over_seeds(draw(rng, ours), draw(rng, theirs), is_paired=is_paired) for _ in range(800)
    ]
    assert np.mean([is_significant(test) for test in tests]) <= 0.065


def test_a_real_gain_is_found():
    rng = np.random.default_rng(0)
    sides = [(seeds_that_differ(rng, 5) + 9, seeds_that_differ(rng, 5)) for _ in range(100)]
    assert np.mean([is_significant(over_seeds(*each, is_paired=True)) for each in sides]) > 0.85


def test_holm_holds_the_level_of_a_whole_table():
    rng, any_rejected = np.random.default_rng(0), []
    for _ in range(400):
        baseline, *others = rng.normal(0, 5, 4) + rng.normal(0, 1, (5, 4))
        p_values = [over_seeds(other, baseline, is_paired=True).p for other in others]
        any_rejected.append(min(statistics.holm(p_values)) < 0.05)
    assert 0.02 <= np.mean(any_rejected) <= 0.075


@given(st.integers(0, 25), st.integers(0, 25), st.integers(1, 300))
def test_two_models_get_mcnemars_p_and_an_interval_that_agrees(gained, lost, same):
    ours = [1] * gained + [0] * lost + [1] * same
    theirs = [0] * gained + [1] * lost + [1] * same
    test = over_examples(ours, theirs)
    expected = stats.binomtest(gained, gained + lost).pvalue if gained + lost else 1
    low, high = test.interval
    assert test.p == pytest.approx(expected)
    assert (low > 0 or high < 0) == (test.p < 0.05)
    assert low - 1e-9 <= 100 * (gained - lost) / len(ours) <= high + 1e-9
    assert not is_significant(test)


def test_gains_within_five_templates_are_five_observations():
    ours, theirs = [1] * 13 + [0] * 87, [0] * 100
    templates = [number // 3 for number in range(100)]
    assert over_examples(ours, theirs).p < 0.001
    assert over_examples(ours, theirs, templates).p == pytest.approx(2 / 2**5)


# 253 examples, as GeoQuery has.
EXAMPLES = np.arange(253)
TEMPLATES = np.sort(np.random.default_rng(0).integers(40, size=253))


def right_outputs(rng, gain, templates):
    """Two models' outputs. Some templates are hard for both, and some for one."""
    difficulty = rng.normal(0, 1, 253)[templates]
    for skill in (gain, 0):
        luck = rng.normal(0, 0.5, 253)[templates] + rng.normal(0, 0.5, 253)
        yield (skill + luck > difficulty).astype(int)


def rates(templates, told):
    """How often the interval covers the true gain, and how often a true null is rejected."""
    rng, covered, rejected = np.random.default_rng(0), [], []
    for gain in [0, 0.2] * 400:
        test = over_examples(*right_outputs(rng, gain, templates), told)
        low, high = test.interval
        covered.append(low <= 100 * (stats.norm.cdf(gain / np.sqrt(1.5)) - 0.5) <= high)
        if not gain:
            rejected.append(test.p < 0.05)
    return np.mean(covered), np.mean(rejected)


@pytest.mark.parametrize(("templates", "told"), [(EXAMPLES, None), (TEMPLATES, TEMPLATES)])
def test_tests_over_examples_cover_95_percent_and_reject_5(templates, told, monkeypatch):
    monkeypatch.setattr(statistics, "DRAWS", 500)
    covered, rejected = rates(templates, told)
    assert 0.92 <= covered <= 0.985
    assert 0.015 <= rejected <= 0.075


def test_examples_of_one_template_taken_as_independent_would_reject_too_often(monkeypatch):
    monkeypatch.setattr(statistics, "DRAWS", 500)
    assert rates(TEMPLATES, None)[1] > 0.12
