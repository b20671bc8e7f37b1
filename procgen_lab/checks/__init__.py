"""Checks of the finished level. Each passes, fails with a reason in plain words, or does not apply."""

from procgen_lab.checks.check import Check, Finding
from procgen_lab.checks.layout import boss_far, connected, enough_rooms, has_floor, rooms_reachable, spawn_clear

PLAYABLE = (has_floor(), enough_rooms(), spawn_clear(), rooms_reachable(), boss_far())

__all__ = [
    "PLAYABLE",
    "Check",
    "Finding",
    "boss_far",
    "connected",
    "enough_rooms",
    "has_floor",
    "rooms_reachable",
    "spawn_clear",
]
