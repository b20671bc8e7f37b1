"""A measurement beside its goal, and ways to take one."""

import time
from typing import NamedTuple


class Goal(NamedTuple):
    label: str
    value: float
    unit: str = ""
    least: float | None = None
    most: float | None = None

    def __str__(self):
        line = f"{self.label:76} {self.value:8.3g} {self.unit:4}"
        if self.least is not None:
            return f"{line} goal {self.least:g} or more{'  MISSED' * bool(self.value < self.least)}"
        return (
            line
            if self.most is None
            else f"{line} goal {self.most:g} or less{'  MISSED' * bool(self.value > self.most)}"
        )


def timed(function, *args, **options):
    began = time.perf_counter()
    function(*args, **options)
    return time.perf_counter() - began


def race(label, ours, peer, least, rounds=5):
    """Two functions that each give seconds a level, taking turns. The best round of each counts."""
    mine, theirs = map(min, zip(*[(ours(), peer()) for _ in range(rounds)], strict=True))
    return Goal(f"{label}: {mine * 1e6:,.1f} us against {theirs * 1e6:,.0f}", theirs / mine, "x", least)
