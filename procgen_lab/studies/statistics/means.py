"""Intervals for a mean, or a difference of means, that hold for skewed and rare-event metrics too.

Student's interval trusts the sample to show its own tails: if 100 levels all have one region, it is sure that every
level has. So each end here allows for one more level, further out than any seen. That is Gaffke's bound: a quantile
of the mean under random (Dirichlet) weights, which for values of 0 and 1 is Clopper and Pearson's. Its distribution
is worked out from three cumulants, and the interval is never narrower than Student's.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

from procgen_lab.studies.statistics.dependence import inflation

type Limits = tuple[float, float]

UNLIMITED = (-math.inf, math.inf)
_TAIL = 0.025
_LEAST_SKEW = 1e-4  # nearer 0 than this, the gamma functions lose precision


@dataclass(frozen=True)
class _Bound:
    """The distribution that one end of an interval is a quantile of: a shifted gamma with these cumulants."""

    mean: float
    variance: float
    third: float

    def __sub__(self, other: _Bound) -> _Bound:
        return _Bound(self.mean - other.mean, self.variance + other.variance, self.third - other.third)

    def __neg__(self) -> _Bound:
        return _Bound(-self.mean, self.variance, -self.third)

    def _gamma(self) -> tuple[float, float]:
        """Its shape, and its scale, which is negative if the long tail is on the left."""
        skew = math.copysign(max(abs(self.third) / self.variance**1.5, _LEAST_SKEW), self.third)
        return 4 / skew**2, math.sqrt(self.variance) * skew / 2

    def top(self) -> float:
        if not self.variance:
            return self.mean
        shape, scale = self._gamma()
        return self.mean + scale * (float(special.gammaincinv(shape, 1 - _TAIL if scale > 0 else _TAIL)) - shape)

    def chance_of_reaching_zero(self) -> float:
        if not self.variance:
            return float(self.mean >= 0)
        shape, scale = self._gamma()
        return float((special.gammaincc if scale > 0 else special.gammainc)(shape, max(0, shape - self.mean / scale)))


@dataclass(frozen=True)
class Mean:
    """An estimate. Subtract one from another, if they are independent, for an estimate of the difference."""

    value: float
    error: float  # the standard error
    freedom: float
    below: _Bound
    above: _Bound
    limits: Limits

    @classmethod
    def of(cls, values: NDArray, *, correlated: bool = False, limits: Limits = UNLIMITED, reach: float = 0) -> Mean:
        """From two or more finite values.

        The unseen level lies 1.5 + 15/n times as far from the mean as the farthest on its side, and at least the
        values' range and `reach` away; or two units away if all these are 0. It never lies past the `limits`.
        """
        least, most = float(values.min()), float(values.max())
        mean = least if least == most else float(values.mean())
        centred = values - mean
        squares = centred * centred
        second, third = float(squares.mean()), float(np.einsum("i,i", squares, centred)) / len(values)
        n = len(values) / (inflation(values) if correlated else 1)
        reach, stretch = max(reach, most - least) or 2, 1.5 + 15 / n

        def allowing_for(unseen: float) -> _Bound:
            shift = (unseen - mean) / (n + 1)
            variance = n * (second + shift**2 + n * shift**2) / (n + 1)
            lean = n * (third - 3 * second * shift - shift**3 + n**2 * shift**3) / (n + 1)
            return _Bound(mean + shift, variance / (n + 2), 2 * lean / ((n + 2) * (n + 3)))

        below = allowing_for(max(limits[0], mean - max(reach, stretch * (mean - least))))
        above = allowing_for(min(limits[1], mean + max(reach, stretch * (most - mean))))
        return cls(mean, math.sqrt(second / (n - 1)), n - 1, below, above, limits)

    def __sub__(self, other: Mean) -> Mean:
        error = math.hypot(self.error, other.error)
        welch = 1 / sum((each.error / error) ** 4 / each.freedom for each in (self, other)) if error else 1
        limits = self.limits[0] - other.limits[1], self.limits[1] - other.limits[0]
        return Mean(self.value - other.value, error, welch, self.below - other.above, self.above - other.below, limits)

    @property
    def interval(self) -> tuple[float, float]:
        """Its 95% interval."""
        student = self.error * float(special.stdtrit(self.freedom, 1 - _TAIL))
        low, high = min(self.value - student, -(-self.below).top()), max(self.value + student, self.above.top())
        return max(low, self.limits[0]), min(high, self.limits[1])

    @property
    def p(self) -> float:
        """The two-sided p-value against a true value of 0. It is under 0.05 just when the interval leaves 0 out."""
        student = float(special.stdtr(self.freedom, -abs(self.value) / self.error)) if self.error else 0
        nearer_end = self.above if self.value < 0 else -self.below
        return min(1, 2 * max(student, nearer_end.chance_of_reaching_zero()))


def defined(values: NDArray) -> NDArray:
    """Undefined values are left out of every estimate: they never count as 0."""
    finite = np.isfinite(values)
    return values if finite.all() else values[finite]


def limits_of(metric: str, values: NDArray) -> Limits:
    """A metric that is never negative here is taken to have no negative values, and a share to have none over 1."""
    is_share = "share" in metric.split("_") and values.max() <= 1
    return 0 if values.min() >= 0 else -math.inf, 1 if is_share else math.inf
