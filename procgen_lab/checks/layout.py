"""Checks of the layout: is there somewhere to stand, and can the player get everywhere that matters?"""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from procgen_lab.checks.check import CutOff, Finding, Verdicts, cells_of, check, counted, verdicts
from procgen_lab.core.bits import chamber_cells, pack, paint
from procgen_lab.core.block import Block
from procgen_lab.core.canvas import KIND, X, Y
from procgen_lab.core.names import text_of
from procgen_lab.core.parameters import Range
from procgen_lab.core.paths import NOWHERE, Movement
from procgen_lab.core.regions import label
from procgen_lab.core.tiles import Mask
from procgen_lab.metrics.reach import landmark, reach, steps_from_start
from procgen_lab.metrics.standard import room_count


@check(explain=lambda: Finding("nothing is walkable"))
def has_floor(block: Block, movement: Movement) -> Verdicts:
    """Fails when nothing is walkable."""
    return verdicts(reach(block)["walkable"] > 0)


def _too_few_rooms(block: Block, minimum: int) -> Finding:
    return Finding(f"only {counted(len(block.canvas(0).rooms), 'room')}, fewer than {minimum}")


@check(explain=_too_few_rooms)
def enough_rooms(
    block: Block, movement: Movement, minimum: Annotated[int, Range(0), "The fewest rooms that will do"] = 6
) -> Verdicts:
    """Fails when too few rooms were placed. Does not apply to a generator that places none."""
    rooms = room_count(block)
    return verdicts(rooms >= minimum, applies=~np.isnan(rooms))


def _spawn_blocked(block: Block) -> Finding:
    canvas = block.canvas(0)
    x, y = start = landmark(block, "start") or (0, 0)
    things = [text_of(entity[KIND]) for entity in canvas.entities if (entity[X], entity[Y]) == start]
    return Finding(
        f"the start at {start} is blocked by the {things[0] if things else block.tileset[canvas.tiles[y, x]].name}",
        (start,),
        (start,),
    )


@check(explain=_spawn_blocked)
def spawn_clear(block: Block, movement: Movement) -> Verdicts:
    """Fails when the start is not walkable or something stands on it."""
    facts = reach(block)
    return verdicts((facts["can_start"] > 0) & (facts["on_start"] == 0), can_tell=facts["walkable"])


def _unreached(mask: Mask, reached: Mask) -> NDArray[np.int64]:
    """Rows of x, y and a number from 0, for the cells of each of the mask's regions in which nothing is reached."""
    labels, _ = label(mask)
    ys, xs = np.nonzero(mask & ~np.isin(labels, labels[reached]))
    return np.column_stack([xs, ys, np.unique_inverse(labels[ys, xs]).inverse_indices])


def _cut_off_areas(block: Block, reached: Mask) -> NDArray[np.int64]:
    canvas = block.canvas(0)
    if not len(canvas.rooms):
        chambers = np.zeros_like(reached)
        paint(chambers.view(np.uint8), chamber_cells(pack(canvas.floor())), 1, 0)
        return _unreached(chambers, reached)
    rooms = [(x, y, w, h) for x, y, w, h in canvas.rooms.tolist() if not reached[y : y + h, x : x + w].any()]
    return np.concatenate(
        [np.argwhere(np.ones((w, h, 1))) + np.array([x, y, i]) for i, (x, y, w, h) in enumerate(rooms)]
    )


def _rooms_cut_off(block: Block, movement: Movement) -> Finding:
    facts, canvas = reach(block, movement)[0], block.canvas(0)
    noun = "room" if len(canvas.rooms) else "chamber"
    targets = np.ascontiguousarray(_cut_off_areas(block, steps_from_start(block, movement) >= 0))
    cells = np.zeros(canvas.tiles.shape, np.bool_)
    cells[targets[:, 1], targets[:, 0]] = True
    return Finding(
        f"{facts['areas_cut_off']:,} of {counted(facts['areas'], noun)} cannot be reached",
        cells_of(cells & canvas.walkable()),
        cut_off=CutOff(counted(facts["areas_cut_off"], noun), targets),
    )


@check(explain=_rooms_cut_off)
def rooms_reachable(block: Block, movement: Movement) -> Verdicts:
    """Fails when no free cell of some room can be reached. Without placed rooms it looks at chambers."""
    facts = reach(block, movement)
    return verdicts(facts["areas_cut_off"] == 0, applies=facts["areas"], can_tell=facts["can_start"])


def _boss_near(block: Block, movement: Movement, min_steps: int) -> Finding:
    steps, goal = reach(block, movement)["boss_distance"][0], landmark(block, "goal") or (0, 0)
    if np.isnan(steps):
        return Finding(
            f"the goal at {goal} cannot be reached", (goal,), cut_off=CutOff.of_goal(goal, None, boss_far(0))
        )
    canvas = block.canvas(0)
    if goal == landmark(block, "start") and len(canvas.rooms) > 1 and canvas.goal == NOWHERE:
        return Finding("no other room is in reach to hold the goal", (goal,))
    return Finding(f"the goal is only {counted(steps, 'step')} from the start, fewer than {min_steps}", (goal,))


@check(explain=_boss_near)
def boss_far(
    block: Block, movement: Movement, min_steps: Annotated[int, Range(0), "The shortest walk that will do"] = 12
) -> Verdicts:
    """Fails when the goal is too near the start, or cannot be reached."""
    facts = reach(block, movement)
    return verdicts(facts["boss_distance"] >= min_steps, can_tell=facts["can_start"])


def _cells_cut_off(block: Block, movement: Movement) -> Finding:
    facts = reach(block, movement)[0]
    reached = steps_from_start(block, movement) >= 0
    lost = block.canvas(0).walkable() & ~reached
    return Finding(
        f"only {facts['reached']:,} of {counted(facts['walkable'], 'cell')} can be reached",
        cells_of(lost),
        cut_off=CutOff(counted(facts["walkable"] - facts["reached"], "cell"), _unreached(lost, reached)),
    )


@check(explain=_cells_cut_off)
def connected(block: Block, movement: Movement) -> Verdicts:
    """Fails when some walkable cell cannot be reached."""
    facts = reach(block, movement)
    return verdicts(facts["reached"] == facts["walkable"], can_tell=facts["can_start"])


def _too_narrow(block: Block, size: int) -> Finding:
    goal = landmark(block, "goal") or (0, 0)
    reason = f"a body of {size}x{size} cells cannot get from the start to the goal at {goal}"
    return Finding(reason, (goal,), cut_off=CutOff.of_goal(goal, size))


@check(explain=_too_narrow)
def fits(block: Block, movement: Movement, size: Annotated[int, Range(1, 8000), "The body's side"] = 2) -> Verdicts:
    """Fails when a body of this size cannot get from the start to the goal. It covers each, anchored anywhere."""
    facts = reach(block, Movement(movement.diagonals, size))
    return verdicts(facts["boss_distance"] >= 0, can_tell=facts["can_start"])
