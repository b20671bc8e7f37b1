"""From seeds to rows: the work that one worker does."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from procgen_lab.checks.check import DOES_NOT_APPLY, Check, Verdicts, judge
from procgen_lab.core.block import Block
from procgen_lab.core.canvas import OK
from procgen_lab.core.paths import Movement
from procgen_lab.core.seeds import Seed, Seeds, seed_array
from procgen_lab.level import Level
from procgen_lab.metrics import Metric
from procgen_lab.metrics.fingerprint import fingerprint
from procgen_lab.recipe import Batch


class Source(Protocol):
    """A recipe, or a `Collection`."""

    def run(self, seeds: Seeds) -> Batch: ...
    def __call__(self, seed: Seed) -> Level: ...


class Collection:
    """Existing levels, in the place of a recipe. They go by their own seeds if these differ, else by 1, 2, 3..."""

    def __init__(self, levels: Sequence[Level]) -> None:
        own = [level.seed for level in levels]
        distinct = None not in own and len(set(own)) == len(own)
        self.seeds = np.array(own if distinct else range(1, len(levels) + 1), np.int64)
        self._levels = dict(zip(self.seeds.tolist(), levels, strict=True))

    def __call__(self, seed: Seed) -> Level:
        return self._levels[seed]

    def run(self, seeds: Seeds) -> Batch:
        groups: dict[object, dict[int, Block]] = {}
        for row, seed in enumerate(seeds.tolist()):
            block = self._levels[seed].block
            groups.setdefault(block.form, {})[row] = block
        blocks = [Block.join(list(group.values())) for group in groups.values()]
        for block, group in zip(blocks, groups.values(), strict=True):
            block.states["row"] = list(group)
        return Batch(blocks)

    def __repr__(self) -> str:
        return f"<{len(self.seeds):,} levels>"


@dataclass(frozen=True)
class Questions:
    """What a study asks of each level."""

    checks: Sequence[Check]
    metrics: Sequence[Metric]
    movement: Movement


@dataclass
class Rows:
    """Results for some seeds, a column each. A level that was not made has no verdicts and no metrics."""

    seeds: Seeds
    status: NDArray[np.int8]
    verdicts: Verdicts  # [check, seed]
    metrics: NDArray[np.float64]  # [metric, seed]
    fingerprints: NDArray[np.int64]
    messages: dict[int, str] = field(default_factory=dict)  # by column
    level_bytes: int = 1

    @classmethod
    def blank(cls, seeds: Seeds, questions: Questions) -> Rows:
        count = len(seeds)
        verdicts = np.full((len(questions.checks), count), DOES_NOT_APPLY, np.int8)
        metrics = np.full((len(questions.metrics), count), np.nan)
        return cls(seeds, np.zeros(count, np.int8), verdicts, metrics, np.zeros(count, np.int64))


def evaluate(source: Source, seeds: range | Seeds, questions: Questions) -> Rows:
    """Make, check and measure the levels of these seeds."""
    rows = Rows.blank(seed_array(seeds), questions)
    for block in source.run(rows.seeds).blocks:
        rows.level_bytes = max(rows.level_bytes, block.tiles[0].nbytes)
        made = block.states["status"] == OK
        if not made.all():
            rows.status[block.states["row"]] = block.states["status"]
            rows.messages |= {int(block.states["row"][i]): block.message(i) for i in np.flatnonzero(~made)}
            block = block.take(made)
        if len(block):
            columns = block.states["row"].copy()
            rows.verdicts[:, columns] = judge(questions.checks, block, questions.movement)
            rows.metrics[:, columns] = [metric.compute(block, questions.movement) for metric in questions.metrics]
            rows.fingerprints[columns] = fingerprint(block)
    return rows
