"""Pictures of levels."""

import io
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from procgen_lab.core.block import Block
from procgen_lab.core.names import text_of
from procgen_lab.metrics.reach import landmark

if TYPE_CHECKING:
    from procgen_lab.level import Level

_COLOURS = {"start": "#009e73", "goal": "#cc3377", "crate": "#a9661f", "enemy": "#d55e00", "chest": "#e6b400"}


def render(block: Block, size: int = 640) -> Image.Image:
    """The block's first level, at most about `size` pixels across."""
    canvas = block.canvas(0)
    scale = max(1, min(32, size // max(canvas.width, canvas.height)))
    colours = np.zeros((256, 3), np.uint8)
    colours[list(block.tileset)] = [ImageColor.getrgb(tile.colour) for tile in block.tileset.values()]
    image = Image.fromarray(colours[canvas.tiles])
    image = image.resize((canvas.width * scale, canvas.height * scale), Image.Resampling.NEAREST)
    pen = ImageDraw.Draw(image)
    things = [(text_of(kind), x, y) for kind, x, y, *_ in canvas.entities.tolist()]
    things += [(which, *at) for which in ("start", "goal") if (at := landmark(block, which))]
    for kind, x, y in things:
        pen.rectangle((x * scale, y * scale, (x + 1) * scale - 1, (y + 1) * scale - 1), _COLOURS.get(kind, "#7755cc"))
    return image


def sheet(images: Sequence[Image.Image], columns: int = 4) -> Image.Image:
    width, height = max(image.width for image in images) + 8, max(image.height for image in images) + 8
    page = Image.new("RGB", (width * min(columns, len(images)), height * -(-len(images) // columns)), "white")
    for i, image in enumerate(images):
        page.paste(image, (i % columns * width + 4, i // columns * height + 4))
    return page


def bundle(level: Level) -> Any:
    """What a notebook shows for a level."""
    return {"image/png": png(render(level.block))}


def png(image: Image.Image) -> bytes:
    image.save(buffer := io.BytesIO(), "PNG", compress_level=3)
    return buffer.getvalue()
