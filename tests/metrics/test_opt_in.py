import pickle

import numpy as np
import pytest
from scipy import ndimage, stats

import procgen_lab as lab
from procgen_lab import generators as g
from procgen_lab import metrics
from procgen_lab import passes as p
from procgen_lab.metrics.cuts import cut_cells
from tests import oracles
from tests.passes.levels import made
from tests.support import drawn

OPT_IN = [metrics.chokepoints, metrics.difficulty_curve, metrics.tile_share("wall"), metrics.entity_count("enemy")]


def test_shares_and_counts():
    level = drawn("S~~C/k.CE")
    assert level.measure("tile_share_water") == 0.25
    assert level.measure("tile_share_wall") == 0
    assert np.isnan(level.measure("tile_share_watr"))
    assert [level.measure(metrics.entity_count(kind)) for kind in ("crate", "key", "shop")] == [2, 1, 0]


@pytest.mark.parametrize(("rows", "count"), [(".....", 3), (".../.#./...", 0), (".../.C./C..", 5), ("#", 0)])
def test_chokepoints(rows, count):
    assert drawn(rows).measure(metrics.chokepoints) == count


def test_a_chokepoint_is_a_cell_whose_loss_adds_a_region():
    for whole in oracles.random_masks(60):
        mask = whole[:9, :12].copy()
        regions, cuts = ndimage.label(mask)[1], cut_cells(mask)
        for cell in np.ndindex(mask.shape):
            without = mask.copy()
            without[cell] = False
            assert cuts[cell] == (ndimage.label(without)[1] > regions)


def test_the_difficulty_curve_is_spearmans_correlation():
    for level in made(g.caves(wall_chance=0.5) | p.place("enemy", 3, tier=1) | p.spawns(tiers=4), 30):
        enemies = level.entities.query("kind == 'enemy'")
        steps = oracles.steps_from(level.walkable, level.start)[enemies["y"], enemies["x"]]
        assert level.measure("difficulty_curve") == pytest.approx(stats.spearmanr(enemies["tier"], steps).statistic)
    body = lab.Movement("always")
    steps = [round(level.distance(level.start, at, body), 6) for at in enemies[["x", "y"]].to_numpy().tolist()]
    assert level.measure("difficulty_curve", body) == pytest.approx(stats.spearmanr(enemies["tier"], steps).statistic)


@pytest.mark.parametrize(
    "recipe", [g.bsp(), g.bsp() | p.spawns(tiers=1), g.caves(wall_chance=1) | p.spawns()], ids=repr
)
def test_the_curve_is_undefined_unless_tiers_vary(recipe):
    assert np.isnan(recipe(seed=1).measure(metrics.difficulty_curve))


@pytest.mark.parametrize("metric", OPT_IN, ids=repr)
def test_a_metric_pickles_and_reads_as_code(metric):
    assert metric == pickle.loads(pickle.dumps(metric)) == eval(repr(metric)) == metrics.named(metric.name)


def test_a_study_has_what_each_level_measures():
    recipe = g.bsp() | p.spawns()
    table = lab.study(recipe, seeds=20, metrics=OPT_IN).table
    for metric in OPT_IN:
        assert table[metric.name].tolist() == pytest.approx([level.measure(metric) for level in made(recipe, 20)])
