"""Steps: how a function of one level, compiled or plain, runs over a block of seeds."""

from procgen_lab.steps.definition import Options, StepDefinition
from procgen_lab.steps.step import RunAgain, Step, Watcher

__all__ = ["Options", "RunAgain", "Step", "StepDefinition", "Watcher"]
