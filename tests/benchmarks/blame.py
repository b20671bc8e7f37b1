"""How long `level.problems` takes on failing levels, blame included. Run with `python -m tests.benchmarks.blame`."""

import statistics
import time

from procgen_lab import generators as g
from procgen_lab import passes as p

CASES = [
    (g.rooms(), 2, 500),
    (g.bsp(), 2, 200),
    (g.bsp(width=316, height=316), 20, 5),
    (g.bsp(width=1000, height=1000), 2, 3),
    (g.bsp(width=1000, height=1000), 20, 3),
]

if __name__ == "__main__":
    for layout, per_room, seeds in CASES:
        recipe, runs = layout | p.crates(placement="anywhere", per_room=per_room), []
        for level in map(recipe, range(seeds)):
            began = time.process_time()
            if problems := level.problems:
                runs.append((time.process_time() - began, len(level.entities), len(problems[0].cause)))
        seconds, props, blamed = map(statistics.median, zip(*runs, strict=True))
        print(f"{recipe}: median {1000 * seconds:.1f} ms, {props:,.0f} props, {blamed:,.0f} blamed")
