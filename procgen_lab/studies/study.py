"""A finished study."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import pandas as pd
from scipy import special

from procgen_lab.level import Level
from procgen_lab.studies.rows import Questions, Source

type Table = pd.DataFrame | Callable[[], pd.DataFrame]


class Study:
    """A row for every recipe and seed. Maps are not kept: they are made again on demand.

    `table` and `rejected` may be functions that load them on first use. `recipes` lacks those that could not be
    rebuilt. `questions` has the checks and metrics themselves, if they are at hand; `checks` and `metrics` name their
    columns. `settings` has the varied parameters of each recipe, and `invalid` the reason why a setting has no recipe.
    """

    def __init__(
        self,
        table: Table,
        recipes: Mapping[str, Source],
        questions: Questions | None = None,
        *,
        checks: Sequence[str] = (),
        metrics: Sequence[str] = (),
        settings: Mapping[str, Mapping[str, Any]] | None = None,
        invalid: Mapping[str, str] | None = None,
        rejected: Table | None = None,
        notes: Sequence[str] = (),
        complete: bool = True,
    ) -> None:
        self._table, self._rejected = table, rejected
        self.recipes, self.questions = recipes, questions
        self.checks = tuple(checks or [check.name for check in (questions.checks if questions else ())])
        self.metrics = tuple(metrics or [metric.name for metric in (questions.metrics if questions else ())])
        self.settings, self.invalid = dict(settings or {}), dict(invalid or {})
        self.notes, self.complete = tuple(notes), complete

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for every level attempted."""
        return self._table() if callable(self._table) else self._table

    @cached_property
    def rejected(self) -> pd.DataFrame:
        """What `retry` threw away."""
        given = self._rejected() if callable(self._rejected) else self._rejected
        return pd.DataFrame() if given is None else given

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
