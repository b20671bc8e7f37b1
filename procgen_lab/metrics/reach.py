"""What can be reached in the finished level. One fill from the start serves every check and every reach metric."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from procgen_lab.core.bits import chamber_cells, count, pack
from procgen_lab.core.block import Block, measure
from procgen_lab.core.canvas import SOLID, Canvas, X, Y
from procgen_lab.core.compiling import helper
from procgen_lab.core.landmarks import entry, given_start, goal_from, heart
from procgen_lab.core.paths import FOUR_WAY, NOWHERE, Movement, cover, flood
from procgen_lab.core.regions import find_regions, largest, run_of
from procgen_lab.core.tiles import Point

REACH = np.dtype(
    [
        *((name, np.int64) for name in ("start_x", "start_y", "goal_x", "goal_y")),  # -1 if there is none
        *((name, np.int64) for name in ("walkable", "reached", "on_start", "props", "regions", "largest_region")),
        ("can_start", np.int64),  # whether the start is a walkable cell
        *((name, np.int64) for name in ("areas", "areas_cut_off")),  # rooms, or chambers if none were placed
        *((name, np.float64) for name in ("boss_distance", "max_distance")),
    ],
    align=True,
)


def reach(block: Block, movement: Movement = FOUR_WAY) -> NDArray:
    """A `REACH` record for each level. The start, the goal and the regions do not depend on the movement."""
    if movement == FOUR_WAY:
        return _reach(block)
    return _reach_by(block, movement.sides_needed, movement.size)


def landmark(block: Block, which: Literal["start", "goal"]) -> Point | None:
    """The start or the goal of a block's first level."""
    facts = reach(block)[0]
    x, y = int(facts[f"{which}_x"]), int(facts[f"{which}_y"])
    return (x, y) if x >= 0 else None


def steps_from_start(block: Block, movement: Movement = FOUR_WAY) -> NDArray:
    """For a block's first level: how far the body must go until it covers each cell, or -1."""
    walkable, start = block.canvas(0).walkable(), landmark(block, "start") or NOWHERE
    if movement == FOUR_WAY or start == NOWHERE:
        return flood(walkable, start).steps
    return cover(walkable, start, movement.sides_needed, movement.size)


@helper
def _count_areas(canvas: Canvas, steps: NDArray, facts: Any) -> None:
    areas, reached = len(canvas.rooms), 0
    for index in range(areas):
        reached += entry(canvas.room(index), steps)[0] >= 0
    if areas == 0:
        chambers = find_regions(chamber_cells(pack(canvas.floor())))
        areas = len(chambers.sizes)
        seen = np.zeros(areas, np.bool_)
        for run in range(len(chambers.of_run)):
            if not seen[chambers.of_run[run]]:
                y, first, end = run_of(chambers, run)
                for x in range(first, end):
                    if steps[y, x] >= 0:
                        seen[chambers.of_run[run]] = True
                        reached += 1
                        break
    facts["areas"], facts["areas_cut_off"] = areas, areas - reached


@helper
def _distance(steps: NDArray, x: int, y: int) -> float:
    return float(steps[y, x]) if x >= 0 and steps[y, x] >= 0 else np.nan


@measure(REACH)
def _reach(canvas: Canvas, facts: Any) -> None:
    walkable, start = canvas.walkable(), given_start(canvas)
    bits = pack(walkable)
    facts["walkable"] = count(bits)
    filled = flood(walkable, start) if start[0] >= 0 else flood(walkable[:0], start)
    if 0 < filled.reached == facts["walkable"]:
        facts["regions"], facts["largest_region"] = 1, filled.reached
    elif facts["walkable"]:
        regions = find_regions(bits)
        facts["regions"], facts["largest_region"] = len(regions.sizes), regions.sizes[largest(regions)]
        if start[0] < 0:
            start = heart(regions, canvas.width, canvas.height)
            filled = flood(walkable, start)
    goal = goal_from(canvas, filled)
    facts["start_x"], facts["start_y"], facts["goal_x"], facts["goal_y"] = start[0], start[1], goal[0], goal[1]
    facts["reached"], facts["can_start"] = filled.reached, filled.reached > 0
    entities = canvas.entities
    for i in range(len(entities)):
        facts["on_start"] += entities[i, X] == start[0] and entities[i, Y] == start[1]
        facts["props"] += entities[i, SOLID]
    facts["boss_distance"] = facts["max_distance"] = np.nan
    if filled.reached:
        facts["boss_distance"] = _distance(filled.steps, goal[0], goal[1])
        facts["max_distance"] = _distance(filled.steps, filled.farthest[0], filled.farthest[1])
        _count_areas(canvas, filled.steps, facts)


@measure(REACH, after=_reach)
def _reach_by(canvas: Canvas, facts: Any, sides_needed: int, size: int) -> None:
    if facts["can_start"]:
        steps = cover(canvas.walkable(), (facts["start_x"], facts["start_y"]), sides_needed, size)
        facts["reached"] = (steps >= 0).sum()
        facts["boss_distance"] = _distance(steps, facts["goal_x"], facts["goal_y"])
        facts["max_distance"] = steps.max() if facts["reached"] else np.nan
        _count_areas(canvas, steps, facts)
