"""Opt-in metrics of what a level holds: its tiles, its entities and how hard its enemies are."""

import functools
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from procgen_lab.core.block import Block, measure
from procgen_lab.core.canvas import ENEMY, KIND, TIER, Canvas, X, Y
from procgen_lab.core.compiling import helper
from procgen_lab.core.landmarks import find_start
from procgen_lab.core.names import code
from procgen_lab.core.parameters import Parameter
from procgen_lab.core.paths import FOUR_WAY, Movement, cover, flood
from procgen_lab.metrics.metric import Metric


@dataclass(frozen=True, repr=False)
class _OfOneKind(Metric):
    """A metric made by a call such as `tile_share("water")`."""

    call: str = ""

    def __repr__(self) -> str:
        return f"metrics.{self.call}"


@functools.cache
def tile_share(tile: str) -> Metric:
    """This tile's share of the cells, in the column `tile_share_<tile>`; undefined if no such tile is declared."""
    Parameter("tile", str).accept(tile)

    def compute(block: Block, _: Movement) -> NDArray:
        if tile not in block.tileset:
            return np.full(len(block), np.nan)
        return np.count_nonzero(block.tiles == block.tileset.id(tile), axis=(1, 2)) / block.tiles[0].size

    return _OfOneKind(
        f"tile_share_{tile}", "share of cells", f"Cells of {tile} / all cells", compute, call=f"tile_share({tile!r})"
    )


@functools.cache
def entity_count(kind: str) -> Metric:
    """The number of entities of this kind, in the column `entity_count_<kind>`."""
    Parameter("kind", str).accept(kind)

    def compute(block: Block, _: Movement) -> NDArray:
        used = np.arange(block.entities.shape[1]) < block.states["entities"][:, None]
        return (used & (block.entities[..., KIND] == code(kind))).sum(axis=1)

    return _OfOneKind(
        f"entity_count_{kind}", "entities", f"Entities of the kind {kind}", compute, call=f"entity_count({kind!r})"
    )


@helper
def _centred_ranks(values: list[float]) -> NDArray[np.float64]:
    """Twice each rank less twice their mean. Ties share the mean of their ranks."""
    ordered = np.sort(np.array(values))
    ranks = np.empty(len(values))
    for i, value in enumerate(values):
        ranks[i] = np.searchsorted(ordered, value) + np.searchsorted(ordered, value, side="right") - len(values)
    return ranks


@helper
def _spearman(canvas: Canvas, steps: NDArray) -> float:
    tiers, walks = [], []
    for entity in canvas.entities:
        if entity[KIND] == ENEMY and steps[entity[Y], entity[X]] >= 0:
            tiers.append(np.float64(entity[TIER]))
            walks.append(np.float64(round(steps[entity[Y], entity[X]] * 1e6)))  # sums of root 2 must tie exactly
    a, b = _centred_ranks(tiers), _centred_ranks(walks)  # type: ignore[arg-type]
    spread = np.sqrt((a * a).sum() * (b * b).sum())
    return (a * b).sum() / spread if spread else np.nan


@measure(np.float64)
def _curve(canvas: Canvas) -> float:
    return _spearman(canvas, flood(canvas.walkable(), find_start(canvas)).steps)


@measure(np.float64)
def _curve_by(canvas: Canvas, sides_needed: int, size: int) -> float:
    start = find_start(canvas)
    return _spearman(canvas, cover(canvas.walkable(), start, sides_needed, size)) if start[0] >= 0 else np.nan


def _difficulty_curve(block: Block, movement: Movement) -> NDArray:
    return _curve(block) if movement == FOUR_WAY else _curve_by(block, movement.sides_needed, movement.size)


difficulty_curve = Metric(
    "difficulty_curve",
    "rank correlation",
    "Spearman's correlation of tier with walking distance, over the enemies in reach; undefined unless both vary",
    _difficulty_curve,
)
