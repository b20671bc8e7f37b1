"""The median time of `level.problems` on failing levels, blame included."""

import statistics
import time

from procgen_lab import generators as g
from procgen_lab import passes as p
from tests.benchmarks.goal import Goal

CASES = [
    (g.rooms(), 2, 500),
    (g.bsp(), 2, 200),
    (g.bsp(width=316, height=316), 20, 5),
    (g.bsp(width=1000, height=1000), 2, 3),
    (g.bsp(width=1000, height=1000), 20, 3),
]


def goals():
    for layout, per_room, seeds in CASES:
        recipe, runs = layout | p.crates(placement="anywhere", per_room=per_room), []
        for level in map(recipe, range(seeds)):
            began = time.process_time()
            if problems := level.problems:
                runs.append((time.process_time() - began, len(level.entities), len(problems[0].cause)))
        seconds, props, blamed = map(statistics.median, zip(*runs, strict=True))
        yield Goal(f"{layout}, {props:,.0f} props, {blamed:,.0f} blamed", 1000 * seconds, "ms")
