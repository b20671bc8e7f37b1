"""Wave function collapse: the solver behind both the tiled and the overlapping model.

It backtracks in space, not in time. The choice that led to a contradiction lies near it, but may be thousands of
choices old, so undoing the latest ones gets nowhere on a large map. Instead the cells around the contradiction are
opened again. No cell is opened more than `backtracks` times, which bounds the work.
"""

from collections.abc import Collection, Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from procgen_lab.core.bits import NONE, ONE, Words
from procgen_lab.core.canvas import Canvas
from procgen_lab.core.compiling import helper, kernel
from procgen_lab.core.intrinsics import count_ones, trailing_zeros
from procgen_lab.core.parameters import ParameterError, Range, suggest
from procgen_lab.core.random import GodotRandom
from procgen_lab.core.tiles import VOID, Mask, Point, Tiles
from procgen_lab.core.wave import NO_CELL, Puzzle, Wave, inner, lowest_entropy, mark_changed, new_wave, propagate

type Pins = Annotated[tuple[tuple[int, int, str], ...], "Cells that are given, each as (x, y, name)"]
type Wrap = Annotated[bool, "Whether the rules hold across the edges too, so that the map tiles"]
type Backtracks = Annotated[int, Range(0, 1000, slider=(0, 100)), "How often any one cell may be taken back"]

MAX_CHOICES = 2**30  # cells times states
_LEAST_WEIGHT = 1e-100  # relative to the greatest; it keeps the entropy finite


class Plan(NamedTuple):
    """A puzzle laid over a map. Each cell of the puzzle is the top left corner of a pattern of n by n tiles."""

    puzzle: Puzzle
    patterns: Tiles  # [state, y, x]
    columns: int
    rows: int


class Limit(NamedTuple):
    """Some cells of a plan, as an index `[y, x]`, and the only states that they may take."""

    cells: Any
    states: Mask
    despite_weight: bool = False


EDGES = np.s_[0, :], np.s_[:, -1], np.s_[-1, :], np.s_[:, 0]  # the cells along each side


def _packed(flags: Mask) -> Words:
    """The last axis as bits."""
    padded = np.zeros((*flags.shape[:-1], -(-flags.shape[-1] // 64) * 64), np.bool_)
    padded[..., : flags.shape[-1]] = flags
    return np.packbits(padded, axis=-1, bitorder="little").view(np.uint64)


def lay_out(patterns: Tiles, allowed: Mask, weights: NDArray, width: int, height: int, wrap: bool) -> Plan:
    """A plan in which every cell may take each state that has weight. `allowed` is indexed [state, side, other]."""
    states, n = patterns.shape[:2]
    if width * height * (rounded := -(-states // 64) * 64) > MAX_CHOICES:
        raise ParameterError(
            f"width={width} by height={height} is {width * height:,} cells, past the limit of "
            f"{MAX_CHOICES // rounded:,} for {states:,} states; use a smaller map or fewer states"
        )
    columns, rows = (width, height) if wrap else (max(width - n + 1, 1), max(height - n + 1, 1))
    cells = np.arange(rows * columns, dtype=np.uint32).reshape(rows, columns)
    around = np.pad(cells, 1, "wrap") if wrap else np.pad(cells, 1, constant_values=NO_CELL)
    neighbours = np.stack([around[:-2, 1:-1], around[1:-1, 2:], around[2:, 1:-1], around[1:-1, :-2]], axis=-1)
    shares = np.maximum(weights / weights.max(), _LEAST_WEIGHT)
    puzzle = Puzzle(
        np.tile(_packed(weights > 0), (cells.size, 1)),
        neighbours.reshape(-1, 4),
        _packed(allowed).reshape(states, -1),
        np.column_stack([shares, shares * np.log(shares)]),
    )
    return Plan(puzzle, patterns, columns, rows)


def constrain(plan: Plan, limits: Sequence[Limit]) -> Point | None:
    """Apply the limits and all that follows from them without a choice. Returns a cell that they leave no state."""
    sets = plan.puzzle.start.reshape(plan.rows, plan.columns, -1)
    for limit in limits:
        if limit.despite_weight:
            sets[limit.cells] |= _packed(limit.states)
    for limit in limits:
        sets[limit.cells] &= _packed(limit.states)
    empty = np.flatnonzero(~sets.any(axis=-1))
    clash = int(empty[0]) if len(empty) else _settle(plan.puzzle) if limits else -1
    return None if clash < 0 else (clash % plan.columns, clash // plan.columns)


def check_pin(x: int, y: int, name: str, width: int, height: int, names: Collection[str]) -> None:
    if name not in names:
        raise ParameterError(f"pins has {(x, y, name)}, but nothing is named {name!r}; {suggest(name, names)}")
    if not (0 <= x < width and 0 <= y < height):
        raise ParameterError(
            f"pins has {(x, y, name)}, which is off the {width}x{height} map; points are (x, y) from 0"
        )


@kernel
def _settle(puzzle: Puzzle) -> int:
    wave = new_wave(puzzle.start)
    for cell in range(len(puzzle.start)):
        mark_changed(wave, cell)
    return propagate(puzzle, wave)


@inner
def _choose(puzzle: Puzzle, sets: Words, cell: int, draw: int) -> None:
    """Leave one of the cell's states, picked by weight."""
    total, picked, row = 0.0, 0, np.uintp(cell)
    for word in range(sets.shape[1]):
        rest = sets[row, word]
        while rest:
            total += puzzle.weights[np.uintp(64 * word + trailing_zeros(rest)), 0]
            rest &= rest - ONE
    total *= (draw + 0.5) / 2**32
    for word in range(sets.shape[1]):
        rest, sets[row, word] = sets[row, word], NONE
        while rest and total > 0:
            picked = 64 * word + trailing_zeros(rest)
            total -= puzzle.weights[np.uintp(picked), 0]
            rest &= rest - ONE
    sets[row, np.uintp(picked >> 6)] = ONE << np.uint64(picked & 63)


@inner
def _state(sets: Words, cell: int) -> int:
    """The state of a decided cell, else -1."""
    count = state = 0
    for word in range(sets.shape[1]):
        if sets[np.uintp(cell), word]:
            count += count_ones(sets[np.uintp(cell), word])
            state = 64 * word + trailing_zeros(sets[np.uintp(cell), word])
    return state if count == 1 else -1


@helper
def _span(middle: int, reach: int, length: int, wrap: bool) -> range:
    if wrap:
        return range(middle - reach, middle + min(reach + 1, length - reach)) if 2 * reach < length else range(length)
    return range(max(middle - reach, 0), min(middle + reach + 1, length))


@helper
def _take_back(plan: Plan, wave: Wave, clash: int, opened: NDArray[np.uint16], wrap: bool, limit: int) -> int:
    """Open the cells around a contradiction. Returns how far that reached, or 0 if some cell has had its share."""
    tries = np.int64(opened[clash]) + 1
    reach = 1 + (tries & -tries)  # 2, 3, 2, 5, 2, 3, 2, 9: mostly near, now and then far
    middle_x, middle_y = clash % plan.columns, clash // plan.columns
    for y in _span(middle_y, reach + 1, plan.rows, wrap):
        for x in _span(middle_x, reach + 1, plan.columns, wrap):
            mark_changed(wave, y % plan.rows * plan.columns + x % plan.columns)
    for y in _span(middle_y, reach, plan.rows, wrap):
        for x in _span(middle_x, reach, plan.columns, wrap):
            cell = y % plan.rows * plan.columns + x % plan.columns
            if opened[cell] >= limit:
                return 0
            opened[cell] += 1
            for word in range(wave.sets.shape[1]):
                wave.sets[cell, word] = plan.puzzle.start[cell, word]
    return reach


@inner
def _paint(tiles: Tiles, plan: Plan, sets: Words) -> None:
    """Undecided cells show as void. The last row and column of patterns fill the rest of the map."""
    for y in range(tiles.shape[0]):
        row = min(y, plan.rows - 1)
        for x in range(tiles.shape[1]):
            column = min(x, plan.columns - 1)
            state = _state(sets, row * plan.columns + column)
            tiles[y, x] = VOID if state < 0 else plan.patterns[state, y - row, x - column]


@kernel
def collapse(canvas: Canvas, rng: GodotRandom, plan: Plan, wrap: bool, backtracks: int) -> None:
    """Fill the canvas so that all neighbours agree, or give up."""
    puzzle, cells = plan.puzzle, plan.columns * plan.rows
    wave, opened = new_wave(puzzle.start.copy()), np.zeros(cells, np.uint16)
    cell = rng.randi_range(0, cells - 1)  # among equals, the first choice falls here
    for i in range(cell, cell + cells):
        mark_changed(wave, i if i < cells else i - cells)
    reach = 0
    while cell >= 0:
        clash = propagate(puzzle, wave)
        if clash < 0:
            if canvas.watched():
                _paint(canvas.tiles, plan, wave.sets)
                x, y = max(cell % plan.columns - reach, 0), max(cell // plan.columns - reach, 0)
                canvas.snapshot(x, y, min(2 * reach + 1, canvas.width - x), min(2 * reach + 1, canvas.height - y))
            cell, reach = lowest_entropy(wave), 0
            if cell >= 0:
                _choose(puzzle, wave.sets, cell, rng.randi())
                mark_changed(wave, cell)
        else:
            cell, reach = clash, _take_back(plan, wave, clash, opened, wrap, backtracks)
            if not reach:
                canvas.give_up("no state fits some cell, with backtracks={}", backtracks)
                return
    _paint(canvas.tiles, plan, wave.sets)
