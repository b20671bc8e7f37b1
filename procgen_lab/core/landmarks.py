"""Where the start, the goal and the rooms are when no step has said."""

import numpy as np
from numpy.typing import NDArray

from procgen_lab.core.bits import chamber_cells, pack
from procgen_lab.core.canvas import Canvas, Rect
from procgen_lab.core.compiling import helper
from procgen_lab.core.dig import centre
from procgen_lab.core.paths import NOWHERE, Flood, flood
from procgen_lab.core.regions import Regions, find_regions, largest, run_of
from procgen_lab.core.tiles import Point


@helper
def given_start(canvas: Canvas) -> Point:
    """The start that a step set, else the centre of room 0, else `NOWHERE`."""
    return centre(canvas.room(0)) if canvas.start[0] < 0 and len(canvas.rooms) else canvas.start


@helper
def heart(regions: Regions, width: int, height: int) -> Point:
    """The cell of the largest region that is nearest the map's centre, or `NOWHERE`."""
    best, least, region = NOWHERE, 2**62, largest(regions)
    for run in range(len(regions.of_run)):
        if regions.of_run[run] == region:
            y, first, end = run_of(regions, run)
            x = min(max(width // 2, first), end - 1)
            gap = (x - width // 2) ** 2 + (y - height // 2) ** 2
            if gap < least:
                best, least = (x, y), gap
    return best


@helper
def find_start(canvas: Canvas) -> Point:
    """The start of the level as it stands; (-1, -1) if there is nowhere to stand."""
    start = given_start(canvas)
    return start if start[0] >= 0 else heart(find_regions(pack(canvas.walkable())), canvas.width, canvas.height)


@helper
def entry(room: Rect, steps: NDArray) -> Point:
    """The room's centre, or if that cannot be reached the nearest cell of the room that can, or `NOWHERE`."""
    middle_x, middle_y = centre(room)
    if steps[middle_y, middle_x] >= 0:
        return middle_x, middle_y
    best, least = NOWHERE, 2**62
    for y in range(room[1], room[1] + room[3]):
        for x in range(room[0], room[0] + room[2]):
            gap = (x - middle_x) ** 2 + (y - middle_y) ** 2
            if steps[y, x] >= 0 and gap < least:
                best, least = (x, y), gap
    return best


@helper
def goal_from(canvas: Canvas, filled: Flood) -> Point:
    """The goal that a step set, else the room farthest on foot, else the farthest cell; given a fill from the start."""
    if canvas.goal[0] >= 0:
        return canvas.goal
    best, most = filled.farthest, np.int32(-1)
    for index in range(len(canvas.rooms)):
        x, y = entry(canvas.room(index), filled.steps)
        if x >= 0:
            steps = filled.steps[y, x]
            if steps > most or (steps == most and y * canvas.width + x < best[1] * canvas.width + best[0]):
                best, most = (x, y), steps
    return best


@helper
def find_goal(canvas: Canvas) -> Point:
    """The goal of the level as it stands; (-1, -1) if the start is blocked."""
    return goal_from(canvas, flood(canvas.walkable(), find_start(canvas)))


@helper
def areas(canvas: Canvas) -> list[Rect]:
    """The placed rooms, or if there are none the rectangle around each chamber."""
    found = [canvas.room(index) for index in range(len(canvas.rooms))]
    if not found:
        chambers = find_regions(chamber_cells(pack(canvas.floor())))
        for run in range(len(chambers.of_run)):
            y, first, end = run_of(chambers, run)
            if chambers.of_run[run] == len(found):
                found.append((first, y, 0, 0))
            x, top, width, _ = found[chambers.of_run[run]]
            found[chambers.of_run[run]] = min(x, first), top, max(x + width, end) - min(x, first), y + 1 - top
    return found
