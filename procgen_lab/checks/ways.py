"""A level as a small graph, in which "what can be reached if these barriers open?" costs nothing for each cell.

Barriers are doors, or props that might be to blame. The nodes are, in this order: the barriers; the targets; the
start; and the places where the body can be. A place is a whole region, or one position that overlaps barriers. It links
to its neighbours, to the barriers that it overlaps, and to the targets that it covers.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from procgen_lab.core.compiling import helper, kernel
from procgen_lab.core.paths import anchors
from procgen_lab.core.regions import label
from procgen_lab.core.tiles import Mask, Point

type Rows = NDArray[np.int64]


class Ways(NamedTuple):
    first: NDArray[np.int64]  # each node's first link, or -1
    to: NDArray[np.int64]  # each link's far end
    then: NDArray[np.int64]  # the next link of the same node, or -1
    start: int


@helper
def _link(lists: tuple[list[int], list[int], list[int]], node: int, other: int) -> None:
    first, to, then = lists
    if first[node] < 0 or to[first[node]] != other:
        to.append(other)
        then.append(first[node])
        first[node] = len(to) - 1


@helper
def _covering(x: int, y: int, size: int) -> tuple[range, range]:
    """The columns and the rows at which a body that covers this cell can be anchored."""
    return range(max(x - size + 1, 0), x + 1), range(max(y - size + 1, 0), y + 1)


@kernel
def find_ways(passable: Mask, barriers: Rows, targets: Rows, start: Point, sides_needed: int, size: int) -> Ways:
    """`passable` has the barriers, rows of x and y, open. A target is one or more rows of x, y and its number.

    A diagonal step that needs an open side reaches nothing that two straight ones would not.
    """
    closed, root = passable.copy(), len(barriers)
    for i in range(len(barriers)):
        closed[barriers[i, 1], barriers[i, 0]] = False
    for i in range(len(targets)):
        root = max(root, len(barriers) + targets[i, 2] + 1)
    room = anchors(passable, size) if size > 1 else passable
    places, regions = label(anchors(closed, size) if size > 1 else closed)
    first = [-1 for _ in range(root + 1 + len(regions))]
    lists = first, first[:0], first[:0]
    for i in range(len(barriers) + len(targets) + 1):
        if i < len(barriers):
            x, y, node = barriers[i, 0], barriers[i, 1], i
        elif i < len(barriers) + len(targets):
            row = i - len(barriers)
            x, y, node = targets[row, 0], targets[row, 1], len(barriers) + targets[row, 2]
        else:
            x, y, node = start[0], start[1], root
        columns, rows = _covering(x, y, size)
        for v in rows:
            for u in columns:
                if room[v, u]:
                    if places[v, u] < 0:
                        places[v, u] = len(first) - root - 1
                        first.append(-1)
                    place = root + 1 + places[v, u]
                    _link(lists, root if node == root else place, place if node == root else node)
    height, width = places.shape
    for way in range(2 if sides_needed else 4):
        dx, dy = (1, 0, 1, -1)[way], min(way, 1)
        for y in range(height - dy):
            for x in range(max(-dx, 0), width - max(dx, 0)):
                a, b = places[y, x], places[y + dy, x + dx]
                if (a != b) & (min(a, b) >= 0):
                    _link(lists, root + 1 + a, root + 1 + b)
                    _link(lists, root + 1 + b, root + 1 + a)
    return Ways(np.array(first), np.array(lists[1]), np.array(lists[2]), root)


@helper
def _meet(ways: Ways, node: int, opened: Mask, met: Mask) -> bool:
    """Mark the closed barriers that bar this place, and say whether there are any."""
    barred, link = False, ways.first[node]
    while link >= 0:
        if ways.to[link] < len(opened) and not opened[ways.to[link]]:
            barred = met[ways.to[link]] = True
        link = ways.then[link]
    return barred


@kernel
def explore(ways: Ways, opened: Mask) -> Mask:
    """The nodes that can be reached. A closed barrier counts if the body can walk up to it."""
    seen, stack = np.zeros(len(ways.first), np.bool_), [ways.start]
    while stack:
        node = stack.pop()
        link = -1 if _meet(ways, node, opened, seen) else ways.first[node]
        while link >= 0:
            if not seen[ways.to[link]]:
                seen[ways.to[link]] = True
                stack.append(ways.to[link])
            link = ways.then[link]
    return seen


@kernel
def in_the_way(ways: Ways, barriers: int) -> Mask:
    """The barriers that lie on a way to each target that crosses as few as can be."""
    closed, met = np.zeros(barriers, np.bool_), np.zeros(barriers, np.bool_)
    parents, barred = np.full(len(ways.first), -1), [ways.start]
    while barred:  # each round crosses one more barrier
        stack, barred = barred, barred[:0]
        while stack:
            node = stack.pop()
            link = ways.first[node]
            while link >= 0:
                other, link = ways.to[link], ways.then[link]
                if parents[other] < 0:
                    parents[other] = node
                    (barred if _meet(ways, other, closed, met) else stack).append(other)
    crossed = np.zeros(barriers, np.bool_)
    for node in range(barriers, ways.start):
        while node >= 0:
            _meet(ways, node, closed, crossed)
            parents[node], node = -1, parents[node]  # so that no stretch is walked twice
    return crossed
