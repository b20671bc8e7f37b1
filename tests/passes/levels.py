"""Levels to try the passes on."""

import numpy as np

import procgen_lab as lab
from procgen_lab import generators as g
from procgen_lab import passes as p

LAYOUTS = [
    g.rooms() | p.crates(placement="anywhere", per_room=12),
    g.bsp(width=40, height=30, min_leaf=5, room_padding=1) | p.crates(placement="anywhere", per_room=20),
    g.caves(width=50, height=30, wall_chance=0.52),
    g.caves(width=30, height=20, wall_chance=0.55, steps=0),
    g.walk(width=40, height=40, steps=300) | p.crates(placement="anywhere", per_room=8),
    g.terrain(width=48, height=32, frequency=0.12),
]


def made(recipe, seeds):
    """The levels of seeds 1 to this, in order, made in one run. One that was not made is None."""
    found = {}
    for block in recipe.run(np.arange(1, seeds + 1)).blocks:
        for i, (row, status) in enumerate(block.states[["row", "status"]].tolist()):
            found[row] = None if status else lab.Level(block.take(slice(i, i + 1)), row + 1, recipe)
    return [found[row] for row in range(seeds)]


def before_and_after(layout, passes, seeds):
    return zip(made(layout, seeds), made(layout | passes, seeds), strict=True)


def things(level, skip=0):
    """The entities' cells as an index into an array."""
    rows = level.block.canvas(0).entities[skip:]
    return rows[:, 2], rows[:, 1]


def floor(level):
    return np.isin(level.tiles, [id_ for id_, tile in level.tileset.items() if tile.walkable])


def slashed(level):
    return level.to_text().replace("\n", "/")
