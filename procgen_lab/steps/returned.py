"""Generators that return an array, whose shape is known only once they have run."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core.errors import NumbaError
from numpy.typing import NDArray

from procgen_lab.core.block import Block
from procgen_lab.core.parameters import check_size
from procgen_lab.core.random import open_stream
from procgen_lab.core.tiles import FLOOR, WALL, Tileset
from procgen_lab.core.tracebacks import describe
from procgen_lab.steps.definition import StepDefinition


def collect(
    definition: StepDefinition, arguments: Callable[[], tuple], tileset: Tileset, states: NDArray[np.void]
) -> list[Block]:
    """Make a level for each state, and group the levels by their shape."""
    stream = open_stream(definition.stream, states["seed"].copy())
    groups: dict[tuple[int, ...], dict[int, NDArray[np.uint8]]] = {}
    errors = {}
    for i in range(len(states)):
        stream.state[:] = stream.starts[i]
        try:
            tiles = _as_tiles(definition, tileset, definition.runner(stream.rng, *arguments()))
        except NumbaError:
            raise  # the generator does not compile
        except Exception as error:
            tiles, errors[i] = np.zeros((1, 1), np.uint8), describe(error)
        groups.setdefault(tiles.shape, {})[i] = tiles
    blocks = []
    for group in groups.values():
        blocks.append(Block.of_tiles(tileset, np.array(list(group.values())), states[list(group)]))
        for position, i in enumerate(group):
            if i in errors:
                blocks[-1].fail(position, errors[i])
    return blocks


def _as_tiles(definition: StepDefinition, tileset: Tileset, result: Any) -> NDArray[np.uint8]:
    cells = np.asarray(result)
    if cells.ndim != 2:
        raise TypeError(f"{definition.name} must return a 2D array, not {type(result).__name__} of shape {cells.shape}")
    check_size(cells.shape[1], cells.shape[0])
    if "tiles" not in definition.options:
        if cells.dtype != np.bool_:
            raise TypeError(f"{definition.name} returned {cells.dtype}; return True for floor, or name the tiles=[...]")
        return cells.astype(np.uint8) * np.uint8(FLOOR - WALL) + np.uint8(WALL)
    if cells.dtype.kind not in "biu" or not 0 <= cells.min() <= cells.max() < len(tileset):
        raise ValueError(f"{definition.name} must return whole numbers from 0 to {len(tileset) - 1}, one a tile")
    return np.array(list(tileset), np.uint8).take(cells)
