"""The bins of every histogram, in tables, plots and widgets alike."""

import bisect
import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from procgen_lab.core.parameters import Parameter, Range
from procgen_lab.studies.statistics.means import defined

MAX_BINS = 500
_WIDTHS, _TICKS = (1, 1.5, 2, 2.5, 3, 4, 5, 6, 8), (1, 2, 5)  # times a power of ten


@dataclass(frozen=True)
class Bins:
    """Bins of equal width that a query can name. Each holds its lower limit, and only the last its upper one.

    >>> bins = Bins.covering([np.array([2, 3, 9, np.nan])], most=4)
    >>> bins.limits, bins.label("rooms", 1), bins.of(np.array([3, 9, np.nan]))
    ((2, 4, 6, 8, 10), 'rooms 4 to 5', array([ 0,  3, -1]))
    >>> Bins.covering([np.array([0.27, 0.93])], most=4).query("share", 0)
    '0.2 <= share < 0.4'
    """

    limits: tuple[float, ...]
    step: int = 0  # between the values, if they are whole numbers

    @classmethod
    def covering(cls, columns: Iterable[NDArray], most: int = 30) -> Bins:
        """At most so many bins. Whole numbers get as many to each bin, so a histogram of them shows no false teeth."""
        most = Parameter("bins", int, range=Range(2, MAX_BINS)).accept(most)
        values = np.concatenate([defined(column) for column in columns])
        low, high = (float(values.min()), float(values.max())) if len(values) else (0, 0)
        if max(-low, high) > 2**51 or (values != np.rint(values)).any():
            return cls(_round_numbers(low, high, most, _WIDTHS))
        step = int(np.gcd.reduce(pd.unique(values - low).astype(np.int64))) or 1
        width = step * math.ceil(((high - low) // step + 1) / most)
        return cls(tuple(range(int(low), int(high) + width + 1, width)), step)

    def __len__(self) -> int:
        return len(self.limits) - 1

    @property
    def whole(self) -> bool:
        return self.step > 0

    @property
    def edges(self) -> NDArray[np.float64]:
        """Where to draw the limits, so that a whole number stands in the middle of its bar."""
        return np.array(self.limits) - self.step / 2

    def of(self, values: NDArray) -> NDArray[np.intp]:
        """The bin of each value, or -1."""
        found = np.searchsorted(np.array(self.limits[:-1], float), values, "right") - 1
        return np.where(values <= self.limits[-1] - self.step, found, -1)

    def tally(self, values: NDArray) -> NDArray[np.intp]:
        return np.bincount(self.of(values) + 1, minlength=len(self) + 1)[1:]

    def label(self, name: str, index: int) -> str:
        low, high = self.limits[index], self.limits[index + 1] - self.step
        return f"{name} {low:,}" + f" to {high:,}" * (low < high)

    def query(self, name: str, index: int) -> str:
        below = "<=" if index == len(self) - 1 and not self.whole else "<"
        return (
            f"{self.limits[index]} <= {name if name.isidentifier() else f'`{name}`'} {below} {self.limits[index + 1]}"
        )

    def ticks(self, most: int) -> list[tuple[float, str]]:
        """Round labels, each with its place along the axis from 0 to 1."""
        first, last = self.edges[[0, -1]].tolist()
        marks = [at for at in _round_numbers(first, last, most, _TICKS) if first <= at <= last]
        marks = [at for at in marks if at.is_integer() or not self.whole] or [self.limits[0]]
        return [((at - first) / (last - first), f"{at:,.6g}") for at in marks]


def _round_numbers(low: float, high: float, most: int, factors: Sequence[float]) -> tuple[float, ...]:
    """The closest round numbers that reach from `low` to `high` in at most so many equal steps."""
    least = max(((high - low) or abs(high)) / most, abs(high) * 1e-9)
    widths = (factor * 10.0**power for power in itertools.count(math.floor(math.log10(least))) for factor in factors)

    def multiples(width: float) -> tuple[float, ...]:
        around = [float(f"{i * width:.12g}") for i in range(int(low // width) - 1, int(high // width) + 4)]
        first = bisect.bisect_right(around, low) - 1
        return tuple(around[first : bisect.bisect_left(around, high, first + 1) + 1])

    return next(found for width in widths if width >= least and len(found := multiples(width)) <= most + 1)


def cells_of(x: NDArray, y: NDArray, across: Bins, up: Bins) -> NDArray[np.intp]:
    """Each row's cell in a 2D histogram, counted along `across` first; or -1."""
    i, j = across.of(x), up.of(y)
    return np.where((i >= 0) & (j >= 0), j * len(across) + i, -1)


def tally_pairs(x: NDArray, y: NDArray, across: Bins, up: Bins) -> NDArray[np.intp]:
    """A 2D histogram, indexed `[y, x]`, of the rows where both are defined."""
    counts = np.bincount(cells_of(x, y, across, up) + 1, minlength=len(across) * len(up) + 1)
    return counts[1:].reshape(len(up), len(across))
