"""Expressive range: where in the plane of two metrics a recipe's levels fall."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from procgen_lab.core.parameters import suggest
from procgen_lab.studies.page import Page, Shown
from procgen_lab.studies.statistics.bins import Bins, tally_pairs
from procgen_lab.studies.statistics.rates import percent
from procgen_lab.studies.statistics.sample import Sample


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

    def label(self, column: int, row: int) -> str:
        return f"{self.across.label(self.x, column)}, {self.up.label(self.y, row)}"

    def query(self, column: int, row: int) -> str:
        """What `study.levels` takes for the levels of one bin."""
        return f"{self.across.query(self.x, column)} and {self.up.query(self.y, row)}"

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
        return math.sqrt(divergence(self._of(a), self._of(b)))

    def _of(self, name: str) -> NDArray:
        if name not in self.counts:
            raise ValueError(f"there is no recipe named {name!r} here; {suggest(str(name), self.counts)}")
        return self.counts[name]

    def distances(self) -> pd.DataFrame:
        """The `distance` between every two recipes."""
        names = pd.Index(list(self.counts), name="recipe")
        return pd.DataFrame([[self.distance(a, b) for b in names] for a in names], names, list(names))

    def noise(self, name: str) -> float:
        """The distance between random halves of one recipe's levels. A distance under this may be chance alone."""
        counts = self._of(name).ravel()
        if not counts.any():
            return math.nan
        halves = np.random.default_rng(0).binomial(counts, 0.5, (20, len(counts)))
        return math.sqrt(np.mean([divergence(half, counts - half) for half in halves]))

    def page(self) -> Page:
        page, coverage = Page(), self.coverage()
        page.say(f"Expressive range of {self.x} and {self.y}, on {len(self.across)} by {len(self.up)} bins", bold=True)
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
