"""A workbench for procedural level generation: make a recipe, look at a level, run a study."""

import importlib
from typing import TYPE_CHECKING, Any

from procgen_lab.core.canvas import Canvas
from procgen_lab.core.landmarks import find_goal, find_start
from procgen_lab.core.names import code
from procgen_lab.core.parameters import ParameterError, Range
from procgen_lab.core.paths import Movement
from procgen_lab.core.random import GodotRandom
from procgen_lab.core.tiles import Tile, Tileset
from procgen_lab.level import Level, Problem, from_text
from procgen_lab.recipe import GaveUp, Recipe, StepError, generator, step

# These need pandas, SciPy or more, so they are imported on first use and a first level need not wait for them.
if TYPE_CHECKING:
    from procgen_lab.studies.launch import study
    from procgen_lab.studies.study import Study

_ON_FIRST_USE = {
    "ChunkedWorld": "world",
    "Gallery": "gallery",
    "Interrupted": "studies.launch",
    "Noise": "core.noise",
    "Rules": "generators.wfc",
    "RoomGraph": "generators.graph",
    "Study": "studies.study",
    "assert_playable": "studies.gate",
    "autotile": "core.autotile",
    "interrupted_study": "studies.launch",
    "load": "formats",
    "load_all": "formats",
    "open_study": "studies.store",
    "run_risk": "studies.rates",
    "save": "formats",
    "save_pack": "formats",
    "seeds_needed": "studies.rates",
    "tune": "studies.tuning",
    "study": "studies.launch",
}

__all__ = [
    "Canvas",
    "GaveUp",
    "GodotRandom",
    "Level",
    "Movement",
    "ParameterError",
    "Problem",
    "Range",
    "Recipe",
    "StepError",
    "Study",
    "Tile",
    "Tileset",
    "code",
    "find_goal",
    "find_start",
    "from_text",
    "generator",
    "step",
    "study",
]


def __getattr__(name: str) -> Any:
    if name not in _ON_FIRST_USE:
        raise AttributeError(f"module 'procgen_lab' has no attribute {name!r}")
    return getattr(importlib.import_module(f"procgen_lab.{_ON_FIRST_USE[name]}"), name)


def __dir__() -> list[str]:
    return __all__
