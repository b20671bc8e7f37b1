"""Pictures of levels, in NumPy and Pillow. `picture` is the one to ask for; the rest are its parts."""

from procgen_lab.draw.card import Picture, png, sheet
from procgen_lab.draw.overlays import OVERLAYS, Overlay, OverlayName
from procgen_lab.draw.pictures import picture, thumbnail
from procgen_lab.draw.terrain import render

__all__ = ["OVERLAYS", "Overlay", "OverlayName", "Picture", "picture", "png", "render", "sheet", "thumbnail"]
