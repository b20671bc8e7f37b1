"""Studies of made-up numbers, whose true means and rates are known."""

import numpy as np
import pandas as pd

from procgen_lab import Study


def rows(first_seed=1, failed=False, **metrics):
    """One recipe's rows."""
    n = len(next(iter(metrics.values()), failed))
    seeds = np.arange(first_seed, first_seed + n)
    return pd.DataFrame({"seed": seeds, "passed": ~np.broadcast_to(failed, n), "fingerprint": seeds, **metrics})


def study_of(parts, **details):
    table = pd.concat(parts.values(), ignore_index=True)
    metrics = table.columns[3:].tolist()
    codes = np.repeat(range(len(parts)), [len(part) for part in parts.values()])
    table["recipe"] = pd.Categorical.from_codes(codes, list(parts))
    table["status"] = pd.Categorical.from_codes(np.zeros_like(codes), ["ok"])
    return Study(table, {}, metrics=metrics, **details)


def slack(trials, share=0.05):
    """Three standard errors of a simulated share."""
    return 3 * (share * (1 - share) / trials) ** 0.5
