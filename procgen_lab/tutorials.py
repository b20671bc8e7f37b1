"""What the tutorials' scripts do, faults included, for those who have pasted one into a game.

Each has a counterpart in `generators` or `passes` that keeps the tutorial's promise.
"""

import math
from typing import Annotated

import numpy as np

from procgen_lab import generators as g
from procgen_lab import passes as p
from procgen_lab.core.canvas import CHEST, ENEMY, Canvas
from procgen_lab.core.dig import centre
from procgen_lab.core.parameters import Range
from procgen_lab.core.random import GodotRandom
from procgen_lab.passes.spawns import LootChance, MaxEnemies, Tiers
from procgen_lab.recipe import Recipe, step
from procgen_lab.tutorial_village import village

__all__ = ["island", "pipeline", "spawns", "village", "walk", "world"]


def walk(*, width: int = 120, height: int = 120, steps: int = 1024, turn_chance: float = 0.25) -> Recipe:
    """The random walk, exact to Godot. Its goal is the last cell dug, which is seldom the farthest."""
    return g.walk(width=width, height=height, steps=steps, turn_chance=turn_chance, goal_last_dug=True)


def world(*, width: int = 100, height: int = 80) -> Recipe:
    """The seeded world, exact to Godot. It never grows a tree: the noise stays far below the threshold."""
    return g.world(width=width, height=height, tree_threshold=0.3)


def island(*, size: int = 200) -> Recipe:
    """The island as its author describes it. Bites leave islets, and walls can split the land."""
    return g.island(size=size, taper=0.0, one_piece=False)


@step(compiled=True, rng="godot")
def spawns(
    canvas: Canvas,
    rng: GodotRandom,
    *,
    max_enemies: MaxEnemies = 4,
    loot_chance: LootChance = 0.3,
    tiers: Tiers = 3,
    seed_offset: Annotated[int, Range(slider=(0, 10_000)), "What the script adds to the level's seed"] = 7777,
) -> None:
    """The spawner, exact to Godot: a pass, as in `g.bsp() | tutorials.spawns()`.

    Difficulty follows a room's index, not the walk to it, and nothing keeps two things off one cell.
    """
    rng.reseed(np.uint64(canvas.seed) + np.uint64(seed_offset))  # type: ignore[arg-type]
    for index in range(1, len(canvas.rooms)):
        left, top, width, height = room = canvas.room(index)
        difficulty = max(index / len(canvas.rooms), 0.1)
        for _ in range(rng.randi_range(1, math.ceil(max_enemies * difficulty))):
            x, y = rng.randi_range(left + 1, left + width - 2), rng.randi_range(top + 1, top + height - 2)
            canvas.add_entity(ENEMY, x, y, rng.randi_range(0, math.ceil(tiers * difficulty) - 1))
        if rng.randf() < loot_chance * difficulty:
            x, y = centre(room)
            canvas.add_entity(CHEST, x, y, math.ceil(difficulty * 3))
        if canvas.watched():
            canvas.snapshot(*room)


def pipeline() -> Recipe:
    """The whole chain, whose stages the script leaves empty: terrain, a dungeon and a village, spawns, then finish.

    The player starts in the village, and the goal is the dungeon's farthest room. Every level is playable.
    """
    return (
        g.terrain(ground_threshold=-0.1, frequency=0.03)
        | p.stamp(g.bsp(width=48, height=40, min_leaf=8, room_padding=1), at=(64, 8))
        | p.stamp(g.wfc().retry(), at=(12, 50), start=True)
        | p.connect()
        | p.spawns()
        | p.smooth(steps=2, tile="wall")
        | p.place("torch", 16, where="by_wall", on="floor", spacing=6)
        | p.place("shop", on="path")
    )
