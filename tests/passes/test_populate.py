import numpy as np
import pytest
from scipy import ndimage

import procgen_lab as lab
from procgen_lab import checks, metrics
from procgen_lab import generators as g
from procgen_lab import passes as p
from tests import oracles
from tests.passes.levels import LAYOUTS, before_and_after, made, things
from tests.support import drawn


def new_things_stand_alone_within_reach(old, new, min_steps):
    cells = [*zip(*things(new), strict=True), new.start[::-1], new.goal[::-1]]
    steps = oracles.steps_from(old.walkable, new.start)[things(new, len(things(old)[0]))]
    return len(set(cells)) == len(cells) and np.isfinite(steps).all() and (steps >= min_steps).all()


def test_three_things_do_not_fit_on_two_cells():
    with pytest.raises(lab.GaveUp, match="2 free cells, 3 needed"):
        (drawn("#..#") | p.place("torch", 3))(seed=1)


@pytest.mark.parametrize(
    ("rows", "options", "cells"),
    [
        ("S.E#..", {}, {(1, 0)}),
        ("S...E", {"min_steps": 3}, {(3, 0)}),
        ("S.+.E", {"on": "path"}, {(2, 0)}),
        ("S...E/##.##", {"where": "dead_ends"}, {(2, 1)}),
        ("S..##/....E/...##", {"where": "by_wall"}, {(1, 0), (2, 0), (0, 1), (0, 2), (1, 2), (2, 2)}),
        ("S...E/##.##", {"solid": True}, {(2, 1)}),
    ],
)
def test_place_uses_just_the_cells_that_suit(rows, options, cells):
    level = (drawn(rows) | p.place("shop", len(cells), **options))(seed=1)
    assert set(zip(level.entities["x"], level.entities["y"], strict=True)) == cells
    with pytest.raises(lab.GaveUp, match=f"{len(cells) + 1} needed"):
        (drawn(rows) | p.place("shop", len(cells) + 1, **options))(seed=1)


def test_place_names_what_is_wrong():
    with pytest.raises(lab.ParameterError, match="kind=''"):
        p.place("")
    with pytest.raises(lab.GaveUp, match="on='lava' is no tile"):
        (g.bsp() | p.place("shop", on="lava"))(seed=1)


@pytest.mark.parametrize("layout", LAYOUTS, ids=repr)
def test_place_keeps_its_promises_for_any_parameters(layout):
    rng, tried = np.random.default_rng(1), 0
    for _ in range(8):
        count, min_steps, spacing, solid = rng.integers([1, 0, 1, 0], [12, 12, 5, 2]).tolist()
        where = str(rng.choice(["anywhere", "rooms", "by_wall"]))
        place = p.place("statue", count, where=where, min_steps=min_steps, spacing=spacing, solid=bool(solid), tier=2)
        for old, new in before_and_after(layout | p.connect(), place, 10):
            if new is not None:
                tried += 1
                statues = new.entities.query("kind == 'statue' and tier == 2")[["x", "y"]].to_numpy()
                gaps = abs(statues[:, None] - statues).max(axis=2)
                assert len(statues) == count == (gaps < spacing).sum()
                assert new_things_stand_alone_within_reach(old, new, min_steps)
                assert old.walkable.sum() - new.walkable.sum() == count * solid
                assert ndimage.label(new.walkable)[1] == 1
    assert tried > 30


@pytest.mark.parametrize("layout", LAYOUTS, ids=repr)
def test_spawns_keep_their_promises_for_any_parameters(layout):
    rng, spawned = np.random.default_rng(2), 0
    for _ in range(8):
        most, tiers, safe = rng.integers([0, 1, 0], [30, 6, 15]).tolist()
        spawns = p.spawns(max_enemies=most, loot_chance=rng.random(), tiers=tiers, safe_steps=safe)
        for old, new in before_and_after(layout | p.connect(), spawns, 10):
            enemies = new.entities.query("kind == 'enemy'")
            spawned += len(enemies)
            assert new_things_stand_alone_within_reach(old, new, safe)
            assert enemies["tier"].between(0, tiers - 1).all()
            crowd = np.zeros(new.tiles.shape, int)
            crowd[enemies["y"], enemies["x"]] = 1
            counts = [crowd[y : y + h, x : x + w].sum() for x, y, w, h in new.rooms]
            assert not counts or counts[0] == 0 <= max(counts) <= most
    assert spawned > 200


@pytest.mark.parametrize("seeds", [2000, pytest.param(100_000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("layout", [g.bsp(), g.caves() | p.connect()], ids=repr)
def test_spawns_never_share_a_cell_and_grow_harder_with_the_walk(layout, seeds):
    def shares_a_cell(level):
        cells = [*zip(*things(level), strict=True), level.block.canvas(0).goal[::-1]]
        return "two on a cell" if len(set(cells)) < len(cells) else None

    required = [*checks.PLAYABLE, checks.enemies_far(), shares_a_cell]
    table = lab.study(layout | p.spawns(), seeds, required, [metrics.difficulty_curve], workers=1).table
    assert table["passed"].all()
    assert (table["difficulty_curve"] > 0).all()


def test_later_passes_keep_the_start_and_the_goal_where_spawns_found_them():
    later = p.crates(placement="anywhere", per_room=200) | p.connect() | p.place("shop") | p.smooth()
    for plain, full in zip(made(g.bsp(), 30), made(g.bsp() | p.spawns() | later, 30), strict=True):
        assert (plain.start, plain.goal) == (full.start, full.goal)
        assert full.problems == []


def test_spawns_leave_a_level_without_a_start_to_the_checks():
    assert [problem.check for problem in (drawn("###") | p.spawns())(seed=1).problems] == ["has_floor"]
