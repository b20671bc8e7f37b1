"""The caves' rule, on any level."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from procgen_lab.core.bits import majority, pack, paint
from procgen_lab.core.canvas import DOOR, KIND, OK, Canvas, X, Y
from procgen_lab.core.compiling import helper
from procgen_lab.core.landmarks import entry, given_start
from procgen_lab.core.parameters import Range
from procgen_lab.core.paths import NEIGHBOURS, NOWHERE
from procgen_lab.core.random import GodotRandom
from procgen_lab.core.regions import find_regions, run_of
from procgen_lab.core.tiles import Mask, Point
from procgen_lab.passes.edits import TileChoice, choose_tile, find_tile, fix_ends, reshape
from procgen_lab.recipe import step


@helper
def _smoothed(floor: Mask, steps: int) -> Mask:
    bits, result = pack(floor), np.empty_like(floor)
    for _ in range(steps):
        bits = majority(bits)
    paint(result.view(np.uint8), bits, 1, 0)
    return result


@helper
def _mark_way_back(marked: Mask, steps: NDArray, cell: Point) -> None:
    """Mark a shortest walk from the cell towards the start, until it meets one that is marked already."""
    x, y = cell
    while x >= 0 and not marked[y, x]:
        marked[y, x] = True
        for dx, dy in NEIGHBOURS:
            u, v = x + dx, y + dy
            if 0 <= u < steps.shape[1] and 0 <= v < steps.shape[0] and 0 <= steps[v, u] == steps[y, x] - 1:
                x, y = u, v
                break


@helper
def _keep_ways(canvas: Canvas, floor: Mask, wanted: Mask) -> None:
    """Keep a walk from the start to the goal, each room, each entity and each piece of the wanted floor."""
    ways, steps = np.zeros_like(floor), fix_ends(canvas).steps
    pieces = find_regions(pack(wanted & (canvas.walkable() | ~floor)))
    targets, is_new = [NOWHERE for _ in pieces.sizes], np.ones(len(pieces.sizes), np.bool_)
    for run, piece in enumerate(pieces.of_run):
        y, first, end = run_of(pieces, run)
        for x in range(first, end):
            u, v = targets[piece]
            is_new[piece] &= not floor[y, x]
            if steps[y, x] >= 0 and (u < 0 or steps[y, x] < steps[v, u]):
                targets[piece] = x, y
    for run, piece in enumerate(pieces.of_run):
        if is_new[piece]:  # a pocket to which no walk ever led
            y, first, end = run_of(pieces, run)
            wanted[y, first:end] = False
    targets += [given_start(canvas), canvas.goal]
    for index in range(len(canvas.rooms)):
        targets.append(entry(canvas.room(index), steps))
    for entity in canvas.entities:
        targets.append((entity[X], entity[Y]))
    for cell in targets:
        _mark_way_back(ways, steps, cell)
    wanted |= ways & floor


@step(compiled=True, rng="godot", prepare=lambda tile: choose_tile("tile", tile))
def smooth(
    canvas: Canvas,
    rng: GodotRandom,
    choice: TileChoice,
    *,
    steps: Annotated[int, Range(0, 100, slider=(0, 12)), "Rounds of smoothing"] = 3,
    tile: Annotated[str | None, "Smooth only this solid tile, such as wall, and leave the others standing"] = None,
) -> None:
    """A cell becomes solid where five or more of its 3x3 square are, and walkable elsewhere. Outside is solid.

    The rule alone would close every narrow corridor. So on a level that has a start, a goal, rooms or entities, the
    start and the goal are fixed, and one shortest walk stays open to everything that outlasts the smoothing.

    Guarantees on such a level: one region stays one, no entity ends up in a wall, and the goal and every room and
    entity that could be reached still can. Rooms keep their walls. A shortcut may open, so the goal can come nearer.
    A level with doors is only filled, so that no way opens around a door.
    """
    only, floor = find_tile(canvas, choice), canvas.floor()
    for row in canvas.palette:
        if row[0] == only and row[2]:
            canvas.give_up("the tile given to smooth is walkable; name a solid one, such as tile='wall'")
    if canvas.state["status"] != OK:
        return
    wanted = _smoothed(floor, steps)
    if only >= 0:  # the other solid tiles stay; they hold this one in place, but never make it grow
        others = ~floor & (canvas.tiles != only)
        wanted = wanted & ~others | floor & _smoothed(floor | others, steps)
    for left, top, width, height in canvas.rooms:
        for y in range(max(top - 1, 0), min(top + height + 1, canvas.height)):
            for x in range(max(left - 1, 0), min(left + width + 1, canvas.width)):
                wanted[y, x] &= floor[y, x]
    if (canvas.entities[:, KIND] == DOOR).any():
        wanted &= floor
    if given_start(canvas)[0] >= 0 or canvas.goal[0] >= 0 or len(canvas.entities):
        _keep_ways(canvas, floor, wanted)
    reshape(canvas, floor, wanted, only)
