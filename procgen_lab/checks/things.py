"""Checks of how far from the start things stand. Doors are taken as open."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from procgen_lab.checks.check import CutOff, Finding, Verdicts, check, counted, verdicts
from procgen_lab.core.block import Block, measure
from procgen_lab.core.canvas import ENEMY, KIND, SOLID, Canvas, X, Y
from procgen_lab.core.compiling import helper
from procgen_lab.core.names import code
from procgen_lab.core.parameters import Range
from procgen_lab.core.paths import NEIGHBOURS, Movement, cover, flood
from procgen_lab.core.tiles import Point
from procgen_lab.metrics.reach import reach, steps_from_start

_NEAREST = np.dtype([*((name, np.int64) for name in ("start_x", "start_y", "can_start", "count")), ("steps", float)])


@helper
def _steps_to(canvas: Canvas, i: int, steps: NDArray) -> float:
    """To entity i, or infinity. A solid one is reached from beside it."""
    x, y, solid = canvas.entities[i, X], canvas.entities[i, Y], canvas.entities[i, SOLID]
    least = float(steps[y, x]) if steps[y, x] >= 0 else np.inf
    for dx, dy in NEIGHBOURS:
        if solid and canvas.holds(x + dx, y + dy) and steps[y + dy, x + dx] >= 0:
            least = min(least, steps[y + dy, x + dx] + 1.0)
    return least


@helper
def _note_nearest(canvas: Canvas, facts: Any, kind: int, steps: NDArray) -> None:
    facts["can_start"] = steps[facts["start_y"], facts["start_x"]] >= 0  # a large body may have no room there
    for i in range(len(canvas.entities)):
        if canvas.entities[i, KIND] == kind:
            facts["steps"] = min(facts["steps"], _steps_to(canvas, i, steps))


@measure(_NEAREST, after=reach)
def _nearest(canvas: Canvas, facts: Any, kind: int, sides_needed: int, size: int) -> None:
    start, facts["steps"] = (facts["start_x"], facts["start_y"]), np.inf
    for i in range(len(canvas.entities)):
        facts["count"] += canvas.entities[i, KIND] == kind
    if facts["can_start"] and facts["count"]:
        if sides_needed == 3 and size == 1:
            _note_nearest(canvas, facts, kind, flood(canvas.walkable(), start).steps)
        else:
            _note_nearest(canvas, facts, kind, cover(canvas.walkable(), start, sides_needed, size))


def _steps_to_each(block: Block, movement: Movement, kind: int) -> dict[Point, float]:
    """To each cell that holds this kind: to the nearest, if it holds several."""
    canvas, steps = block.canvas(0), steps_from_start(block, movement)
    found: dict[Point, float] = {}
    for i, row in enumerate(canvas.entities.tolist()):
        if row[KIND] == kind:
            found[row[X], row[Y]] = min(found.get((row[X], row[Y]), np.inf), _steps_to(canvas, i, steps))
    return found


def _enemies_near(block: Block, movement: Movement, min_steps: int) -> Finding:
    near = {cell: steps for cell, steps in _steps_to_each(block, movement, ENEMY).items() if steps < min_steps}
    reason = f"an enemy stands only {counted(min(near.values()), 'step')} from the start, fewer than {min_steps}"
    return Finding(reason, tuple(near), tuple(near))


@check(explain=_enemies_near)
def enemies_far(
    block: Block, movement: Movement, min_steps: Annotated[int, Range(0), "The shortest walk that will do"] = 6
) -> Verdicts:
    """Fails when an enemy stands too near the start, on foot. Needs enemies to apply."""
    facts = _nearest(block, ENEMY, movement.sides_needed, movement.size)
    can_tell = facts["can_start"] | (facts["count"] == 0)
    return verdicts(facts["steps"] >= min_steps, applies=facts["count"], can_tell=can_tell)


def _missing(block: Block, movement: Movement, kind: str) -> Finding:
    cells = tuple(_steps_to_each(block, movement, code(kind)))
    if not cells:
        return Finding(f"there is no {kind}")
    what = f"{'the' if len(cells) == 1 else 'every'} {kind}"
    return Finding(f"no {kind} can be reached", cells, cut_off=CutOff(what, np.array([(x, y, 0) for x, y in cells])))


@check(explain=_missing)
def has(block: Block, movement: Movement, kind: Annotated[str, 'A kind of entity, such as "shop"']) -> Verdicts:
    """Fails when no entity of this kind can be reached. Its name holds the kind, as in `has_shop`."""
    facts = _nearest(block, code(kind), movement.sides_needed, movement.size)
    return verdicts(facts["steps"] < np.inf, can_tell=facts["can_start"])
