"""A finished study."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd
from scipy import special

from procgen_lab.level import Level
from procgen_lab.studies.rows import Questions, Source


@dataclass(eq=False, repr=False)
class Study:
    """A row for every recipe and seed. Maps are not kept: they are made again on demand."""

    table: pd.DataFrame
    recipes: Mapping[str, Source]
    questions: Questions

    def failure_rates(self) -> pd.DataFrame:
        """For each recipe: `n`, `failed`, `rate` with its exact 95% interval, and the number of `distinct` levels."""
        groups = self.table.groupby("recipe", observed=True)
        n = groups.size()
        failed = n - groups["passed"].sum()
        low = special.betaincinv(failed, n - failed + 1, 0.025).fillna(0).where(failed > 0, 0)
        high = special.betaincinv(failed + 1, n - failed, 0.975).where(failed < n, 1)
        distinct = self.table[self.table["status"] == "ok"].groupby("recipe", observed=False)["fingerprint"].nunique()
        return pd.DataFrame(
            {"n": n, "failed": failed, "rate": failed / n, "low": low, "high": high, "distinct": distinct}
        )

    def levels(self, query: str) -> list[Level]:
        rows = self.table[self.table["status"] == "ok"].query(query)
        return [self.recipes[name](seed) for name, seed in zip(rows["recipe"], rows["seed"], strict=True)]
