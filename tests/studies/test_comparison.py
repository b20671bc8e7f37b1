import numpy as np
import pytest
from scipy import stats

import procgen_lab as lab
from procgen_lab import generators as g
from procgen_lab import passes as p
from procgen_lab.studies.statistics.differences import holm
from tests.studies.synthetic import rows, study_of

CARELESS, CAREFUL = g.rooms() | p.crates(placement="anywhere"), g.rooms(attempts=14) | p.crates()


@pytest.fixture(scope="module")
def study():
    return lab.study({"careless": CARELESS, "careful": CAREFUL, "caves": g.caves()}, seeds=400)


def test_seeds_fixed_and_newly_broken(study):
    result = study.compare("careless", "careful")
    assert result.paired and result.fixed and result.newly_broken
    assert all(CARELESS(seed).problems and not CAREFUL(seed).problems for seed in result.fixed)
    assert all(CAREFUL(seed).problems and not CARELESS(seed).problems for seed in result.newly_broken)
    rate, changed = result.table.loc["failure_rate"], len(result.fixed) + len(result.newly_broken)
    assert rate["difference"] == pytest.approx((len(result.newly_broken) - len(result.fixed)) / 400)
    assert rate["p"] == pytest.approx(stats.binomtest(len(result.fixed), changed).pvalue)
    assert f"{len(result.fixed)} seeds fixed" in repr(result)


def test_seeds_mean_nothing_between_generators_and_undefined_metrics_are_left_out(study):
    result = study.compare("careless", "caves")
    assert result.fixed is None and result.newly_broken is None
    assert result.table.loc["room_count", "n_b"] == 0 and np.isnan(result.table.loc["room_count", "difference"])
    assert result.table.loc["boss_distance", "n_a"] == study.sample("careless").rows["boss_distance"].count() < 400
    assert "Left out, being undefined: room_count." in repr(result)
    assert (
        result.sentence.startswith("caves fails more often than careless") and "higher floor_share" in result.sentence
    )


def test_pairing_finds_a_small_change_in_any_order_of_seeds():
    rng = np.random.default_rng(0)
    x = rng.normal(size=500)
    y = x + 0.1 + rng.normal(0, 0.1, 500)
    same = study_of({"a": rows(x=x), "b": rows(x=y).sample(frac=1, random_state=1)}).compare("a", "b")
    other = study_of({"a": rows(x=x), "b": rows(501, x=y)}).compare("a", "b")
    assert same.paired and same.table.loc["x", "different"]
    assert not other.paired and not other.table.loc["x", "different"]
    for result in same, other:
        assert result.table.loc["x", "effect"] == pytest.approx((y - x).mean() / np.cov(x, y).diagonal().mean() ** 0.5)
    assert other.table.loc["x", "p"] >= stats.ttest_ind(x, y, equal_var=False).pvalue


def test_levels_without_seeds_are_not_paired_by_their_place_in_a_list():
    made = [g.caves()(seed) for seed in (1, 2, 3)]
    drawn = [lab.from_text(level.to_text()) for level in made]
    every = lab.study({"recipe": g.caves(), "made": made, "drawn": drawn}, seeds=3).compare()
    assert [pair.paired for pair in every.values()] == [True, False, False]


def test_failure_rates_on_other_seeds_get_fishers_test():
    rng = np.random.default_rng(0)
    parts = {"a": rows(1, rng.permutation(500) < 70), "b": rows(1000, rng.permutation(300) < 7)}
    rate = study_of(parts).compare("a", "b").table.loc["failure_rate"]
    assert rate["p"] == pytest.approx(stats.fisher_exact([[70, 430], [7, 293]]).pvalue)
    assert rate["low"] < 7 / 300 - 70 / 500 < rate["high"] < 0


def test_all_pairs_are_one_family(study):
    every = study.compare()
    assert list(every) == [("careless", "careful"), ("careless", "caves"), ("careful", "caves")]
    np.testing.assert_array_equal(every.table["p_holm"], holm(every.table["p"].to_numpy()))
    assert every.table["p_holm"].min() == pytest.approx(every.table["p"].min() * every.table["p"].count())
    alone, within = study.compare("careless", "careful").table, every["careless", "careful"].table
    assert alone["effect"].equals(within["effect"])
    assert every["careless", "caves"].sentence in repr(every)


def test_a_recipe_on_its_own_seeds_differs_in_nothing(study):
    result = study.compare("caves", "caves")
    assert not result.table["different"].any() and result.fixed == result.newly_broken == []
    assert result.sentence.endswith("no metric clearly differs.")


@pytest.mark.filterwarnings("error")
def test_constant_infinite_and_lone_values():
    a = rows(same=[0.1] * 50, apart=[1.0] * 50, lone=[np.nan] * 49 + [1], wild=[np.inf, 1, 2, 3, 4] * 10)
    result = study_of({"a": a, "b": a.assign(apart=4.0)}).compare("a", "b")
    assert result.table["effect"].fillna(-1).tolist() == [0, 0, np.inf, -1, 0]
    assert result.table["n_a"].tolist() == [50, 50, 50, 1, 40]
    assert "higher apart" in result._repr_mimebundle_()["text/html"]
    assert "too few levels" in repr(study_of({"a": rows(x=[1.0]), "b": rows(x=[2.0])}).compare("a", "b"))


def test_mistakes_are_named(study):
    with pytest.raises(ValueError, match="did you mean 'careful'"):
        study.compare("careless", "carefull")
    with pytest.raises(ValueError, match="only the name 'careless'"):
        study.compare("careless")
    with pytest.raises(ValueError, match="did you mean loops"):
        study.compare(metrics=["loop"])
    with pytest.raises(ValueError, match="2 to 24 recipes, not 25"):
        study_of({str(i): rows(x=[1.0]) for i in range(25)}).compare()
