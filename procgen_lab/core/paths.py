"""Walking distances."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from procgen_lab.core.compiling import helper, kernel
from procgen_lab.core.parameters import Parameter, Range
from procgen_lab.core.tiles import Mask, Point

type Diagonals = Literal["never", "both_open", "one_open", "always"]

NEIGHBOURS = ((0, -1), (0, 1), (-1, 0), (1, 0))
NOWHERE = (-1, -1)


@dataclass(frozen=True)
class Movement:
    """How a body moves: `size` cells square, anchored at its top left cell.

    `diagonals` says which of the two cells beside a diagonal step must be open. Such a step costs the root of 2.
    """

    diagonals: Diagonals = "never"
    size: int = 1

    def __post_init__(self) -> None:
        Parameter("diagonals", Diagonals).accept(self.diagonals)
        object.__setattr__(self, "size", Parameter("size", int, range=Range(1, 8000)).accept(self.size))

    @property
    def sides_needed(self) -> int:
        """How many open sides a diagonal step needs; 3 rules it out."""
        return 3 - get_args(Diagonals.__value__).index(self.diagonals)

    def __repr__(self) -> str:
        return f"lab.Movement(diagonals={self.diagonals!r}, size={self.size})"


FOUR_WAY = Movement()


@helper
def is_open(mask: Mask, x: int, y: int) -> bool:
    """Outside the map nothing is."""
    return 0 <= x < mask.shape[1] and 0 <= y < mask.shape[0] and mask[y, x]


@helper
def can_block(walkable: Mask, x: int, y: int) -> bool:
    """Whether the cell's open neighbours are all joined through the ring around it, so that no walk needs the cell."""
    sides = joins = 0
    for dx, dy in NEIGHBOURS:
        if is_open(walkable, x + dx, y + dy):
            sides += 1
            joins += is_open(walkable, x + dx - dy, y + dy + dx) and is_open(walkable, x - dy, y + dx)
    return sides - joins == 1 or joins == 4


class Flood(NamedTuple):
    steps: NDArray[np.int32]  # from the start to each cell; -1 where it cannot be reached
    reached: int
    farthest: Point  # the first in reading order


@kernel(checked=False)
def flood(walkable: Mask, start: Point) -> Flood:
    """Fill four-way from the start. Nothing is reached if that is not a walkable cell.

    >>> flood(np.array([[True, True, False, True]]), (0, 0)).steps
    array([[ 0,  1, -1, -1]], dtype=int32)
    """
    height, width = walkable.shape
    pitch = width + 1  # a closed border spares the tests for the map's edge
    unseen = np.zeros((height + 2, pitch), np.uint8)
    for y in range(height):
        for x in range(width):
            unseen[y + 1, x] = walkable[y, x]
    steps = np.full(unseen.size, -1, np.int32)
    field = steps.reshape(unseen.shape)[1:-1, :-1]
    if not (0 <= start[0] < width and 0 <= start[1] < height and walkable[start[1], start[0]]):
        return Flood(field, 0, NOWHERE)

    is_new, queue = unseen.ravel(), np.empty(height * width + 1, np.uint32)
    one, row = np.uintp(1), np.uintp(pitch)
    queue[0] = (start[1] + 1) * pitch + start[0]
    is_new[queue[0]] = 0
    ring, head, tail, distance = np.uintp(0), np.uintp(0), one, 0
    while head < tail:
        ring, end = head, tail
        while head < end:
            cell = np.uintp(queue[head])
            head += one
            steps[cell] = distance
            north, west, east, south = cell - row, cell - one, cell + one, cell + row
            around = (north, is_new[north]), (west, is_new[west]), (east, is_new[east]), (south, is_new[south])
            is_new[north] = is_new[west] = is_new[east] = is_new[south] = 0
            for near, new in around:
                queue[tail] = near  # always written, and kept only if new: a branch here would be a coin toss
                tail += new
        distance += 1
    farthest = queue[ring]
    for i in range(ring, tail):
        farthest = min(farthest, queue[i])
    return Flood(field, np.int64(tail), (farthest % pitch, farthest // pitch - 1))  # type: ignore[arg-type]


@kernel
def anchors(walkable: Mask, size: int) -> Mask:
    """The cells at which a body of this size can be anchored."""
    height, width = walkable.shape
    side = np.zeros((height + 1, width + 1), np.int32)  # of the largest open square with its top left here
    for y in range(height - 1, -1, -1):
        for x in range(width - 1, -1, -1):
            if walkable[y, x]:
                side[y, x] = 1 + min(side[y + 1, x], side[y, x + 1], side[y + 1, x + 1])
    return side[:-1, :-1] >= size


@kernel
def travel(open_: Mask, sources: Mask, sides_needed: int) -> NDArray[np.float64]:
    """The length of the shortest walk from any source to each cell, or -1, with diagonal steps.

    This is Dijkstra's algorithm. With only two lengths of step, a queue for each does the work of the heap.
    """
    height, width = open_.shape
    best = np.full((height, width), np.inf)
    straight, diagonal = [(0.0, 0, 0)][:0], [(0.0, 0, 0)][:0]
    for y in range(height):
        for x in range(width):
            if sources[y, x] and open_[y, x]:
                best[y, x] = 0.0
                straight.append((0.0, x, y))
    i = j = 0
    while i < len(straight) or j < len(diagonal):
        if j == len(diagonal) or (i < len(straight) and straight[i][0] <= diagonal[j][0]):
            (length, x, y), i = straight[i], i + 1
        else:
            (length, x, y), j = diagonal[j], j + 1
        if length > best[y, x]:
            continue
        for v in range(max(y - 1, 0), min(y + 2, height)):
            for u in range(max(x - 1, 0), min(x + 2, width)):
                slants = u != x and v != y
                further = length + (math.sqrt(2) if slants else 1.0)
                if open_[v, u] and further < best[v, u] and (not slants or open_[y, u] + open_[v, x] >= sides_needed):
                    best[v, u] = further
                    (diagonal if slants else straight).append((further, u, v))
    return np.where(best < np.inf, best, -1.0)


@helper
def _spread(steps: NDArray[np.float64], size: int) -> None:
    """Give each cell the least distance among the `size` cells that end with it in its row."""
    for row in steps:
        for x in range(len(row) - 1, -1, -1):
            for other in row[max(x - size + 1, 0) : x]:
                if other >= 0 and not 0 <= row[x] <= other:
                    row[x] = other


@kernel
def cover(walkable: Mask, start: Point, sides_needed: int, size: int) -> NDArray[np.float64]:
    """How far a body that covers the start must go until it covers each cell, or -1."""
    sources = np.zeros(walkable.shape, np.bool_)
    sources[max(start[1] - size + 1, 0) : start[1] + 1, max(start[0] - size + 1, 0) : start[0] + 1] = True
    steps = travel(anchors(walkable, size), sources, sides_needed)
    if size > 1:
        _spread(steps, size)
        _spread(steps.T, size)
    return steps


def distances(walkable: Mask, start: Point, movement: Movement = FOUR_WAY) -> NDArray:
    """The length of the shortest walk from the start to each cell, or -1, for the body's anchor."""
    if movement == FOUR_WAY:
        return flood(walkable, start).steps
    sources = np.zeros_like(walkable)
    sources[start[1], start[0]] = True
    return travel(anchors(walkable, movement.size), sources, movement.sides_needed)
