"""Widgets for JupyterLab. Each also leaves a still picture, for where no kernel runs."""

from procgen_lab.widgets.browser import browse
from procgen_lab.widgets.explorer import explore
from procgen_lab.widgets.player import playback
from procgen_lab.widgets.roamer import roam

__all__ = ["browse", "explore", "playback", "roam"]
