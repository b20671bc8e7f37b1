"""The random walk."""

from typing import Annotated

from procgen_lab.core.canvas import Canvas
from procgen_lab.core.parameters import MAX_CELLS, Height, Range, Width
from procgen_lab.core.paths import NEIGHBOURS
from procgen_lab.core.random import GodotRandom
from procgen_lab.core.tiles import FLOOR, WALL
from procgen_lab.recipe import generator


@generator(compiled=True, rng="godot", tiles=["void", "wall", "floor"])
def walk(
    canvas: Canvas,
    rng: GodotRandom,
    *,
    width: Annotated[Width, Range(3, MAX_CELLS, slider=(16, 200))] = 120,
    height: Annotated[Height, Range(3, MAX_CELLS, slider=(16, 200))] = 120,
    steps: Annotated[int, Range(1, 100_000_000, slider=(50, 5000)), "How many steps the miner takes"] = 1024,
    turn_chance: Annotated[float, Range(0, 1), "Chance of a new heading; one time in four it is the old one"] = 0.25,
    goal_last_dug: Annotated[bool, "Put the goal on the last new cell, not on the farthest"] = False,
) -> None:
    """A miner wanders from the centre and digs every cell on the way.

    Guarantees: all the floor is one region, with wall on its eight sides. The same cells as in Godot.
    """
    tiles = canvas.tiles
    x, y = last_dug = width // 2, height // 2
    canvas.set_start(x, y)
    dx, dy = rng.pick_random(NEIGHBOURS)
    for _ in range(steps):
        if tiles[y, x] != FLOOR:
            for v in (y - 1, y, y + 1):
                for u in (x - 1, x, x + 1):
                    tiles[v, u] = max(tiles[v, u], WALL)  # void < wall < floor
            tiles[y, x] = FLOOR
            last_dug = x, y
        if canvas.watched():
            canvas.snapshot(x, y, 1, 1)
        if rng.global_randf() < turn_chance:
            dx, dy = rng.pick_random(NEIGHBOURS)
        x, y = min(max(x + dx, 1), width - 2), min(max(y + dy, 1), height - 2)
    if goal_last_dug:
        canvas.set_goal(*last_dug)
