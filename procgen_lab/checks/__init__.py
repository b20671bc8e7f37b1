"""Checks of the finished level. Each passes, fails with a reason in plain words, or does not apply."""

from procgen_lab.checks.check import Check, Finding
from procgen_lab.checks.keys import keys_solvable, no_soft_lock
from procgen_lab.checks.layout import boss_far, connected, enough_rooms, fits, has_floor, rooms_reachable, spawn_clear
from procgen_lab.checks.things import enemies_far, has

PLAYABLE = (has_floor(), enough_rooms(), spawn_clear(), rooms_reachable(), boss_far(), keys_solvable())

__all__ = [
    "PLAYABLE",
    "Check",
    "Finding",
    "boss_far",
    "connected",
    "enemies_far",
    "enough_rooms",
    "fits",
    "has",
    "has_floor",
    "keys_solvable",
    "no_soft_lock",
    "rooms_reachable",
    "spawn_clear",
]
