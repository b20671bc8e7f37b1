"""The gate: whether a generator may ship, and every seed that says it may not."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from procgen_lab.checks import PLAYABLE
from procgen_lab.core.seeds import Seed
from procgen_lab.level import CheckLike, Problem
from procgen_lab.studies import launch
from procgen_lab.studies.running.plan import Subjects
from procgen_lab.studies.running.rows import Collection
from procgen_lab.studies.statistics.rates import percent, seeds_needed
from procgen_lab.studies.statistics.sample import CannotRemake, Sample
from procgen_lab.studies.study import Study

_LISTED = 10  # failures in an assertion's message


class Failure(NamedTuple):
    recipe: str
    seed: int | None
    label: str  # "seed 2", or the name of a level's file
    status: str
    problems: list[Problem]
    message: str  # why no level was made; it may be a traceback

    def __str__(self) -> str:
        last_line = self.message.rstrip().rpartition("\n")[2]
        return f"{self.label}: {'; '.join(map(str, self.problems)) or f'{self.status}: {last_line}'}"


@dataclass
class Gate:
    """It passes if no level failed or, given `max_rate`, if each recipe's one-sided bound is within that."""

    study: Study
    max_rate: float | None = None
    confidence: float = 0.95

    @classmethod
    def run(cls, what: Subjects, max_rate: float | None, confidence: float = 0.95, **options: Any) -> Gate:
        seeds_needed(0.5 if max_rate is None else max_rate, confidence)  # to refuse bad ones before the work
        return cls(launch.study(what, **options), max_rate, confidence)

    @property
    def passed(self) -> bool:
        study = self.study
        if not study.complete or study.invalid or not len(study.table):
            return False
        if self.max_rate is None:
            return bool(study.table["passed"].all())
        return bool((study.failure_bounds(self.confidence) <= self.max_rate).all())

    def failures(self) -> Iterator[Failure]:
        """Each is made again, to say why, only when it is reached."""
        for sample in self.study.samples.values():
            for position in np.flatnonzero(sample.failed).tolist():
                yield self._failure(sample, position)

    def _failure(self, sample: Sample, position: int) -> Failure:
        seed: int | None = int(sample.seeds[position])
        label, status, problems = f"seed {seed}", sample.rows["status"].iat[position], []
        if isinstance(sample.source, Collection):
            level = sample.source(int(sample.seeds[position]))
            seed, label = level.seed, level.name or f"level {position + 1}"
            label += f" (seed {seed})" * (seed is not None)
        if status == "ok":
            problems = self._problems(sample, position)
        message = "" if status == "ok" else sample.rows["message"].iat[position]
        return Failure(sample.name, seed, self._which(sample.name) + label, status, problems, message)

    def _problems(self, sample: Sample, position: int) -> list[Problem]:
        questions = self.study.questions
        assert questions
        failed = [check for check in questions.checks if sample.rows[check.name].iat[position] is np.False_]
        try:
            found = sample.level(position).validate(failed, questions.movement)
        except CannotRemake:
            found = []
        return found or [Problem(check.name, f"failed {check.name}, and does not repeat itself") for check in failed]

    def _which(self, recipe: str) -> str:
        return f"{recipe}: " * (len(self.study.samples) > 1)

    def summary(self) -> Iterator[str]:
        yield from self.study.notes
        yield from (f"{name} was not run: {why}" for name, why in self.study.invalid.items())
        bounds = self.study.failure_bounds(self.confidence)
        for name, sample in self.study.samples.items():
            n, failed, *rates = sample.rate(sample.failed)
            noun = "levels" if isinstance(sample.source, Collection) else "seeds"
            line = "{} of {} {} failed: {} (95% interval {} to {})".format(failed, n, noun, *map(percent, rates))
            yield self._which(name) + line
            if self.max_rate is not None:
                within, needed = bounds[name] <= self.max_rate, seeds_needed(self.max_rate, self.confidence)
                yield (
                    f"{self._which(name)}the one-sided {100 * self.confidence:g}% bound, {percent(bounds[name])}, is "
                    f"{'within' if within else 'above'} the limit of {100 * self.max_rate:g}%"
                    + f"; showing that takes at least {needed} {noun}"
                    * (n < needed)
                )


def assert_playable(
    recipe: Subjects,
    seeds: int | Iterable[Seed] = 1000,
    max_rate: float | None = None,
    *,
    checks: Iterable[CheckLike] = PLAYABLE,
    confidence: float = 0.95,
    **options: Any,
) -> Study:
    """Raise an `AssertionError`, with the first failing seeds and their reasons, unless every level passes.

    With `max_rate`, some may fail, if the failure rate is shown to be at most that with this one-sided `confidence`.
    `recipe` is anything that `lab.study` takes, and so are the other options. The study is returned.
    """
    __tracebackhide__ = True  # pytest then points at the user's line
    gate = Gate.run(recipe, max_rate, confidence, seeds=seeds, checks=checks, **options)
    if not gate.passed:
        lines = [*gate.summary(), *map(str, itertools.islice(gate.failures(), _LISTED))]
        more = np.count_nonzero(~gate.study.table["passed"]) - _LISTED
        raise AssertionError("\n".join([*lines, f"and {more} more"] if more > 0 else lines))
    return gate.study
