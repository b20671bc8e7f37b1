import pytest

import procgen_lab as lab
from procgen_lab import widgets


def test_moving_shows_which_chunks_load_and_which_are_dropped():
    world = lab.ChunkedWorld(42, render_distance=1)
    roamer = widgets.roam(world)
    roamer.press("ArrowRight", 32)
    assert (roamer.arrived, roamer.dropped) == ({(2, -1), (2, 0), (2, 1)}, set())
    roamer.press("ArrowRight", 32)
    assert roamer.dropped == {(-1, -1), (-1, 0), (-1, 1)} and world.position == (64, 0)
    assert "12 chunks in memory: 3 just loaded, 3 dropped" in roamer.still().text


def test_a_click_goes_to_that_chunk_and_a_long_walk_keeps_nothing_behind():
    world = lab.ChunkedWorld(1, chunk_size=8, render_distance=0)
    roamer = widgets.roam(world)
    for _ in range(10):
        spot = roamer.screen.picture.spots[0]
        roamer.screen.on_click(spot.value)
        assert spot.label == f"chunk {world.chunk_at(*world.position)}"
    assert list(roamer._thumbnails) == world.loaded == [(-20, -20)]


def test_the_edge_of_the_world_is_drawn_and_going_past_it_is_explained():
    roamer = widgets.roam(lab.ChunkedWorld(1, render_distance=1))
    roamer.move_to(2**24, -(2**24))
    assert roamer.error.text == "" and "(16777216, -16777216)" in roamer.screen.text
    roamer.press("ArrowRight")
    assert "too large" in roamer.error.text


def test_only_a_world_can_be_roamed():
    with pytest.raises(TypeError, match="ChunkedWorld"):
        widgets.roam(42)
