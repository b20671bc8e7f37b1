"""The tutorials that are built-in steps with other parameters."""

from procgen_lab import generators as g
from procgen_lab import passes as p
from procgen_lab.recipe import Recipe


def walk(*, width: int = 120, height: int = 120, steps: int = 1024, turn_chance: float = 0.25) -> Recipe:
    """The random walk, exact to Godot. Its goal is the last cell dug, which is seldom the farthest."""
    return g.walk(width=width, height=height, steps=steps, turn_chance=turn_chance, goal_last_dug=True)


def world(*, width: int = 100, height: int = 80) -> Recipe:
    """The seeded world, exact to Godot. It never grows a tree: the noise stays far below the threshold."""
    return g.world(width=width, height=height, tree_threshold=0.3)


def island(*, size: int = 200) -> Recipe:
    """The island as its author describes it. Bites leave islets, and walls can split the land."""
    return g.island(size=size, taper=0.0, one_piece=False)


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
