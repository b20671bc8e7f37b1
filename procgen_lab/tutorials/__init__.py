"""What the tutorials' scripts do, faults included, for those who have pasted one into a game.

Each has a counterpart in `generators` or `passes` that keeps the tutorial's promise.
"""

from procgen_lab.tutorials.recipes import island, pipeline, walk, world
from procgen_lab.tutorials.spawns import spawns
from procgen_lab.tutorials.village import village

__all__ = ["island", "pipeline", "spawns", "village", "walk", "world"]
