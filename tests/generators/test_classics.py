"""The walk, BSP, scattered rooms and caves."""

import hashlib
import itertools

import numpy as np
import pytest
from scipy import ndimage, stats

import procgen_lab as lab
from procgen_lab import checks
from procgen_lab import generators as g
from tests.support import as_rows, vectors

BSP, WALK = vectors("bsp"), vectors("random_walk")
BSP_CELLS, WALK_CELLS = {"floor": "0", "wall": "1"}, {"floor": ".", "wall": "#", "void": " "}
NAMES = {"map_w": "width", "map_h": "height", "largura_mapa": "width", "altura_mapa": "height"}
NAMES |= {"total_passos": "steps", "mudar_direcao_chance": "turn_chance"}


def parameters(case):
    return {NAMES.get(name, name): value for name, value in case["params"].items()}


@pytest.mark.parametrize("case", BSP["cases"], ids=lambda case: f"{case['seed']} {case['params']}")
def test_bsp_is_godots(case):
    if case["params"].get("room_padding") == 5:
        with pytest.raises(lab.ParameterError, match=r"room_padding=5 leaves no room .* use 4 or less"):
            g.bsp(**parameters(case))
    else:
        level = g.bsp(**parameters(case))(case["seed"])
        assert (as_rows(level, BSP_CELLS), level.rooms.tolist()) == (case["rows"], case["rooms"])


@pytest.mark.parametrize("case", WALK["cases"], ids=lambda case: f"{case['seed']} {case['params']}")
def test_the_walk_is_godots(case):
    level = g.walk(**parameters(case), goal_last_dug=True)(case["seed"])
    assert as_rows(level, WALK_CELLS) == case["rows"]
    assert [list(level.start), list(level.goal)] == [case["floor_order"][0], case["floor_order"][-1]]


@pytest.mark.parametrize(("recipe", "engine", "cells"), [(g.bsp(), BSP, BSP_CELLS), (g.walk(), WALK, WALK_CELLS)])
def test_the_engines_hashes(recipe, engine, cells):
    for seed, digest in engine["sha256_of_rows_joined_by_LF"].items():
        assert hashlib.sha256("\n".join(as_rows(recipe(int(seed)), cells)).encode()).hexdigest() == digest


@pytest.mark.parametrize("recipe", [g.bsp(), g.walk(), g.rooms()], ids=repr)
def test_the_floor_is_one_region(recipe):
    assert lab.study(recipe, seeds=5000, checks=[checks.connected()]).table["passed"].all()


def test_rooms_lie_apart_and_are_joined_under_random_parameters():
    rng = np.random.default_rng(0)
    for seed in range(150):
        width, height = rng.integers(12, 90, 2)
        side = rng.integers(1, 10)
        scattered = g.rooms(width=width, height=height, attempts=60, min_side=side, max_side=side + rng.integers(12))
        split = g.bsp(width=width, height=height, min_leaf=side + 3, room_padding=rng.integers((side + 2) // 2 + 1))
        for recipe, gap in (scattered, 1), (split, 0):
            level = recipe(seed)
            assert ndimage.label(level.walkable)[1] == 1
            assert all(level.walkable[y : y + h, x : x + w].all() for x, y, w, h in level.rooms)
            for a, b in itertools.combinations(level.rooms.tolist(), 2):
                assert any(p[i] + p[i + 2] + gap <= q[i] for p, q in ((a, b), (b, a)) for i in (0, 1))


def test_the_walk_is_walled_in_under_random_parameters():
    rng = np.random.default_rng(0)
    for seed in range(150):
        width, height = rng.integers(3, 40, 2)
        level = g.walk(width=width, height=height, steps=rng.integers(1, 3000), turn_chance=rng.random())(seed)
        floor = level.mask("floor")
        assert ndimage.label(floor)[1] == 1
        assert floor[1:-1, 1:-1].sum() == floor.sum()
        assert np.array_equal(level.mask("wall"), ndimage.binary_dilation(floor, np.ones((3, 3))) & ~floor)


def test_a_walk_that_always_turns_covers_the_known_number_of_cells():
    table = lab.study(g.walk(width=260, height=260, turn_chance=1), seeds=2000).table
    assert stats.ttest_1samp(table["floor_share"] * 260**2, 370.98).pvalue > 0.001


def test_caves_follow_their_rule():
    for seed, steps in itertools.product(range(10), range(4)):
        wall = g.caves(steps=steps)(seed).mask("wall")
        expected = ndimage.convolve(wall.astype(int), np.ones((3, 3)), mode="constant", cval=1) >= 5
        assert np.array_equal(g.caves(steps=steps + 1)(seed).mask("wall"), expected)
