"""Comparing recipes: what changed, by how much, and whether chance could have done it."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from procgen_lab.checks.check import counted, listed
from procgen_lab.studies.page import Bar, Page, Shown, figure
from procgen_lab.studies.statistics.differences import Pair, holm
from procgen_lab.studies.statistics.means import defined
from procgen_lab.studies.statistics.rates import percent
from procgen_lab.studies.statistics.sample import FAILURE_RATE, Sample

MAX_COMPARED = 24  # recipes, when all pairs are asked for
_SIZES = {0.8: "large", 0.5: "medium", 0.2: "small", 0: "negligible"}  # Cohen's conventions
_PAIRS_SHOWN = 15


@dataclass(repr=False, eq=False)
class Comparison(Shown):
    """Recipe `b` against recipe `a`: each difference is b minus a.

    `table` has a row for the failure rate and for each metric: each side's n and mean, the `difference` and the
    `effect` (Cohen's d) with 95% intervals, `p`, and `p_holm` over the whole family. `different` is p_holm < 0.05.
    `fixed` and `newly_broken` list seeds, if the two share their seeds and their generator; else they are `None`.
    """

    a: str
    b: str
    paired: bool
    table: pd.DataFrame
    fixed: list[int] | None
    newly_broken: list[int] | None

    def ranked(self) -> pd.DataFrame:
        """The failure rate, then the metrics that could be compared, the largest effect first."""
        metrics = self.table.iloc[1:].dropna(subset="effect")
        return pd.concat([self.table.iloc[:1], metrics.sort_values("effect", key=lambda d: -d.abs(), kind="stable")])

    @property
    def sentence(self) -> str:
        """What changed, in words."""
        rate, *metrics = list[Any](self.ranked().itertuples())
        if math.isnan(rate.p):
            return f"There are too few levels to compare {self.b} with {self.a}."
        against = f"{percent(rate.mean_b)} against {percent(rate.mean_a)}"
        verb = f"fails {'more' if rate.difference > 0 else 'less'} often than"
        failing = f"{self.b} {verb if rate.different else 'does not clearly fail more or less often than'} {self.a}"
        changes = [
            f"{'higher' if row.effect > 0 else 'lower'} {row.Index}"
            for row in metrics
            if row.different and _size(row.effect) != "negligible"
        ]
        slight = any(row.different for row in metrics)
        rest = "no metric differs by more than a negligible amount" if slight else "no metric clearly differs"
        return f"{failing} ({against}); {f'it has {listed(changes, 5)}' if changes else rest}."

    def page(self) -> Page:
        page, ranked = Page(), self.ranked()
        page.say(self.sentence, bold=True)
        if self.fixed is not None and self.newly_broken is not None:
            page.say(f"{_some(self.fixed, 'fixed')}; {_some(self.newly_broken, 'newly broken')}.")
        alike = (ranked["difference"] == 0) & (ranked.index != FAILURE_RATE)
        reach = max([1, *defined(ranked[["effect_low", "effect_high"]].abs().to_numpy().ravel())])
        header = ["", "effect", "95% interval", "", "size", self.a, self.b, "difference", "95% interval", "n", "p"]
        page.table(header, [_line(row, reach) for row in ranked[~alike].itertuples()], words=(0, 4), loose=(2, 8))
        if alike.any():
            page.say(f"The same mean in both: {listed(ranked.index[alike].tolist(), 20)}.")
        if undefined := self.table.index.difference(ranked.index, sort=False).tolist():
            page.say(f"Left out, being undefined: {listed(undefined, 20)}.")
        design = "Paired by seed" if self.paired else "Unpaired, as the seeds differ"
        page.say(f"{design}. An effect is a difference in standard deviations; p is adjusted by Holm's method.")
        return page


def _size(effect: float) -> str:
    return next(word for least, word in _SIZES.items() if abs(effect) >= least)


def _ratio(row: Any) -> str:
    """Cohen's words would belittle a change in a rare failure."""
    if not row.mean_a or not row.mean_b:
        return "from none" if row.mean_b else "to none"
    return f"{max(row.mean_a / row.mean_b, row.mean_b / row.mean_a):,.1f}× {'more' if row.difference > 0 else 'rarer'}"


def _some(seeds: list[int], what: str) -> str:
    examples = f" ({', '.join(map(str, seeds[:3]))}{', ...' * (len(seeds) > 3)})" if seeds else ""
    return f"{counted(len(seeds), 'seed')} {what}{examples}"


def _line(row: Any, reach: float) -> list[str | Bar]:
    def level(value: float) -> str:
        return percent(value) if row.Index == FAILURE_RATE else figure(value)

    def change(value: float) -> str:
        return "+" * (value > 0) + level(value)

    return [
        row.Index,
        "–" if math.isnan(row.effect) else f"{row.effect:+z.2f}",
        "–" if math.isnan(row.effect_low) else f"{row.effect_low:+z.2f} to {row.effect_high:+z.2f}",
        Bar(row.effect, row.effect_low, row.effect_high, -reach, reach, faint=not row.different),
        "unclear" if not row.different else _ratio(row) if row.Index == FAILURE_RATE else _size(row.effect),
        *map(level, (row.mean_a, row.mean_b)),
        change(row.difference),
        f"{change(row.low)} to {change(row.high)}",
        f"{row.n_a:,}" if row.n_a == row.n_b else f"{row.n_a:,} and {row.n_b:,}",
        "–" if math.isnan(row.p_holm) else "<0.001" if row.p_holm < 0.001 else f"{row.p_holm:.3f}",
    ]


class Comparisons(Shown, Mapping[tuple[str, str], Comparison]):
    """The comparison of each pair `a, b`, corrected as one family. `table` is indexed by a, b and measure."""

    def __init__(self, samples: Iterable[Sample], metrics: Sequence[str]) -> None:
        pairs = {(a.name, b.name): Pair(a, b) for a, b in itertools.combinations(samples, 2)}
        table = pd.concat({names: pair.table(metrics) for names, pair in pairs.items()}, names=["a", "b"])
        table["p_holm"] = holm(table["p"].to_numpy())
        table["different"] = table["p_holm"] < 0.05
        self.table, self._pairs = table, pairs

    def __getitem__(self, names: tuple[str, str]) -> Comparison:
        if names not in self._pairs:
            raise KeyError(f"{names!r} is not a pair here; name the two in the study's order, as {next(iter(self))}")
        rows = self.table[self.table.droplevel("measure").index.isin([names])].droplevel(["a", "b"])
        return Comparison(*names, self._pairs[names].paired, rows, *self._pairs[names].changed_seeds())

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return iter(self._pairs)

    def __len__(self) -> int:
        return len(self._pairs)

    def page(self) -> Page:
        page, tests = Page(), self.table["p"].count()
        page.say(
            f"{counted(len(self), 'pair')}; {self.table['different'].sum():,} of {tests:,} measures differ", bold=True
        )
        for names in itertools.islice(self, _PAIRS_SHOWN):
            page.say(self[names].sentence)
        more = f"{counted(len(self) - _PAIRS_SHOWN, 'more pair')} in table. " * (len(self) > _PAIRS_SHOWN)
        page.say(f"{more}Holm's correction covers them all. Index with two names for that pair's effects.")
        return page
