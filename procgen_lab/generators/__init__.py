"""Generators. Each does what its algorithm promises, and its docstring says what that is."""

from procgen_lab.generators.bsp import bsp
from procgen_lab.generators.caves import caves
from procgen_lab.generators.rooms import rooms
from procgen_lab.generators.walk import walk

__all__ = [
    "bsp",
    "caves",
    "rooms",
    "walk",
]
