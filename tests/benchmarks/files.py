"""Loading and saving: a folder of small text levels, and one large map in every format."""

import tempfile
from pathlib import Path

import procgen_lab as lab
from procgen_lab import generators as g
from procgen_lab import passes as p
from tests.benchmarks.goal import Goal, timed

SUFFIXES = ".txt", ".csv", ".png", ".json", ".tmx", ".tmj", ".tscn"


def goals():
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(10_000):
            Path(folder, f"{seed}.txt").write_text((g.rooms() | p.crates())(seed).to_text())
        lab.study([lab.load(Path(folder, "0.txt"))])
        seconds = timed(lambda: lab.study(lab.load_all(folder)))
        yield Goal("Load and study 10,000 text levels of 48x32", seconds, "s", most=3)
        for suffix in SUFFIXES:
            lab.save((g.bsp() | p.crates())(1), path := Path(folder, f"level{suffix}"))
            lab.load(path)
            large = (g.bsp(width=1000, height=1000) | p.crates())(1)
            yield Goal(f"Save 1000x1000 as {suffix}", timed(lab.save, large, path), "s", most=1)
            yield Goal(f"Load 1000x1000 from {suffix}", timed(lab.load, path), "s", most=1)
