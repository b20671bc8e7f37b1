"""Expressive range: where in the plane of two metrics a recipe's levels fall."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from procgen_lab.core.parameters import Parameter, Range
from procgen_lab.studies.page import Page, Shown
from procgen_lab.studies.statistics.means import defined
from procgen_lab.studies.statistics.rates import percent
from procgen_lab.studies.statistics.sample import Sample

MAX_BINS = 500


class Bins(NamedTuple):
    """Bins of equal width."""

    start: float
    width: float
    size: int
    whole: bool = False  # the values are whole numbers

    @classmethod
    def covering(cls, columns: Iterable[NDArray], most: int = 30) -> Bins:
        """At most so many bins. Whole numbers get as many to each bin, so a histogram of them shows no false teeth.

        >>> Bins.covering([np.array([2.0, 3, 9])], most=4).edges
        array([1.5, 3.5, 5.5, 7.5, 9.5])
        """
        most = Parameter("bins", int, range=Range(1, MAX_BINS)).accept(most)
        values = np.concatenate([defined(column) for column in columns])
        low, high = (float(values.min()), float(values.max())) if len(values) else (0, 0)
        if low == high:
            return cls(low - 0.5, 1, 1, low % 1 == 0)
        if high - low > 2**53 or (values != np.rint(values)).any():
            return cls(low, (high - low) / most, most)
        step = int(np.gcd.reduce(pd.unique(values - low).astype(np.int64)))
        width = step * math.ceil((high - low + step) / step / most)
        return cls(low - step / 2, width, math.ceil((high - low + step) / width), True)

    @property
    def edges(self) -> NDArray[np.float64]:
        return self.start + self.width * np.arange(self.size + 1)

    def of(self, values: NDArray) -> NDArray[np.intp]:
        """The bin of each value, which must be defined."""
        return np.clip((values - self.start) / self.width, 0, self.size - 1).astype(np.intp)

    def tally(self, values: NDArray) -> NDArray[np.intp]:
        return np.bincount(self.of(defined(values)), minlength=self.size)


def tally_pairs(x: NDArray, y: NDArray, across: Bins, up: Bins) -> NDArray[np.intp]:
    """A 2D histogram, indexed `[y, x]`, of the rows where both are defined."""
    both = np.isfinite(x) & np.isfinite(y)
    cells = up.of(y[both]) * across.size + across.of(x[both])
    return np.bincount(cells, minlength=across.size * up.size).reshape(up.size, across.size)


def divergence(p: NDArray, q: NDArray) -> float:
    """Jensen and Shannon's, in bits, between two histograms: 0 if they are alike, 1 if they share nothing."""
    if not p.any() or not q.any():
        return math.nan
    p, q = p / p.sum(), q / q.sum()
    total = special.rel_entr(p, (p + q) / 2).sum() + special.rel_entr(q, (p + q) / 2).sum()
    return float(np.clip(total / math.log(4), 0, 1))


class ExpressiveRange(Shown):
    """`counts` has each recipe's histogram, indexed `[y, x]`, on the bins `across` and `up`."""

    def __init__(self, samples: Sequence[Sample], x: str, y: str, bins: int) -> None:
        self.x, self.y = x, y
        self.across, self.up = (Bins.covering((s.values(metric) for s in samples), bins) for metric in (x, y))
        self.counts = {s.name: tally_pairs(s.values(x), s.values(y), self.across, self.up) for s in samples}

    def coverage(self) -> pd.Series:
        """The share of the bins that each recipe reaches.

        More levels reach more bins, so a larger sample gets what it would be expected to reach at the smallest's size.
        """
        fewest = min((counts.sum() for counts in self.counts.values() if counts.any()), default=0)

        def reached(counts: NDArray) -> float:
            others = counts.sum() - counts[counts > 0]
            ways = [
                special.gammaln(n + 1) - special.gammaln(np.maximum(n - fewest, 0) + 1) for n in (others, counts.sum())
            ]
            missed = np.where(others < fewest, 0, np.exp(np.minimum(ways[0] - ways[1], 0)))
            return (1 - missed).sum() / counts.size if counts.any() else math.nan

        shares = {name: reached(counts) for name, counts in self.counts.items()}
        return pd.Series(shares, name="coverage").rename_axis("recipe")

    def distance(self, a: str, b: str) -> float:
        """The Jensen-Shannon distance between two recipes' histograms, from 0 to 1."""
        return math.sqrt(divergence(self.counts[a], self.counts[b]))

    def distances(self) -> pd.DataFrame:
        """The `distance` between every two recipes."""
        names = pd.Index(list(self.counts), name="recipe")
        return pd.DataFrame([[self.distance(a, b) for b in names] for a in names], names, list(names))

    def noise(self, name: str) -> float:
        """The distance between random halves of one recipe's levels. A distance under this may be chance alone."""
        counts = self.counts[name].ravel()
        if not counts.any():
            return math.nan
        halves = np.random.default_rng(0).binomial(counts, 0.5, (20, len(counts)))
        return math.sqrt(np.mean([divergence(half, counts - half) for half in halves]))

    def page(self) -> Page:
        page, coverage = Page(), self.coverage()
        page.say(f"Expressive range of {self.x} and {self.y}, on {self.across.size} by {self.up.size} bins", bold=True)
        others = list(self.counts)[:6]

        def cell(a: str, b: str) -> str:
            return f"({self.noise(a):.2f})" if a == b else f"{self.distance(a, b):.2f}"

        lines = [
            [
                name,
                f"{counts.sum():,}",
                percent(coverage[name]),
                *(cell(name, other).replace("nan", "–") for other in others),
            ]
            for name, counts in self.counts.items()
        ]
        page.table(["recipe", "n", "coverage", *(f"from {name}" for name in others)], lines)
        page.say("Distances run from 0 to 1. In brackets: that between a recipe's own halves, which is chance alone.")
        return page
