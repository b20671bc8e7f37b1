"""The chunked world."""

import gc
import itertools
import json
import math
import sys
import threading

import numpy as np
import pytest

import procgen_lab as lab
from procgen_lab import checks
from procgen_lab import generators as g
from tests.support import DATA


def square(cx, cy, reach):
    return list(itertools.product(range(cx - reach, cx + reach + 1), range(cy - reach, cy + reach + 1)))


def all_entrances(world):
    return [cell for chunk in square(0, 0, 3) for cell in world.entrances(*chunk)]


def test_positions_round_down_to_chunks():
    world = lab.ChunkedWorld(1)
    assert [world.chunk_at(x, 0)[0] for x in (-33, -32, -1, 0, 31, 32)] == [-2, -1, -1, 0, 0, 1]
    assert world.chunk_at(-0.5, 31.9) == (-1, 0)


def test_chunks_in_any_order_make_up_one_window():
    whole = g.overworld(origin=(-32, -32), width=64, height=64)(7).tiles
    for order in itertools.permutations(itertools.product((-1, 0), repeat=2)):
        world = lab.ChunkedWorld(7, render_distance=0)
        tiles = {}
        for cx, cy in order:
            world.move_to(32 * cx, 32 * cy)
            tiles[cx, cy] = world.chunk(cx, cy).tiles
        assert np.array_equal(np.block([[tiles[cx, cy] for cx in (-1, 0)] for cy in (-1, 0)]), whole)


def test_chunks_load_within_the_distance_and_go_beyond_it_plus_one():
    world = lab.ChunkedWorld(1)
    world.chunk(50, 50)
    assert world.loaded == []
    world.move_to(0, 0)
    assert world.loaded == square(0, 0, 3)
    world.move_to(32, 0)
    assert world.loaded == sorted({*square(0, 0, 3), *square(1, 0, 3)})
    world.move_to(64, 0)
    assert world.loaded == sorted({*square(1, 0, 3), *square(2, 0, 3)})


def test_moving_does_not_wait_for_the_chunks(monkeypatch):
    world, go_on, generate = lab.ChunkedWorld(1), threading.Event(), lab.ChunkedWorld._generate
    monkeypatch.setattr(lab.ChunkedWorld, "_generate", lambda *args: go_on.wait(10) and generate(*args))
    world.move_to(0, 0)
    world.set_tile(3, 4, "house")
    go_on.set()
    assert world.tile(3, 4) == "house"


def test_a_dropped_world_leaves_no_thread():
    before, world = set(threading.enumerate()), lab.ChunkedWorld(1)
    world.move_to(0, 0)
    started = set(threading.enumerate()) - before
    del world
    for thread in started:
        thread.join(10)
    assert started
    assert not any(thread.is_alive() for thread in started)


def test_memory_is_constant_over_ten_thousand_chunks():
    world, blocks = lab.ChunkedWorld(3), []
    for step in range(1, 1431):  # seven new chunks a step
        world.move_to(32 * step, 0)
        for cy in range(-3, 4):
            world.chunk(step + 3, cy)
        assert len(world.loaded) <= 56
        if step in (130, 1430):
            gc.collect()
            blocks.append(sys.getallocatedblocks())
    assert blocks[1] - blocks[0] < 910  # a tenth of an object for each chunk passed


def test_the_worlds_edge():
    world = lab.ChunkedWorld(1, chunk_size=30, render_distance=1)
    world.move_to(2**24, -(2**24))
    assert len(world.loaded) == 4
    corner = g.overworld(origin=(2**24, -(2**24)), width=1, height=1)(1)
    assert corner.mask(world.tile(2**24, -(2**24))).all()
    for call in world.move_to, world.tile, world.chunk:
        for far in 2**24 + 1, math.nan:
            with pytest.raises(lab.ParameterError, match=r"16,777,216|nan"):
                call(far, 0)
    assert world.position == (2**24, -(2**24))


@pytest.mark.parametrize("given", [{"chunk_size": 0}, {"chunk_size": 5000}, {"render_distance": -1}])
def test_bad_settings_are_named(given):
    ((name, value),) = given.items()
    with pytest.raises(lab.ParameterError, match=f"{name}={value}"):
        lab.ChunkedWorld(1, **given)


def test_edits_survive_unloading_and_leave_earlier_levels_alone():
    world = lab.ChunkedWorld(1)
    world.move_to(0, 0)
    before, untouched = world.chunk(-1, 0), lab.ChunkedWorld(1).chunk(-1, 0)
    world.set_tile(-1, 5, "wall")
    world.move_to(10_000, 0)
    assert (-1, 0) not in world.loaded
    world.move_to(0, 0)
    assert before == untouched
    assert np.argwhere(world.chunk(-1, 0).tiles != before.tiles).tolist() == [[5, 31]]
    assert np.argwhere(world.window((-3, 2), 9, 9).mask("wall")).tolist() == [[3, 2]]
    with pytest.raises(lab.ParameterError, match="tile='lava' is not a choice"):
        world.set_tile(0, 0, "lava")


def test_each_entrance_leads_to_a_dungeon_of_its_own():
    world = lab.ChunkedWorld(42)
    entrances = all_entrances(world)
    dungeons = [world.dungeon(*cell) for cell in entrances]
    assert len(set(dungeons)) == len(entrances) > 5
    assert dungeons == [lab.ChunkedWorld(42, chunk_size=7).dungeon(*cell) for cell in entrances]
    assert all(dungeon == g.bsp()(dungeon.seed) and not dungeon.problems for dungeon in dungeons)
    world.set_tile(*entrances[0], "water")
    world.set_tile(*entrances[1], "path")
    assert all_entrances(world) == entrances[1:]
    with pytest.raises(ValueError, match="there is no entrance at"):
        world.dungeon(*entrances[0])


def test_a_saved_world_opens_the_same(tmp_path):
    world = lab.ChunkedWorld(9007199254740993, chunk_size=16, render_distance=1)
    world.move_to(-40, 9)
    world.set_tile(-41, 9, "path")
    world.save(tmp_path / "world.json")
    opened = lab.ChunkedWorld.open(tmp_path / "world.json")
    assert json.loads((tmp_path / "world.json").read_text())["seed"] == "9007199254740993"
    assert (repr(opened), opened.loaded) == (repr(world), world.loaded)
    assert opened.window((-50, 0), 20, 20) == world.window((-50, 0), 20, 20)


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError("no space left")

    (path := tmp_path / "world.json").write_text("old")
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match="no space"):
        lab.ChunkedWorld(1).save(path)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_a_file_of_version_1_still_opens_on_the_same_world():
    world = lab.ChunkedWorld.open(DATA / "world_v1.json")
    assert (world.seed, world.chunk_size, world.position, len(world.loaded)) == (-9007199254740993, 16, (-40, 9), 9)
    assert (world.tile(-41, 9), world.tile(5000, -3)) == ("path", "house")
    assert all_entrances(world)[0] == (-5, -20)
    assert world.dungeon(-5, -20).seed == 2255579282308051334


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "version 2"),
        ({"format": "level"}, "not a saved world"),
        ({"seed": 1.5}, "1.5"),
        ({"edits": [[1, 2, "lava"]]}, "lava"),
        ({"edits": [[1]]}, "damaged"),
        ({"render_distance": 10**9}, "render_distance"),
    ],
)
def test_a_damaged_file_is_named(tmp_path, change, message):
    (path := tmp_path / "bad.json").write_text(json.dumps(json.loads((DATA / "world_v1.json").read_text()) | change))
    with pytest.raises(ValueError, match=f"bad.json: .*{message}"):
        lab.ChunkedWorld.open(path)


def test_the_start_is_never_on_an_entrance():
    assert lab.study(g.overworld(width=8, height=8, entrance_spacing=2), 300).table["spawn_clear"].dropna().all()
    world = lab.ChunkedWorld(42)
    x, y = next(entrance for cx in range(50) for entrance in world.entrances(cx, 0))
    assert world.window((x - 1, y - 1), 3, 3).validate([checks.spawn_clear()]) == []
    world.set_tile(*np.add(world.window((x - 1, y - 1), 3, 3).start, (x - 1, y - 1)), "wall")
    assert world.window((x - 1, y - 1), 3, 3).validate([checks.spawn_clear()]) == []
