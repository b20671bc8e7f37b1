"""Small charts whose bars and bins take clicks. They are drawn in a millisecond or two, so they can follow a slider."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from procgen_lab.checks.check import counted
from procgen_lab.draw.card import (
    AXIS,
    BRIGHT,
    CARD,
    EMPTY,
    LINE,
    MARGIN,
    PICKED,
    QUIET,
    WARNING,
    Spot,
    highlight,
    write,
)
from procgen_lab.draw.overlays import ramp

_HEAT = ramp("#34467a", "#327dc8", "#46b8be", "#aadea0", "#fff7be")


@dataclass(frozen=True)
class RoundBins:
    """Equal bins whose edges are round, so that a query can name one. Each holds its lower edge and not its upper one.

    >>> bins = RoundBins.over("rooms", np.array([3, 4, 11, np.nan]), most=5)
    >>> bins.edges, bins.index(np.array([3, 11, np.nan])), bins.label(1)
    ([2, 4, 6, 8, 10, 12], array([ 0,  4, -1]), 'rooms 4 to 5')
    """

    name: str
    edges: list[float]

    @classmethod
    def over(cls, name: str, values: NDArray, most: int) -> RoundBins:
        values = values[np.isfinite(values)]
        low, high = (values.min().item(), values.max().item()) if len(values) else (0, 0)
        whole = bool((values == np.rint(values)).all())
        least = max((high - low) / most, whole, abs(high) * 1e-9) or abs(high) / most
        power = 10 ** math.floor(math.log10(least))
        step = next(step * power for step in (1, 2, 4, 5, 10) if step * power >= least)
        edges = [float(f"{i * step:.12g}") for i in range(int(low // step) - 1, int(high // step) + 3)]
        edges = edges[np.searchsorted(edges, low, "right") - 1 : np.searchsorted(edges, high, "right") + 1]
        return cls(name, [int(edge) if whole else edge for edge in edges])

    def __len__(self) -> int:
        return len(self.edges) - 1

    def index(self, values: NDArray) -> NDArray[np.intp]:
        """Each value's bin, or -1."""
        found = np.searchsorted(np.array(self.edges, float), values, "right") - 1
        return np.where(found < len(self), found, -1)

    def label(self, index: int) -> str:
        low, high = self.edges[index : index + 2]
        high -= isinstance(high, int)
        return f"{self.name} {low:,}" + f" to {high:,}" * (low < high)

    def query(self, index: int) -> str:
        name = self.name if self.name.isidentifier() else f"`{self.name}`"
        return f"{self.edges[index]} <= {name} < {self.edges[index + 1]}"

    def ticks(self, most: int) -> list[tuple[float, str]]:
        """Labels, each with its place along the axis from 0 to 1. A bin of one whole number has it at its middle."""
        single = isinstance(self.edges[0], int) and self.edges[1] - self.edges[0] == 1
        marks = list(enumerate(self.edges[: len(self) + 1 - single]))
        every = next(every for every in (1, 2, 5, 10, len(marks)) if every * most >= len(marks))
        first = -round(self.edges[0] / (self.edges[1] - self.edges[0])) % every
        return [((i + single / 2) / len(self), f"{edge:,.6g}") for i, edge in marks[first::every]]


def histogram(
    image: Image.Image, box: Sequence[int], bins: RoundBins, values: NDArray, colour: str, mark: float = math.nan
) -> list[Spot]:
    """Bars in a box, and a pointer under `mark`. A spot's value is the index of the first value in its bar."""
    (left, top, width, height), pen, found = box, ImageDraw.Draw(image), bins.index(values)
    counts, base = np.bincount(found[found >= 0], minlength=len(bins)), top + height
    xs = np.linspace(left, left + width, len(bins) + 1).round().astype(int).tolist()
    pen.line((left, base, left + width, base), AXIS)
    if not counts.any():
        write(image, left + width / 2, base - LINE, "undefined", align=0.5)
    spots = []
    for i in np.flatnonzero(counts).tolist():
        pen.rectangle((xs[i], base - math.ceil(height * counts[i] / counts.max()), xs[i + 1] - 2, base - 1), colour)
        label = f"{bins.label(i)}: {counted(counts[i], 'level')}"
        spots.append(Spot((xs[i], top, xs[i + 1] - xs[i], height), label, int(np.argmax(found == i))))
    if (at := int(bins.index(np.array(mark)))) >= 0:
        middle = (xs[at] + xs[at + 1]) // 2 - 1
        pen.polygon([(middle, base), (middle - 4, base + 5), (middle + 4, base + 5)], PICKED)
    return spots


def heat_map(
    across: RoundBins, up: RoundBins, counts: NDArray, picked: Any, width: int
) -> tuple[Image.Image, list[Spot]]:
    """`counts[j, i]` on a logarithmic scale of colour. A spot's value is its `(i, j)`."""
    left, top, right, base = 54, 2 * LINE - 2, width - 20, width - 80
    image = Image.new("RGB", (width, base + 2 * LINE + 6), CARD)
    pen, spots, most = ImageDraw.Draw(image), [], int(counts.max())
    xs = np.linspace(left, right, len(across) + 1).round().astype(int).tolist()
    ys = np.linspace(base, top, len(up) + 1).round().astype(int).tolist()
    pen.rectangle((left - 1, top - 1, right, base), EMPTY, AXIS)
    for j, i in np.argwhere(counts).tolist():
        pen.rectangle(
            (xs[i], ys[j + 1], xs[i + 1] - 2, ys[j] - 2), _HEAT[round(63 * math.log(counts[j, i], max(most, 2)))]
        )
        label = f"{across.label(i)}, {up.label(j)}: {counted(counts[j, i], 'level')}"
        spots.append(Spot((xs[i], ys[j + 1], xs[i + 1] - xs[i], ys[j] - ys[j + 1]), label, (i, j)))
    for x, y, w, h in (spot.box for spot in spots if spot.value == picked):
        highlight(image, (x - 3, y - 3, w + 5, h + 5))
    for at, text in across.ticks(8):
        write(image, left + at * (right - left), base + 3, text, align=0.5)
    for at, text in up.ticks(9):
        write(image, left - 5, base - at * (base - top) - LINE / 2, text, align=1)
    write(image, MARGIN, 8, f"↑ {up.name}", BRIGHT)
    write(image, right, base + LINE + 3, f"{across.name} →", BRIGHT, align=1)
    write(image, left, base + LINE + 3, "1")
    for step in range(48):
        pen.line((left + 12 + step, base + LINE + 7, left + 12 + step, base + LINE + 16), _HEAT[step * 63 // 47])
    write(image, left + 65, base + LINE + 3, counted(most, "level"))
    return image, spots


def bars(counts: Mapping[str, int], picked: Any, width: int) -> tuple[Image.Image, list[Spot]]:
    """A labelled bar for each count. A spot's value is its name."""
    pitch, left = LINE + 4, 140
    image = Image.new("RGB", (width, pitch * len(counts) + MARGIN), CARD)
    pen, spots = ImageDraw.Draw(image), []
    for place, (name, count) in enumerate(counts.items()):
        y, length = place * pitch, (width - left - 80) * count // max(counts.values())
        write(image, MARGIN, y + 2, name[:18], PICKED if name == picked else QUIET)
        pen.rectangle((left, y + 4, left + length, y + LINE - 1), PICKED if name == picked else WARNING)
        write(image, left + length + 6, y + 2, f"{count:,}")
        spots.append(Spot((MARGIN // 2, y, width - MARGIN, pitch), f"{name}: {counted(count, 'level')}", name))
    return image, spots
