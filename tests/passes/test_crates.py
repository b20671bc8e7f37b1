import numpy as np
import pytest

import procgen_lab as lab
from procgen_lab import checks
from procgen_lab import generators as g
from procgen_lab import passes as p

INTACT = [checks.spawn_clear(), checks.connected(), checks.rooms_reachable()]


@pytest.mark.parametrize(("placement", "low", "high"), [("anywhere", 0.111, 0.174), ("clear_doorways", 0.011, 0.039)])
def test_the_defaults_are_calibrated_to_the_published_rates(placement, low, high):
    (rates,) = lab.study(g.rooms() | p.crates(placement=placement), seeds=20_000).failure_rates().itertuples()
    assert low < rates.low < rates.high < high


@pytest.mark.parametrize("seeds", [20_000, pytest.param(1_000_000, marks=pytest.mark.slow)])
def test_safe_crates_cut_nothing_off(seeds):
    assert lab.study(g.rooms() | p.crates(), seeds=seeds, checks=INTACT).table["passed"].all()


@pytest.mark.parametrize(
    "layout", [g.rooms(min_side=1, max_side=5), g.bsp(room_padding=0), g.walk(), g.caves()], ids=repr
)
def test_safe_crates_split_no_region_however_many_there_are(layout):
    before, after = (lab.study(recipe, seeds=500).table for recipe in (layout, layout | p.crates(per_room=200)))
    assert before["region_count"].equals(after["region_count"])
    assert after["spawn_clear"].all()
    assert (before["fingerprint"] != after["fingerprint"]).mean() > 0.9


def test_clear_doorways_can_still_cut_off():
    table = lab.study(g.rooms() | p.crates(placement="clear_doorways", per_room=6), seeds=5000).table
    assert table["spawn_clear"].all()
    assert not table["rooms_reachable"].all()


def test_crates_keep_to_their_limit_and_leave_the_layout_alone():
    for seed in range(50):
        level = (g.rooms() | p.crates(per_room=3))(seed)
        assert np.array_equal(level.tiles, g.rooms()(seed).tiles)
        blocked = level.mask("floor") & ~level.walkable
        counts = [blocked[y : y + h, x : x + w].sum() for x, y, w, h in level.rooms]
        assert max(counts) <= 3
        assert sum(counts) == len(level.entities)
