"""Neighbouring seeds can give related levels, and then n levels tell less than n independent ones would."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from scipy import special

_ROWS_TESTED = 20_000
_STANDARD_ERRORS = 4.5  # independent levels are taken for related ones in about one recipe of 20,000


def looks_correlated(columns: Iterable[NDArray]) -> bool:
    """Whether any column resembles itself one row on. The test scales itself, so rare events do not fool it."""
    for column in columns:
        values = column[:_ROWS_TESTED]
        values = values[np.isfinite(values)]
        if len(values) and values.min() < values.max():
            centred = values - values.mean()
            products = centred[1:] * centred[:-1]
            if products.sum() > _STANDARD_ERRORS * math.sqrt(np.square(products).sum()):
                return True
    return False


def inflation(values: NDArray) -> float:
    """How many related values it takes to tell as much about their mean as one independent value: 1 or more.

    This is the method of batch means, raised by a ratio of t to normal quantiles because the batches are few.
    """
    size = math.isqrt(len(values))
    if size < 2 or values.min() == values.max():
        return 1
    batches = len(values) // size
    means = values[: batches * size].reshape(batches, size).mean(axis=1)
    caution = (special.stdtrit(batches - 1, 0.99) / special.ndtri(0.99)) ** 2
    return float(np.clip(size * means.var(ddof=1) / values.var(ddof=1) * caution, 1, len(values) / 2))
