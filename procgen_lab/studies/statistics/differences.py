"""The differences between two samples: their sizes, their intervals and their p-values."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from procgen_lab.studies.statistics.dependence import inflation
from procgen_lab.studies.statistics.means import Mean, defined
from procgen_lab.studies.statistics.sample import FAILURE_RATE, Sample


class Row(NamedTuple):
    n_a: int
    n_b: int
    mean_a: float = math.nan
    mean_b: float = math.nan
    difference: float = math.nan
    low: float = math.nan
    high: float = math.nan
    effect: float = math.nan
    effect_low: float = math.nan
    effect_high: float = math.nan
    p: float = math.nan


def holm(p: NDArray) -> NDArray:
    """P-values adjusted so that the chance of any false finding among them is at most the level used. NaN is no test.

    >>> holm(np.array([0.04, np.nan, 0.01, 0.03]))
    array([0.06,  nan, 0.03, 0.06])
    """
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.minimum(1, np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)))
    return adjusted


class Pair:
    """Two samples, which are paired if they have the same seeds."""

    def __init__(self, a: Sample, b: Sample) -> None:
        self.a, self.b, self.failed = a, b, (a.failed, b.failed)
        self.paired = a.traits.seeded and b.traits.seeded and np.array_equal(a.seeds, b.seeds)

    def difference(self, x: NDArray, y: NDArray, reach: float, rates: bool = False) -> Mean:
        """Of the means. Seeds that the two treat alike say nothing of how far apart others are: `reach` does."""
        limits = (0, 1) if rates else (-math.inf, math.inf)
        if self.paired:
            related = self.a.correlated or self.b.correlated
            return Mean.of(y - x, correlated=related, limits=(-limits[1], limits[1]), reach=reach)
        first = Mean.of(x, correlated=self.a.correlated, limits=limits, reach=reach)
        return Mean.of(y, correlated=self.b.correlated, limits=limits, reach=reach) - first

    def row(self, x: NDArray, y: NDArray, rates: bool = False) -> Row:
        if not self.paired:
            x, y = defined(x), defined(y)
        elif not (both := np.isfinite(x) & np.isfinite(y)).all():
            x, y = x[both], y[both]
        mean_x, mean_y = means = [float(each.mean()) if len(each) else math.nan for each in (x, y)]
        if min(len(x), len(y)) < 2:
            return Row(len(x), len(y), mean_x, mean_y)
        squares = [np.square(each - mean) * (each.min() < each.max()) for each, mean in zip((x, y), means, strict=True)]
        spread = math.sqrt(sum(each.sum() / (len(each) - 1) for each in squares) / 2)
        # The size of the deviations that make up the variance: near `spread`, but of a rare event its whole size.
        fourth, second = sum(np.einsum("i,i", each, each) for each in squares), sum(each.sum() for each in squares)
        reach = 1.5 * math.sqrt(fourth / second) if spread else 0
        change = self.difference(x, y, 2 if rates else reach, rates)
        if spread:
            # To first order the effect is a difference of the means of these, which allow for the error in `spread`.
            effect, pull = change.value / spread, change.value / spread**2 / 4
            linear = self.difference(x + pull * squares[0], y - pull * squares[1], reach)
            low, high = (effect + (end - linear.value) / spread for end in linear.interval)
            least, most = change.interval  # if the difference surely has a sign, so has the effect
            low, high = max(low, 0) if least > 0 else low, min(high, 0) if most < 0 else high
        else:
            effect, low, high = change.value and math.copysign(math.inf, change.value), math.nan, math.nan
        p = self.exact_p() if rates else change.p
        return Row(len(x), len(y), mean_x, mean_y, change.value, *change.interval, effect, low, high, p)

    def exact_p(self) -> float:
        """McNemar's test on the same seeds, Fisher's on others."""
        x, y = self.failed
        if self.paired:
            weight = inflation(y.astype(float) - x) if self.a.correlated or self.b.correlated else 1
            fewer, more = sorted(np.count_nonzero(changed) / weight for changed in (x & ~y, y & ~x))
            return min(1, 2 * float(special.betainc(more, fewer + 1, 0.5))) if more else 1
        from scipy import stats  # which takes longer to import than all else here

        counts = [[round(failed), round(n - failed)] for failed, n in (self.a.worth(x), self.b.worth(y))]
        return float(stats.fisher_exact(counts).pvalue)

    def table(self, metrics: Sequence[str]) -> pd.DataFrame:
        rows = [self.row(self.failed[0].astype(float), self.failed[1].astype(float), rates=True)]
        rows += [self.row(self.a.values(metric), self.b.values(metric)) for metric in metrics]
        return pd.DataFrame(rows, pd.Index([FAILURE_RATE, *metrics], name="measure"))

    def changed_seeds(self) -> tuple[list[int], list[int]] | tuple[None, None]:
        """Those fixed, and those newly broken."""
        if not self.paired or not self.a.traits.generator or self.a.traits.generator != self.b.traits.generator:
            return None, None
        x, y = self.failed
        return self.a.seeds[x & ~y].tolist(), self.a.seeds[y & ~x].tolist()
