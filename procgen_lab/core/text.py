"""Levels as text, a character a cell."""

from collections.abc import Iterable

import numpy as np

from procgen_lab.core.block import Block
from procgen_lab.core.canvas import DOOR, KEY, KIND, SOLID, Canvas, X, Y
from procgen_lab.core.parameters import check_size
from procgen_lab.core.tiles import STANDARD, Point, Tile, Tileset

MARKERS = {"S": "start", "E": "goal", "C": "crate", "k": "key", "D": "door"}


def read_text(text: str, tiles: Iterable[Tile] = ()) -> Block:
    """Blank lines around the map are dropped, and short rows end in void. Markers stand on floor."""
    lines = text.splitlines()
    filled = [number for number, line in enumerate(lines) if line.strip()]
    if not filled:
        raise ValueError("the text is empty; draw a level with # for wall and . for floor")
    lines = lines[filled[0] : filled[-1] + 1]
    width = max(map(len, lines))
    check_size(width, len(lines))
    padded = "".join(line.ljust(width) for line in lines)
    meanings = {tile.character: tile for tile in (*STANDARD.values(), *tiles)}
    meanings |= {" ": STANDARD["void"]} | dict.fromkeys(MARKERS, meanings["."])
    used = set(padded)
    if unknown := used - meanings.keys():
        y, x = divmod(min(map(padded.index, unknown)), width)
        raise ValueError(f"{lines[y][x]!r} at ({x}, {y}) is no tile; use one of {' '.join(meanings)}")
    present = {meanings[character] for character in used | {"#", "."}}
    tileset = Tileset(tile for tile in meanings.values() if tile in present)
    ids = padded.translate({ord(character): tileset.id(meanings[character].name) for character in used})
    characters = np.frombuffer(padded.encode("utf-32-le"), np.uint32)
    marked = np.flatnonzero(np.isin(characters, list(map(ord, MARKERS)))).tolist()
    things = [(MARKERS[padded[cell]], cell % width, cell // width) for cell in marked]
    ends: dict[str, Point] = {}
    for kind, x, y in things:
        if kind in ("start", "goal") and ends.setdefault(kind, (x, y)) != (x, y):
            raise ValueError(f"the level has a {kind} at {ends[kind]} and another at {(x, y)}; keep one")
    return Block.single(
        np.frombuffer(ids.encode("latin-1"), np.uint8).reshape(-1, width),
        tileset,
        entities=[thing for thing in things if thing[0] not in ends],
        start=ends.get("start"),
        goal=ends.get("goal"),
    )


def write_text(canvas: Canvas, tileset: Tileset, start: Point | None, goal: Point | None) -> str:
    """Every solid prop is written as a crate. Entities that have no character are left out."""
    characters = np.zeros(256, np.uint32)
    characters[list(tileset)] = [ord(tile.character) for tile in tileset.values()]
    cells = np.pad(characters[canvas.tiles], ((0, 0), (0, 1)), constant_values=ord("\n"))
    things = canvas.entities
    for character, which in ("k", things[:, KIND] == KEY), ("D", things[:, KIND] == DOOR), ("C", things[:, SOLID] != 0):
        cells[things[which, Y], things[which, X]] = ord(character)
    for character, point in ("E", goal), ("S", start):
        if point:
            cells[point[1], point[0]] = ord(character)
    return cells.tobytes().decode("utf-32-le")[:-1]
