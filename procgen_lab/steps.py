"""Steps: how a function of one level, compiled or plain, runs over a block of seeds."""

import functools
import inspect
import traceback
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, TypedDict

import numpy as np
from numba.core.errors import NumbaError
from numpy.typing import NDArray

from procgen_lab.core.block import Block, compile_step
from procgen_lab.core.canvas import OK
from procgen_lab.core.compiling import jit, positional
from procgen_lab.core.parameters import Declared, ParameterError, call_with, check_size, suggest
from procgen_lab.core.random import Stream, StreamKind, open_stream
from procgen_lab.core.seeds import Seeds
from procgen_lab.core.tiles import DUNGEON, FLOOR, WALL, Tile, Tileset

type TileList = Iterable[Tile | str] | Tileset
type Watcher = Callable[[Block], None]

_CELLS_PER_SLOT = 100  # a first guess at how many rooms or entities a level needs space for


class Options(TypedDict, total=False):
    """The keywords of `@lab.generator` and `@lab.step`. A hook is a function that names the parameters it wants.

    compiled: run as machine code, by Numba.
    rng: "numpy" hands the step a NumPy Generator; "godot" a `lab.GodotRandom`.
    tiles: a generator's tiles, the first of which fills the blank canvas; or the tiles that a pass adds. Or a hook.
    rooms: the generator places rooms, so that a level without any has 0 of them.
    correlated: neighbouring seeds give related levels, so that studies must widen their intervals.
    refuse: a hook that raises `lab.ParameterError` if the parameters do not go together.
    shape: a hook that gives a generator's width and height, if it has neither those parameters nor `size`.
    prepare: a hook, run once, whose result the step gets after `rng`. It turns parameters that are not numbers, text
        or short tuples into arrays; a compiled step gets `None` in their place.
    """

    compiled: bool
    rng: StreamKind
    tiles: TileList | Callable[..., TileList]
    rooms: bool
    correlated: bool
    refuse: Callable[..., None]
    shape: Callable[..., tuple[int, int]]


class OutOfSlots(Exception):
    """A step added more rooms or entities than there was space for. It has asked for more: run the block again."""


class StepDefinition(Declared):
    """A generator or a pass. Its first parameter tells which of three forms it has.

    - `(canvas, rng, ...)` edits one level.
    - `(rng, ...)`, a generator, returns an array: true for floor, or indices into its `tiles`.
    - `(block, seeds, ...)`, a pass in plain Python, returns the blocks that one block turns into.
    """

    def __init__(self, function: Callable, *, generates: bool, **options: Any) -> None:
        known = [*Options.__annotations__, "prepare"]
        for name in options.keys() - set(known):
            raise TypeError(f"{name} is no option of a step; {suggest(name, known)}")
        if options.get("rng", "numpy") not in ("numpy", "godot"):
            raise ValueError(f"rng={options['rng']!r} is no stream; use 'numpy' or 'godot'")
        first = next(iter(inspect.signature(function).parameters), None)
        self.generates, self.returns_tiles, self.over_blocks = (
            generates,
            generates and first != "canvas",
            first == "block",
        )
        given = (1 if self.returns_tiles else 2) + ("prepare" in options)
        if function.__code__.co_argcount < given:
            raise TypeError(
                f"{function.__name__} must start with the parameters {'rng' if generates else 'canvas, rng'}"
            )
        super().__init__(function, given, generates=generates, **options)

    @functools.cached_property
    def runner(self) -> Callable:
        """The function as it is called: compiled if asked, and if it edits a canvas then looped over a block."""
        if not self.options.get("compiled"):
            return positional(self.function)
        return (
            jit(positional(self.function), owner=self.function) if self.returns_tiles else compile_step(self.function)
        )


@dataclass(frozen=True, repr=False)
class Step:
    """A definition with a value for each parameter."""

    definition: StepDefinition
    values: Mapping[str, Any]
    slots: list[int] = field(default_factory=lambda: [0, 0], compare=False)  # for rooms and entities, as found needed

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", MappingProxyType(dict(self.values)))
        self._hook("refuse")
        if self.definition.generates and not self.definition.returns_tiles:
            check_size(*self.size)
        _ = self.tileset, self.arguments  # so that bad parameters are refused at once

    @property
    def name(self) -> str:
        return self.definition.name

    def _hook(self, option: str, default: Any = None) -> Any:
        hook = self.definition.options.get(option, default)
        return call_with(hook, self.values) if callable(hook) else hook

    @functools.cached_property
    def size(self) -> tuple[int, int]:
        if size := self._hook("shape"):
            return size
        width, height = (self.values.get(side, self.values.get("size")) for side in ("width", "height"))
        if width is None or height is None:
            raise ParameterError(f"{self.name} draws on a canvas, so it needs width and height, or size, as parameters")
        return width, height

    @functools.cached_property
    def tileset(self) -> Tileset:
        return Tileset(self._hook("tiles", DUNGEON if self.definition.generates else ()))

    @functools.cached_property
    def arguments(self) -> tuple[Any, ...]:
        """What follows `rng` in the call."""
        values = tuple(self.values.values())
        if "prepare" not in self.definition.options:
            return values
        if self.definition.options.get("compiled"):
            values = tuple(self.values[key] if it.is_plain else None for key, it in self.definition.parameters.items())
        return self._hook("prepare"), *values

    def generate(self, states: NDArray[np.void], watch: Watcher | None = None) -> list[Block]:
        """Make a level for each state, from the stream of its very seed."""
        seeds = np.ascontiguousarray(states["seed"])
        if self.definition.returns_tiles:
            return self._collect(states, seeds)
        tiles = np.full((len(states), *self.size[::-1]), next(iter(self.tileset)), np.uint8)
        details = {
            "origin": self.values.get("origin", (0, 0)),
            "places_rooms": self.definition.options.get("rooms", False),
        }
        return self.apply(Block.of_tiles(self.tileset, tiles, states, **details), seeds, watch)

    def apply(self, block: Block, seeds: Seeds, watch: Watcher | None = None) -> list[Block]:
        """Edit the levels in place. One that fails gets its status and its message, and the others go on."""
        if self.tileset and self.tileset != block.tileset:
            block.tileset |= self.tileset
        block.measured.clear()
        if self.definition.over_blocks:
            return self.definition.runner(block, seeds, *self.arguments)
        guess = 32 + block.tiles[0].size // _CELLS_PER_SLOT
        rooms, entities = guess * block.places_rooms, guess * (not self.definition.generates)
        block.reserve(max(rooms, self.slots[0]), max(entities, self.slots[1]))
        if watch:
            watch(block)
        stream = open_stream(self.definition.options.get("rng", "numpy"), seeds)
        cursor = np.zeros(1, np.int64)
        loop = self._compiled_loop if self.definition.options.get("compiled") else self._plain_loop
        loop(block, cursor + len(block), stream)  # over no levels: a step that does not compile is no seed's failure
        while cursor[0] < len(block):
            try:
                loop(block, cursor, stream)
                break
            except Exception as error:
                block.fail(cursor[0], describe(error))
                cursor += 1
        needed = int(block.states["rooms"].max()), int(block.states["entities"].max())
        if needed[0] > block.rooms.shape[1] or needed[1] > block.entities.shape[1]:
            self.slots[:] = max(2 * needed[0], self.slots[0]), max(2 * needed[1], self.slots[1])
            raise OutOfSlots
        if not self.definition.built_in:
            self._refuse_unknown_tiles(block)
            for i in block.strays():
                block.fail(i, f"{self.name} moved a room or an entity off the map")
        return [block]

    def _compiled_loop(self, block: Block, cursor: NDArray[np.int64], stream: Stream) -> None:
        self.definition.runner(block.arrays, cursor, *stream, self.arguments)

    def _plain_loop(self, block: Block, cursor: NDArray[np.int64], stream: Stream) -> None:
        for i in (np.flatnonzero(block.states["status"][cursor[0] :] == OK) + cursor[0]).tolist():
            cursor[0], stream.state[:] = i, stream.starts[i]
            if isinstance(self.definition.runner(block.canvas(i), stream.rng, *self.arguments), np.ndarray):
                raise TypeError(f"{self.name} returned an array, which is ignored; edit canvas.tiles in place")

    def _refuse_unknown_tiles(self, block: Block) -> None:
        known = np.zeros(block.tiles.shape, np.bool_)
        for tile in block.tileset:
            known |= block.tiles == tile
        for i in np.flatnonzero(~known.all(axis=(1, 2))).tolist():
            stray = block.tiles[i][~known[i]][0]
            block.fail(
                i, f"{self.name} wrote tile id {stray}, which is not in {block.tileset}; add it with tiles=[...]"
            )

    def _collect(self, states: NDArray[np.void], seeds: Seeds) -> list[Block]:
        """Run a generator that returns arrays, and group the levels by their shape."""
        stream = open_stream(self.definition.options.get("rng", "numpy"), seeds)
        groups: dict[tuple[int, ...], dict[int, NDArray[np.uint8]]] = {}
        errors = {}
        for i in range(len(seeds)):
            stream.state[:] = stream.starts[i]
            try:
                tiles = self._as_tiles(self.definition.runner(stream.rng, *self.arguments))
            except NumbaError:
                raise  # the generator does not compile
            except Exception as error:
                tiles, errors[i] = np.zeros((1, 1), np.uint8), describe(error)
            groups.setdefault(tiles.shape, {})[i] = tiles
        blocks = []
        for group in groups.values():
            blocks.append(Block.of_tiles(self.tileset, np.array(list(group.values())), states[list(group)]))
            for position, i in enumerate(group):
                if i in errors:
                    blocks[-1].fail(position, errors[i])
        return blocks

    def _as_tiles(self, result: Any) -> NDArray[np.uint8]:
        cells = np.asarray(result)
        if cells.ndim != 2:
            raise TypeError(f"{self.name} must return a 2D array, not {type(result).__name__} of shape {cells.shape}")
        check_size(cells.shape[1], cells.shape[0])
        if "tiles" not in self.definition.options:
            if cells.dtype != np.bool_:
                raise TypeError(f"{self.name} returned {cells.dtype}; return True for floor, or name the tiles=[...]")
            return cells.astype(np.uint8) * np.uint8(FLOOR - WALL) + np.uint8(WALL)
        if cells.dtype.kind not in "biu" or not 0 <= cells.min() <= cells.max() < len(self.tileset):
            raise ValueError(f"{self.name} must return whole numbers from 0 to {len(self.tileset) - 1}, one a tile")
        return np.array(list(self.tileset), np.uint8).take(cells)

    def __hash__(self) -> int:
        return hash(self.definition)

    def __reduce__(self) -> Any:
        return type(self), (self.definition, dict(self.values))

    def __repr__(self) -> str:
        return self.definition.spell(self.values)


def describe(error: BaseException) -> str:
    """An exception's traceback without this package's frames, which say nothing about the user's mistake."""
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if frame.filename != __file__]
    return "".join(report.format()).rstrip()
