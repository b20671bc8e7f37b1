"""Slow, plain answers to compare with, and random small levels to ask about."""

import functools
import itertools

import numpy as np

import procgen_lab as lab


def random_level(rng, shape, shares):
    """Characters drawn with these shares, then a start and a goal."""
    cells = rng.choice(list(shares), shape, p=np.divide(list(shares.values()), sum(shares.values())))
    cells.flat[rng.choice(cells.size, 2, replace=False)] = "S", "E"
    return lab.from_text("\n".join(map("".join, cells)))


def cells_of(level, kind):
    return [(x, y) for code, x, y, *_ in level.block.canvas(0).entities.tolist() if code == lab.code(kind)]


def without(level, cells):
    """The level with the entities on these cells removed."""
    block = level.block.take([0])
    block.measured.clear()
    canvas = block.canvas(0)
    canvas.keep_entities([(x, y) not in cells for _, x, y, *_ in canvas.entities.tolist()])
    return lab.Level(block)


def play(level, movement):
    """`endings(opened)`: how the game can end from a set of open doors, found by moving a body cell by cell."""
    doors, keys, size = set(cells_of(level, "door")), cells_of(level, "key"), movement.size
    floor = {(x, y) for y, x in np.argwhere(level.walkable).tolist()}
    square = list(itertools.product(range(size), repeat=2))
    sides = {"never": 3, "both_open": 2, "one_open": 1, "always": 0}[movement.diagonals]

    def body(x, y):
        return {(x + dx, y + dy) for dx, dy in square}

    @functools.cache
    def endings(opened):
        free, covered, touched, seen = floor - (doors - opened), set(), set(), set()
        todo = [(level.start[0] - dx, level.start[1] - dy) for dx, dy in square]
        while todo:
            x, y = at = todo.pop()
            if at in seen or not body(*at) <= floor:
                continue
            seen.add(at)
            if shut := body(*at) - free:
                touched |= shut
                continue
            covered |= body(*at)
            for dx, dy in itertools.product((-1, 0, 1), repeat=2):
                if not (dx and dy) or (body(x + dx, y) <= free) + (body(x, y + dy) <= free) >= sides:
                    todo.append((x + dx, y + dy))
        if level.goal in covered:
            return {"won"}
        if not touched or sum(key in covered for key in keys) == len(opened):
            return {"stuck"}
        return set().union(*(endings(opened | {door}) for door in touched))

    return lambda opened=(): endings(frozenset(opened))
