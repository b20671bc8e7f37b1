"""Keys and doors. Any key opens any door and is spent on it, so a state of the game is the set of open doors."""

import bisect
from typing import Any

import numpy as np
from numpy.typing import NDArray

from procgen_lab.checks.check import (
    CANNOT_TELL,
    DOES_NOT_APPLY,
    FAILS,
    PASSES,
    CutOff,
    Finding,
    Verdicts,
    check,
    listed,
)
from procgen_lab.checks.ways import Rows, Ways, explore, find_ways
from procgen_lab.core.block import Block, measure
from procgen_lab.core.canvas import DOOR, KEY, KIND, Canvas, X, Y
from procgen_lab.core.compiling import helper, kernel
from procgen_lab.core.paths import Movement
from procgen_lab.core.seeds import scramble
from procgen_lab.core.tiles import Point
from procgen_lab.metrics.reach import landmark, reach

MAX_STATES = 100_000
FOUND, NO_SUCH_ORDER, PAST_LIMIT = range(3)
_UNDECIDED = Finding(f"not decided: the doors can be opened in more ways than the limit of {MAX_STATES:,} states")
_SEARCH = np.dtype([(name, np.int64) for name in ("start_x", "start_y", "goal_x", "goal_y", "can_start", "verdict")])


@kernel
def _doors_and_targets(entities: Rows, goal: Point) -> tuple[Rows, Rows]:
    """Target 0 is the goal, and the others are the keys."""
    doors, targets = np.empty((len(entities), 2), np.int64), np.empty((len(entities) + 1, 3), np.int64)
    targets[0, 0], targets[0, 1], targets[0, 2] = goal[0], goal[1], 0
    door, key = 0, 1
    for i in range(len(entities)):
        if entities[i, KIND] == DOOR:
            doors[door, 0], doors[door, 1] = entities[i, X], entities[i, Y]
            door += 1
        elif entities[i, KIND] == KEY:
            targets[key, 0], targets[key, 1], targets[key, 2] = entities[i, X], entities[i, Y], key
            key += 1
    return doors[:door], targets[:key]


@helper
def _mark(door: int) -> np.uint64:
    """A set of doors is known by the exclusive or of their marks."""
    return scramble(np.uint64(door + 1))


@kernel
def _search(ways: Ways, opened: NDArray[np.bool_], to_lose: bool) -> tuple[int, NDArray[np.int64]]:
    """From these open doors, look depth first for an order that reaches the goal, or that ends stuck short of it."""
    goal = doors = len(opened)
    order, state, visited = [0][:0], np.uint64(0), {np.uint64(0)}
    has_route = explore(ways, np.ones(doors, np.bool_))[goal]
    while (has_route or to_lose) and len(visited) <= MAX_STATES:
        seen, keys, spent = explore(ways, opened), 0, 0
        for node in range(ways.start):
            keys += node > goal and seen[node]
            spent += node < doors and opened[node]
        won = seen[goal] or (has_route and keys >= doors)
        stuck, untried = not won, -1
        for door in range(doors if keys > spent and not won else 0):
            if seen[door] and not opened[door]:
                stuck = False
                if state ^ _mark(door) not in visited:
                    untried = door
                    break
        if stuck if to_lose else won:
            return FOUND, np.array(order)
        if untried >= 0:
            order.append(untried)
        elif not order:
            break
        door = untried if untried >= 0 else order.pop()
        opened[door], state = not opened[door], state ^ _mark(door)
        visited.add(state)
    return NO_SUCH_ORDER if len(visited) <= MAX_STATES else PAST_LIMIT, np.array(order)


@measure(_SEARCH, after=reach)
def _solve(canvas: Canvas, facts: Any, sides_needed: int, size: int, to_lose: bool) -> None:
    doors, targets = _doors_and_targets(canvas.entities, (facts["goal_x"], facts["goal_y"]))
    facts["verdict"] = CANNOT_TELL if len(doors) else DOES_NOT_APPLY
    if len(doors) and facts["can_start"]:
        ways = find_ways(canvas.walkable(), doors, targets, (facts["start_x"], facts["start_y"]), sides_needed, size)
        outcome = _search(ways, np.zeros(len(doors), np.bool_), to_lose)[0]
        facts["verdict"] = PASSES if outcome == (NO_SUCH_ORDER if to_lose else FOUND) else FAILS


def _judge(block: Block, movement: Movement, to_lose: bool) -> Verdicts:
    if not (block.entities[:, : block.states["entities"].max(initial=0), KIND] == DOOR).any():
        return np.full(len(block), DOES_NOT_APPLY, np.int8)  # and the solver need not be compiled
    return _solve(block, movement.sides_needed, movement.size, to_lose)["verdict"].astype(np.int8)


class _Game:
    """The one level of a block, for explaining."""

    def __init__(self, block: Block, movement: Movement) -> None:
        canvas, start, self.goal = block.canvas(0), landmark(block, "start"), landmark(block, "goal")
        assert start and self.goal
        doors, targets = _doors_and_targets(canvas.entities, self.goal)
        self.doors = [(x, y) for x, y in doors.tolist()]
        self.ways = find_ways(canvas.walkable(), doors, targets, start, movement.sides_needed, movement.size)

    def opening(self, order: NDArray | slice) -> NDArray[np.bool_]:
        opened = np.zeros(len(self.doors), np.bool_)
        opened[order] = True
        return opened

    def search(self, after: NDArray | slice = slice(0), *, to_lose: bool) -> tuple[int, NDArray[np.int64]]:
        return _search(self.ways, self.opening(after), to_lose)


def _unsolvable(block: Block, movement: Movement) -> Finding:
    game = _Game(block, movement)
    goal, doors = game.goal, game.doors
    assert goal
    if not explore(game.ways, game.opening(slice(None)))[len(doors)]:
        reason = f"the goal at {goal} cannot be reached even with every door open"
        return Finding(reason, (goal,), cut_off=CutOff.of_goal(goal))
    if game.search(to_lose=False)[0] == PAST_LIMIT:
        return _UNDECIDED
    opened = game.opening(game.search(to_lose=True)[1])
    shut = tuple(doors[door] for door in np.flatnonzero(explore(game.ways, opened)[: len(doors)] & ~opened))
    return Finding(f"no order of keys and doors reaches the goal at {goal}", (goal,), shut)


@check(explain=_unsolvable)
def keys_solvable(block: Block, movement: Movement) -> Verdicts:
    """Fails when no order of keys and doors reaches the goal. A door spends a key. Needs doors to apply.

    A level that is not decided within 100,000 sets of open doors fails, and says so.
    """
    return _judge(block, movement, False)


def _soft_lock(block: Block, movement: Movement) -> Finding:
    game = _Game(block, movement)
    outcome, order = game.search(to_lose=True)
    if outcome == PAST_LIMIT:
        return _UNDECIDED
    # What cannot be won stays so, which lets the first fatal door be found by halving.
    fatal = bisect.bisect(
        range(len(order)), False, key=lambda count: game.search(order[:count], to_lose=False)[0] == NO_SUCH_ORDER
    )
    if fatal == 0:
        return _unsolvable(block, movement)
    doors = tuple(game.doors[door] for door in order[:fatal])
    which = f"the door at {doors[0]}" if fatal == 1 else f"the doors at {listed(doors, most=fatal)}, in that order,"
    return Finding(f"opening {which} leaves too few keys to reach the goal", doors, doors[-1:])


@check(explain=_soft_lock)
def no_soft_lock(block: Block, movement: Movement) -> Verdicts:
    """Fails when some order of opening doors makes the level unwinnable; the reason gives it. Needs doors to apply.

    A level that is not decided within 100,000 sets of open doors fails, and says so.
    """
    return _judge(block, movement, True)
