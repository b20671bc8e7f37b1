import numpy as np
import pytest
from scipy import stats

import procgen_lab as lab
from procgen_lab.studies.statistics.rates import exact_interval, upper_bound
from tests.studies.synthetic import rows, study_of


def test_eleven_of_five_hundred():
    failed = np.random.default_rng(0).permutation(500) < 11
    rates = study_of({"a": rows(failed=failed)}).failure_rates()
    assert rates.loc["a", ["n", "failed"]].tolist() == [500, 11]
    assert rates.loc["a", ["rate", "low", "high"]].round(3).tolist() == [0.022, 0.011, 0.039]
    assert lab.run_risk(rates[["rate", "low", "high"]], floors=20).loc["a"].round(2).tolist() == [0.36, 0.2, 0.55]


@pytest.mark.parametrize(("failed", "n"), [(0, 1), (1, 1), (0, 60), (60, 60), (70, 500), (3, 1_000_000)])
def test_intervals_and_bounds_equal_scipys(failed, n):
    assert exact_interval(failed, n) == pytest.approx(stats.binomtest(failed, n).proportion_ci(), abs=1e-10)
    one_sided = stats.binomtest(failed, n, alternative="less").proportion_ci(0.99)
    assert upper_bound(failed, n, 0.99) == pytest.approx(one_sided.high, abs=1e-10)


@pytest.mark.parametrize("n", [5, 60, 500])
def test_the_interval_covers_every_true_rate(n):
    counts, rates = np.arange(n + 1), np.linspace(0.001, 0.999, 200)[:, None]
    low, high = exact_interval(counts, n)
    assert (stats.binom.pmf(counts, n, rates) * ((low <= rates) & (rates <= high))).sum(axis=1).min() >= 0.95


def test_seeds_needed_is_the_fewest_that_pass_the_gate():
    assert lab.seeds_needed(1e-4) == 29_956
    for rate, confidence in (1e-4, 0.95), (0.01, 0.99), (0.3, 0.8):
        n = lab.seeds_needed(rate, confidence)
        assert upper_bound(0, n, confidence) <= rate < upper_bound(0, n - 1, confidence)
    assert study_of({"a": rows(failed=np.zeros(29_956, bool))}).failure_bounds()["a"] <= 1e-4


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: lab.seeds_needed(0), "max_rate=0"),
        (lambda: lab.seeds_needed(0.01, 95), "confidence=95"),
        (lambda: lab.seeds_needed(float("nan")), "max_rate=nan"),
        (lambda: lab.run_risk(2.2, 20), "rate=2.2"),
        (lambda: lab.run_risk(0.1, -1), "floors=-1"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises(lab.ParameterError, match=words):
        call()
