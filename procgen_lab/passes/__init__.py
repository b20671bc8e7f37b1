"""Passes: steps that edit a generated level. Each has a random stream of its own, so none disturbs another."""

from procgen_lab.passes.crates import crates

__all__ = [
    "crates",
]
