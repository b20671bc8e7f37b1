"""Reading Godot 4 scenes with TileMapLayer nodes, and the dumps of `dump_levels.gd`."""

import base64
import binascii
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import numpy as np

from procgen_lab.core.drawing import Drawing, Layer, Meaning, Placed, Symbol, Thing
from procgen_lab.core.tiles import STANDARD, Point
from procgen_lab.formats.disk import Request, read_text
from procgen_lab.formats.godot_export import CELL, write
from procgen_lab.formats.notes import LABEL, annotate, as_thing, integers, parse, seed_in, tileset_name, typed
from procgen_lab.formats.tscn import Section, inside, sections, unquote

__all__ = ["dumped", "read", "write"]

_EMPTY = 2**64 - 1  # also what a cell erased just before saving holds
_TRANSFORMS = 0x7000  # the bits of an alternative tile that flip or transpose it
_RESOURCES = {"SubResource": "sub_resource", "ExtResource": "ext_resource"}


class _Transform(NamedTuple):
    """Where a node's (0, 0) and its two axes lie, as complex numbers."""

    origin: complex = 0j
    x: complex = 1
    y: complex = 1j

    def turn(self, vector: complex) -> complex:
        return self.x * vector.real + self.y * vector.imag

    def of_child(self, properties: Mapping[str, str]) -> _Transform:
        angle, scale = float(properties.get("rotation", 0)), _vector(properties.get("scale", "Vector2(1, 1)"))
        spin = complex(math.cos(angle), math.sin(angle))
        offset = complex(float(properties.get("offset_left", 0)), float(properties.get("offset_top", 0)))
        position = _vector(properties["position"]) if "position" in properties else offset
        return _Transform(
            self.origin + self.turn(position), self.turn(spin * scale.real), self.turn(1j * spin * scale.imag)
        )

    def cell(self, point: complex, size: Point, bias: float = 0) -> Point:
        """The cell of this node's grid that holds a point of the world. A bias of 0.5 gives the nearest corner."""
        point, area = point - self.origin, (self.x.conjugate() * self.y).imag
        x, y = (point.conjugate() * self.y).imag / area, (self.x.conjugate() * point).imag / area
        return math.floor(x / size[0] + bias + 1e-6), math.floor(y / size[1] + bias + 1e-6)


def _vector(value: str) -> complex:
    x, y = inside(value, "Vector2i" if value.startswith("Vector2i") else "Vector2").split(",")
    return complex(float(x), float(y))


class _Node(NamedTuple):
    path: str
    type: str | None
    section: Section
    transform: _Transform


def _nodes(scene: Sequence[Section]) -> Iterator[_Node]:
    transforms: dict[str, _Transform] = {}
    for section in scene:
        if section.tag == "node":
            name, parent = section.attributes["name"], section.attributes.get("parent")
            path = name if parent in (None, ".") else f"{parent}/{name}"
            transform = transforms.get(parent or "", _Transform()).of_child(section.properties)
            transforms[path if parent else "."] = transform
            yield _Node(path, section.attributes.get("type"), section, transform)


def read(request: Request) -> Iterator[Drawing]:
    scene = sections(read_text(request.path))
    resources = {(part.tag, part.attributes["id"]): part for part in scene if part.tag in _RESOURCES.values()}
    nodes = list(_nodes(scene))
    maps = [node for node in nodes if "tile_map_data" in node.section.properties or node.type == "TileMapLayer"]
    if any(node.type == "TileMap" for node in nodes) and request.layers is None:
        raise ValueError("it has an old TileMap node; in Godot 4.3 or later, extract its layers as TileMapLayer nodes")
    if not maps:
        raise ValueError("it has no TileMapLayer node")
    chosen = [
        (name, maps[i])
        for i, name in request.choose([node.path for node in maps]).items()
        if "tile_map_data" in maps[i].section.properties
        and (request.layers or maps[i].section.properties.get("enabled") != "false")
    ]
    notes = [parse(unquote(text)) for node in nodes if (text := node.section.properties.get(f"metadata/{LABEL}"))]
    references = {node.section.properties.get("tile_set") for _, node in chosen}
    sizes = {reference: _tile_size(reference, resources, request) for reference in references}
    grid = chosen[0][1].transform if chosen else maps[0].transform
    size = next(filter(None, (sizes[node.section.properties.get("tile_set")] for _, node in chosen)), None)
    size = size or (integers([notes[0]["tile_size"]] * 2, 2) if notes else None)

    layers = []
    for name, (_, _, section, transform) in chosen:
        if transform[1:] != grid[1:] or sizes[section.properties.get("tile_set")] not in (None, size):
            raise ValueError(f"layers {chosen[0][0]!r} and {name!r} are on different grids; pick with layer=")
        if transform != grid and not size:
            raise ValueError(f"layer {name!r} cannot be placed without the TileSet; give tile_size=, in pixels")
        shift = grid.cell(transform.origin, size, 0.5) if size else (0, 0)
        layers += _layer(name, _bytes(section.properties["tile_map_data"]), shift, request)
    drawing = Drawing(layers, [placed for node in nodes for placed in _objects(node, resources, grid, size)])
    tilesets = [_resource(reference, resources) for reference in references if reference]
    names = [part.attributes.get("path") or unquote(part.properties.get("resource_name", "")) for part in tilesets]
    if notes:
        annotate(drawing, notes[0], list(map(tileset_name, names)))
        width, height = integers(notes[0]["size"], 2)
        drawing.frame, drawing.shift = (*drawing.shift, width, height), (0, 0)
    if layers and not size:
        way_out = "or, if its grid is square, give tile_size=, in pixels"
        if any(name.endswith(".res") for name in names):
            raise ValueError(f"its TileSet is binary, so the shape of its cells is unknown; save it as .tres {way_out}")
        if any("hex" in name.lower() for name in (request.path.name, *names, *(name for name, _ in chosen))):
            raise ValueError(
                "its TileSet was not found, and its names speak of hexagons; square grids only."
                f" Load it from inside its project {way_out}"
            )
        request.doubts.append(
            "its TileSet was not found, so its objects are left out and its grid is taken to be square, which is wrong"
            f" for a hexagonal map. Load it from inside its project {way_out}"
        )
    yield drawing


def _resource(reference: str, resources: Mapping[tuple[str, str], Section]) -> Section:
    constructor = "SubResource" if reference.startswith("Sub") else "ExtResource"
    if (key := (_RESOURCES[constructor], inside(reference, constructor))) not in resources:
        raise ValueError(f"it is damaged: {reference:.60} is missing")
    return resources[key]


def _tile_size(reference: str | None, resources: Mapping[tuple[str, str], Section], request: Request) -> Point | None:
    """The size of a TileSet's cells, if it can be found."""
    tileset = _resource(reference, resources) if reference else None
    if tileset and tileset.tag == "ext_resource":
        file = _locate(tileset.attributes["path"], request.path)
        tileset = sections(read_text(file))[-1] if file.suffix == ".tres" and file.is_file() else None
    if tileset and (shape := int(tileset.properties.get("tile_shape", 0))):
        name = {1: "isometric", 2: "half-offset"}.get(shape, "hexagonal")
        raise ValueError(f"its TileSet is {name}; square grids only")
    if request.tile_size or not tileset:
        return request.tile_size
    size = _vector(tileset.properties.get("tile_size", "Vector2i(16, 16)"))
    return int(size.real), int(size.imag)


def _locate(resource: str, scene: Path) -> Path:
    """`res://` is the nearest folder with a project.godot, or else the scene's own."""
    projects = (folder for folder in scene.absolute().parents if (folder / "project.godot").exists())
    folder = next(projects, scene.parent) if resource.startswith("res://") else scene.parent
    return folder / resource.removeprefix("res://")


def _bytes(value: str) -> bytes:
    """Older scenes list the bytes as numbers."""
    text = inside(value, "PackedByteArray")
    return _decoded(text) if '"' in value else bytes(map(int, text.split(",") if text else ()))


def _decoded(text: str) -> bytes:
    try:
        return base64.b64decode(text, validate=True)
    except binascii.Error as error:
        raise ValueError(f"its tile data is damaged ({error})") from None


def _layer(name: str, data: bytes, shift: Point, request: Request) -> list[Layer]:
    """The layer that some `tile_map_data` holds, or none if it has no cells."""
    if data and (data[:2] != b"\0\0" or len(data) % CELL.itemsize != 2):
        raise ValueError(f"the cells of layer {name!r} are cut short, or in an unknown format")
    cells = np.frombuffer(data[2:], CELL)
    if not len(cells := cells[cells["tile"] & 0xFFFF != 0xFFFF]):
        return []
    xs, ys = cells["x"].astype(np.intp), cells["y"].astype(np.intp)
    left, top = int(xs.min()), int(ys.min())
    request.unpack(width := int(xs.max()) - left + 1, height := int(ys.max()) - top + 1)
    numbers = np.full((height, width), _EMPTY, np.uint64)
    numbers[ys - top, xs - left] = cells["tile"] & ~np.uint64(_TRANSFORMS << 48)
    return [Layer.of(name, numbers, _symbol, (left + shift[0], top + shift[1]))]


def _symbol(number: int) -> Symbol:
    """Source, atlas x and atlas y; then the alternative, if it is one."""
    parts = tuple(number >> shift & 0xFFFF for shift in (0, 16, 32, 48))
    return None if number == _EMPTY else parts if parts[3] else parts[:3]


def _kind(path: str) -> str:
    """Enemy2 is an Enemy, and SpawnPoints/3 is one of the SpawnPoints."""
    return next(filter(None, (name.rstrip("0123456789_ ") for name in reversed(path.split("/")))), "object")


def _objects(
    node: _Node, resources: Mapping[tuple[str, str], Section], grid: _Transform, size: Point | None
) -> Iterator[Placed]:
    """Markers, scenes that were given a position, and any node with `kind` among its metadata."""
    attributes, properties = node.section.attributes, node.section.properties
    if "metadata/kind" in properties:
        kind = unquote(properties["metadata/kind"])
    elif node.type == "Marker2D":
        kind = _kind(node.path)
    elif "instance" in attributes and "position" in properties:
        kind = PurePosixPath(_resource(attributes["instance"], resources).attributes["path"]).stem
    else:
        return
    thing = as_thing(kind, int(properties.get("metadata/tier", 0)), properties.get("metadata/solid") == "true")
    area = None
    if size and "offset_right" in properties:
        left, top = grid.cell(node.transform.origin, size, 0.5)
        width = float(properties["offset_right"]) - float(properties.get("offset_left", 0))
        height = float(properties.get("offset_bottom", 0)) - float(properties.get("offset_top", 0))
        area = left, top, round(width / size[0]), round(height / size[1])
    yield Placed(thing, size and grid.cell(node.transform.origin, size), area)


def dumped(entry: Mapping[str, Any], request: Request) -> Drawing:
    """One level of a dump. A seed for which the generator drew nothing must fail its checks, not stop the reading."""
    listed = entry["layers"]
    layers = [
        layer
        for i, name in request.choose([layer["path"] for layer in listed]).items()
        for layer in _layer(name, _decoded(listed[i]["data"]), integers(listed[i]["shift"], 2), request)
    ]
    objects = [Placed(Thing("room"), (0, 0), integers(room, 4)) for room in entry["rooms"]]
    objects += [Placed(Thing(_kind(typed(path, str))), integers(cell, 2)) for path, cell in entry["objects"]]
    if not layers:
        nothing = Layer("nothing", np.zeros((1, 1), np.uint8), {0: "nothing"})
        return Drawing([nothing], known={"nothing": Meaning(STANDARD["void"])}, declared=True, seed=seed_in(entry))
    return Drawing(layers, objects, seed=seed_in(entry))
