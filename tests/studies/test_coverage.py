"""Each kind of interval covers the truth at least as often as it says, and chance is seldom called a difference."""

import numpy as np
import pytest
from scipy import stats

import procgen_lab as lab
from procgen_lab import checks
from procgen_lab import generators as g
from procgen_lab.studies.statistics.differences import Pair
from procgen_lab.studies.statistics.means import Mean
from procgen_lab.studies.statistics.rates import exact_interval
from procgen_lab.studies.statistics.sample import Estimate, Sample
from tests.studies.synthetic import rows, slack, study_of

SHAPES = {
    "normal": stats.norm(10, 2),
    "skewed": stats.lognorm(1),
    "counts": stats.poisson(0.3),
    "rare": stats.bernoulli(0.01),
    "rare and uneven": stats.nbinom(0.03, 0.4),
}


def assert_covers(intervals, truth):
    low, high = np.array(intervals).T
    missed = (truth < low) | (high < truth)  # a sample that does not vary gives no interval for an effect
    assert missed.mean() <= 0.05 + slack(len(low))


def pair(n_a, n_b, paired):
    return Pair(
        Sample("a", rows(failed=[False] * n_a), None, ()),
        Sample("b", rows(1 if paired else 10**6, [False] * n_b), None, ()),
    )


@pytest.mark.parametrize("n", [10, 30, 100, 1000])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_mean(shape, n):
    samples = SHAPES[shape].rvs((1000, n), random_state=1).astype(float)
    assert_covers([Estimate.of(values, "x")[2:] for values in samples], SHAPES[shape].mean())


def test_a_mean_costs_little_width_on_a_large_sample_and_is_never_narrower_than_students():
    for n, most in (5, 3), (1000, 1.2), (100_000, 1.03):
        values = np.random.default_rng(n).normal(size=n)
        (low, high), student = Mean.of(values).interval, stats.ttest_1samp(values, 0).confidence_interval()
        assert low <= student.low + 1e-12 and student.high - 1e-12 <= high
        assert high - low < most * (student.high - student.low)


def test_a_mean_of_zeros_and_ones_has_nearly_the_exact_interval():
    for ones in 0, 1, 11, 250:
        interval = Mean.of(1.0 * (np.arange(500) < ones), limits=(0, 1)).interval
        assert interval == pytest.approx(exact_interval(ones, 500), abs=0.002)


@pytest.mark.parametrize(
    ("n_a", "n_b", "paired"), [(30, 30, True), (300, 300, True), (30, 300, False), (300, 300, False)]
)
@pytest.mark.parametrize("shape", SHAPES)
def test_a_difference_and_an_effect(shape, n_a, n_b, paired):
    """The second recipe doubles the metric. When paired, it keeps the first one's level for half of the seeds."""
    law, rng, two = SHAPES[shape], np.random.default_rng(2), pair(n_a, n_b, paired)
    xs, ys = (law.rvs((400, n), random_state=rng).astype(float) for n in (n_a, n_b))
    ys = 2 * (np.where(rng.random(xs.shape) < 0.5, xs, ys) if paired else ys)
    found = [two.row(x, y) for x, y in zip(xs, ys, strict=True)]
    assert_covers([(row.low, row.high) for row in found], law.mean())
    assert_covers([(row.effect_low, row.effect_high) for row in found], law.mean() / (2.5 * law.var()) ** 0.5)
    assert all((row.p < 0.05) == (not row.low <= 0 <= row.high) for row in found)


@pytest.mark.parametrize("paired", [True, False])
@pytest.mark.parametrize(("a", "b", "n"), [(0.14, 0.02, 60), (0.01, 0, 100), (0.5, 0.4, 20), (0.002, 0.004, 1000)])
def test_a_difference_in_failure_rate(a, b, n, paired):
    rng, two, found = np.random.default_rng(3), pair(n, n, paired), []
    for luck in rng.random((500, 2, n)):
        x, y = 1.0 * (luck[0] < a), 1.0 * (luck[0 if paired else 1] < b)
        found.append(two.difference(x, y, 2, rates=True).interval)
    assert_covers(found, b - a)


def windows(study, size):
    """A long study of one recipe, cut into many short ones over consecutive seeds."""
    (whole,) = study.samples.values()
    starts = range(0, len(whole.rows) - size, size + 5)
    return [Sample(str(i), whole.rows.iloc[i : i + size], whole.source, whole.metrics) for i in starts]


@pytest.mark.parametrize(("seeds", "size"), [(30_000, 100), pytest.param(1_000_000, 400, marks=pytest.mark.slow)])
def test_the_overworld_over_consecutive_seeds(seeds, size):
    study = lab.study(g.overworld(width=16, height=16, frequency=0.06), seeds, [checks.boss_far(17)], workers=1)
    shares, failed, parts = study.table["floor_share"], ~study.table["passed"], windows(study, size)
    assert shares.autocorr() > 0.05 and 0.1 < failed.mean() < 0.9
    assert_covers([part.estimate("floor_share")[2:] for part in parts], shares.mean())
    assert_covers([part.rate(part.failed)[3:] for part in parts], failed.mean())
    assert "neighbouring seeds give related levels" in repr(study)


def test_strong_correlation_is_found_without_being_declared():
    rng, means, rates, naive = np.random.default_rng(4), [], [], []
    for noise in rng.normal(size=(400, 1004)):
        values = np.convolve(noise, np.ones(5), "valid")
        sample = Sample("a", rows(failed=values > 0, x=values), None, ["x"])
        means.append(sample.estimate("x")[2:])
        rates.append(sample.rate(sample.failed)[3:])
        naive.append(exact_interval(sample.failed.sum(), len(values)))
    assert_covers(means, 0)
    assert_covers(rates, 0.5)
    assert np.mean([low <= 0.5 <= high for low, high in naive]) < 0.8


def test_a_bound_allows_for_rare_failures_that_come_in_runs():
    """Ten seeds in a row share a level, so 300 seeds without a failure are only 30 levels without one."""
    bounds = [
        study_of({"a": rows(failed=luck < 0.03, x=luck)}).failure_bounds()["a"]
        for luck in np.random.default_rng(5).random((200, 30)).repeat(10, axis=1)
    ]
    assert_covers([(0, bound) for bound in bounds], 0.03)


@pytest.mark.parametrize(("n_a", "n_b"), [(100, 100), (20, 180)])
def test_a_recipe_against_itself_is_seldom_called_different(n_a, n_b):
    recipe, trials = g.caves(width=32, height=24), 100
    study = lab.study(recipe, trials * 200, workers=1)
    columns = ["seed", "passed", "fingerprint", *study.metrics]
    called = 0
    for start in range(0, trials * 200, 200):
        part = study.table.iloc[start : start + 200][columns]
        called += study_of({"a": part[:n_a], "b": part[n_a : n_a + n_b]}).compare("a", "b").table["different"].any()
    assert called / trials <= 0.05
