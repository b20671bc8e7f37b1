"""`lab.study`: from what the user asks for to a finished study."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from procgen_lab.checks import PLAYABLE
from procgen_lab.checks.check import DOES_NOT_APPLY, FAILS, PASSES
from procgen_lab.core.canvas import OK, STATUSES
from procgen_lab.core.paths import FOUR_WAY, Movement
from procgen_lab.core.seeds import Seed, as_seeds
from procgen_lab.level import CheckLike, Level, MetricLike, as_checks, as_metric
from procgen_lab.metrics import STANDARD
from procgen_lab.recipe import Recipe
from procgen_lab.studies.rows import Collection, Questions, Rows, Source
from procgen_lab.studies.study import Study
from procgen_lab.studies.workers import work

type Subject = Recipe | Iterable[Level]


def study(
    what: Subject | Mapping[str, Subject],
    seeds: int | Iterable[Seed] = 1000,
    checks: Iterable[CheckLike] = PLAYABLE,
    metrics: Iterable[MetricLike] = (),
    workers: int | None = None,
    *,
    movement: Movement = FOUR_WAY,
) -> Study:
    """Make, check and measure a level for every recipe and seed."""
    named = what if isinstance(what, Mapping) else {repr(what) if isinstance(what, Recipe) else "levels": what}
    sources: dict[str, Source] = {
        name: subject if isinstance(subject, Recipe) else Collection(list(subject)) for name, subject in named.items()
    }
    questions = Questions(as_checks(checks), (*STANDARD, *map(as_metric, metrics)), movement)
    wanted = as_seeds(seeds)
    parts = [
        (index, rows)
        for index, source in enumerate(sources.values())
        for rows in work(source, source.seeds if isinstance(source, Collection) else wanted, questions, workers)
    ]
    return Study(_table(list(sources), parts, questions), sources, questions)


def _table(names: list[str], parts: list[tuple[int, Rows]], questions: Questions) -> pd.DataFrame:
    def joined(column: str) -> np.ndarray:
        return np.concatenate([getattr(rows, column) for _, rows in parts], axis=-1)

    status, verdicts = joined("status"), joined("verdicts")
    recipes = np.repeat([index for index, _ in parts], [len(rows.seeds) for _, rows in parts])
    columns = {
        "recipe": pd.Categorical.from_codes(recipes, pd.Index(names)),
        "seed": joined("seeds"),
        "status": pd.Categorical.from_codes(status, pd.Index(STATUSES)),
        "passed": (status == OK) & (verdicts != FAILS).all(axis=0),
    }
    for check, row in zip(questions.checks, verdicts, strict=True):
        columns[check.name] = pd.arrays.BooleanArray(row == PASSES, row == DOES_NOT_APPLY)
    columns |= {metric.name: row for metric, row in zip(questions.metrics, joined("metrics"), strict=True)}
    columns["fingerprint"] = joined("fingerprints")
    messages = [rows.messages.get(i) for _, rows in parts if rows.messages for i in sorted(rows.messages)]
    texts = pd.Categorical(messages, pd.Index(list(dict.fromkeys(messages)), dtype="str"))
    codes = np.full(len(status), -1, texts.codes.dtype)
    codes[status != OK] = texts.codes
    columns["message"] = pd.Categorical.from_codes(codes, texts.categories)
    return pd.DataFrame(columns, copy=False)
