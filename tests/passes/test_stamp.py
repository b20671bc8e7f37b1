import pickle

import numpy as np
import pytest

import procgen_lab as lab
from procgen_lab import generators as g
from procgen_lab import passes as p
from tests.passes.levels import made, slashed
from tests.support import drawn

LAVA, MOSS = lab.Tile("lava", "%", "#ff5500", False), lab.Tile("moss", "m", "#55aa55", True)


def test_a_stamp_replaces_what_it_covers_and_its_void_covers_nothing():
    level = (drawn("S.kk~/....E") | p.stamp(drawn("#_C"), at=(2, 0)))(seed=1)
    assert slashed(level) == "S.#kC/....E"
    assert "void" not in level.tileset


def test_a_stamp_is_centred_by_default():
    assert slashed((drawn("S..../...../....E") | p.stamp(drawn("#")))(seed=1)) == "S..../..#../....E"


def test_tilesets_merge_by_name():
    level = (lab.from_text("S%..E", [LAVA]) | p.stamp(lab.from_text("m~", [MOSS]), at=(2, 0)))(seed=1)
    assert level.to_text() == "S%m~E"


@pytest.mark.parametrize(
    ("host", "start", "ends"),
    [
        ("S.....E", False, ((0, 0), (6, 0))),
        ("S.....E", True, ((4, 0), (6, 0))),
        (".......", False, ((4, 0), (2, 0))),
        ("...S..E", False, ((4, 0), (6, 0))),
    ],
)
def test_the_stamps_start_and_goal_count_where_the_level_has_none(host, start, ends):
    level = (drawn(host) | p.stamp(drawn("E.S"), at=(2, 0), start=start))(seed=1)
    assert (level.start, level.goal) == ends


def test_rooms_and_entities_come_along_and_covered_ones_go():
    recipe = g.bsp() | p.spawns() | p.stamp(g.rooms() | p.crates(), at=(30, 20))
    for level in made(recipe, 20):
        old = (g.bsp() | p.spawns())(level.seed)
        kept = [
            [x, y, w, h] for x, y, w, h in old.rooms.tolist() if not (30 <= x + w // 2 < 78 and 20 <= y + h // 2 < 52)
        ]
        assert level.rooms[: len(kept)].tolist() == kept
        assert len(level.rooms) > len(kept)
        assert all(level.mask("floor")[y : y + h, x : x + w].all() for x, y, w, h in level.rooms[len(kept) :])
        covered = level.entities.eval("30 <= x < 78 and 20 <= y < 52")
        assert (covered == (level.entities["kind"] == "crate")).all()
        assert level.mask("floor")[level.entities["y"], level.entities["x"]].all()
        assert level == recipe(level.seed) == pickle.loads(pickle.dumps(recipe))(level.seed)


def test_each_stamp_has_a_stream_of_its_own():
    level = (g.caves(width=96, height=32) | p.stamp(g.rooms(), (0, 0)) | p.stamp(g.rooms(), (48, 0)))(seed=1)
    assert not np.array_equal(level.tiles[:, :48], level.tiles[:, 48:])


def test_failures_and_misfits_of_the_stamped_recipe_stay_with_their_seeds():
    @lab.generator
    def fickle(rng):
        side = rng.integers(1, 5)
        return np.ones((side, 24 // (side - 1).item()), bool)

    recipe = g.caves(width=20, height=20) | p.stamp(fickle() | p.place("shop", 23))
    assert set(lab.study(recipe, seeds=40, workers=1).table["status"]) == {"ok", "error"}
    with pytest.raises(lab.GaveUp, match=r"in the stamped g.rooms\(\) .* 9999 needed"):
        (g.bsp() | p.stamp(g.rooms() | p.place("shop", 9999)))(seed=1)


def test_a_misfit_is_a_clear_error():
    with pytest.raises(lab.StepError, match=r"48x32 .* does not fit at=\(40, 0\) in this 80x60 one; use at=\(32, 28\)"):
        (g.bsp() | p.stamp(g.rooms(), at=(40, 0)))(seed=1)
    with pytest.raises(lab.StepError, match="make it smaller"):
        (g.rooms() | p.stamp(g.bsp()))(seed=1)
    with pytest.raises(lab.ParameterError, match="only passes"):
        p.stamp(p.crates())
    with pytest.raises(lab.ParameterError, match=r"at=\(-1, 0\)"):
        p.stamp(g.rooms(), at=(-1, 0))
