"""Loading and saving: a folder of small text levels, and one large map in every format."""

import tempfile
import time
from pathlib import Path

import procgen_lab as lab
from procgen_lab import generators as g
from procgen_lab import passes as p

SUFFIXES = ".txt", ".csv", ".png", ".json", ".tmx", ".tmj", ".tscn"


def _timed(clock, function, *args, **options):
    start = clock()
    function(*args, **options)
    return clock() - start


def text_levels(count=10_000, clock=time.perf_counter):
    """Rows of label, seconds and the most that they should be."""
    recipe = g.rooms() | p.crates()
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(count):
            Path(folder, f"{seed}.txt").write_text(recipe(seed).to_text())
        lab.study([lab.load(Path(folder, "0.txt"))])
        seconds = _timed(clock, lambda: lab.study(lab.load_all(folder)))
    return [(f"Load and study {count:,} text levels of 48x32", seconds, 3.0 * count / 10_000)]


def large_map(side=1000, clock=time.perf_counter):
    """Rows as above, for a dungeon with thousands of rooms and crates."""
    recipe, rows = g.bsp(width=side, height=side) | p.crates(), []
    with tempfile.TemporaryDirectory() as folder:
        for suffix in SUFFIXES:
            lab.save((g.bsp() | p.crates())(1), path := Path(folder, f"level{suffix}"))
            lab.load(path)
            rows.append((f"Save {side}x{side} as {suffix}", _timed(clock, lab.save, recipe(1), path), 1.0))
            rows.append((f"Load {side}x{side} from {suffix}", _timed(clock, lab.load, path), 1.0))
    return rows


if __name__ == "__main__":
    for label, seconds, goal in text_levels() + large_map():
        print(f"{label:45} {seconds:5.2f} s (goal {goal:g} s)")
