"""What a function declares when it becomes a step."""

import functools
import inspect
from collections.abc import Callable, Iterable
from typing import Any, TypedDict

from procgen_lab.core.block import compile_step
from procgen_lab.core.compiling import jit, positional
from procgen_lab.core.parameters import REQUIRED, Declared, suggest
from procgen_lab.core.random import StreamKind
from procgen_lab.core.tiles import Tile, Tileset

type TileList = Iterable[Tile | str] | Tileset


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
        self.stream: StreamKind = options.get("rng", "numpy")
        if self.stream not in ("numpy", "godot"):
            raise ValueError(f"rng={self.stream!r} is no stream; use 'numpy' or 'godot'")
        declared = list(inspect.signature(function).parameters.values())
        first = declared[0].name if declared else None
        self.generates, self.compiled = generates, options.get("compiled", False)
        self.returns_tiles, self.over_blocks = generates and first != "canvas", first == "block"
        given = (1 if self.returns_tiles else 2) + ("prepare" in options)
        if function.__code__.co_argcount < given or _has_setting(declared[:given]):
            start = "rng" if self.returns_tiles else "canvas, rng"
            raise TypeError(f"{function.__name__} must start with the parameters {start}")
        for parameter in declared:
            if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                raise TypeError(f"{function.__name__} takes {parameter}; give each parameter a name of its own")
        super().__init__(function, given, generates=generates, **options)

    @functools.cached_property
    def runner(self) -> Callable:
        """The function as it is called: compiled if asked, and if it edits a canvas then looped over a block."""
        if not self.compiled:
            return positional(self.function)
        return (
            jit(positional(self.function), owner=self.function) if self.returns_tiles else compile_step(self.function)
        )


def _has_setting(parameters: list[inspect.Parameter]) -> bool:
    """A default shows that a parameter was meant for the user to set, so that `rng` has been forgotten."""
    return any(parameter.default not in (REQUIRED, None) for parameter in parameters)
