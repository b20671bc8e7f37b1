"""Telling whether a user's code is still the same: a digest of their functions and all that these refer to."""

import contextlib
import copyreg
import dis
import functools
import hashlib
import importlib
import importlib.util
import sys
import sysconfig
from collections.abc import Iterator
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

from procgen_lab.core.parameters import Declared
from procgen_lab.core.tiles import Tileset
from procgen_lab.formats.trees import to_tree
from procgen_lab.level import Level
from procgen_lab.recipe import Recipe

_STANDARD_LIBRARY = sysconfig.get_path("stdlib")


def is_users(module: str) -> bool:
    """Whether a module is a notebook, a script or a file of the user's, as opposed to an installed library."""
    if module.partition(".")[0] == "procgen_lab":
        return False
    if module == "__main__" or module not in sys.modules:
        return True
    return _is_users_file(getattr(sys.modules[module], "__dict__", {}).get("__file__"))


def _is_users_file(path: Any) -> bool:
    return str(path).endswith(".py") and "-packages" not in path and not path.startswith(_STANDARD_LIBRARY)


def digest(value: Any) -> str:
    """The same in any process for the same code and data. Comments, line numbers and file names play no part."""
    return _Digests().of(value)


class _Digests:
    def __init__(self) -> None:
        self._known: dict[int, tuple[Any, str]] = {}  # holding each value keeps its id from being used again

    def of(self, value: Any) -> str:
        if value is None or type(value) in (bool, int, float, complex, str):
            return repr(value)
        if id(value) not in self._known:
            self._known[id(value)] = value, "a cycle"
            data = value if isinstance(value, bytes) else ascii([self.of(part) for part in self._parts(value)]).encode()
            self._known[id(value)] = value, hashlib.sha256(data).hexdigest()[:32]
        return self._known[id(value)][1]

    def _parts(self, value: Any) -> list[Any]:
        kind = type(value)
        if kind in (tuple, list):
            return [kind.__name__, *value]
        if kind is dict:
            return ["dict", *value.items()]
        if kind in (set, frozenset):
            return ["set", *sorted(map(self.of, value))]
        match value:
            case Recipe() | Level() | Tileset():
                own: list[Any] = []
                return [to_tree(value, own), own]
            case Declared():
                return [value.call_name] if value.built_in else [value.function, value.options]
            case CodeType():
                return [value.co_code, value.co_consts, value.co_names, value.co_varnames, value.co_exceptiontable]
            case FunctionType():
                closure = [cell.cell_contents for cell in value.__closure__ or () if _is_filled(cell)]
                if not is_users(value.__globals__.get("__name__", "__main__")):
                    return [value.__module__, value.__qualname__, [item for item in closure if callable(item)]]
                return [value.__code__, value.__defaults__, value.__kwdefaults__, vars(value), closure, *_uses(value)]
            case ModuleType():
                return _members(value) if is_users(value.__name__) else [value.__name__]
            case type():
                return [value.__bases__, *_members(value)] if is_users(value.__module__) else [repr(value)]
            case property():
                return [value.fget, value.fset]
            case functools.cached_property():
                return [value.func]
        if callable(wrapped := getattr(value, "__wrapped__", None)):
            return [kind, wrapped]  # by Numba, a cache, staticmethod or the like
        try:  # what pickle would keep, though nothing is pickled
            kept = copyreg.dispatch_table[kind](value) if kind in copyreg.dispatch_table else value.__reduce_ex__(4)
        except Exception:
            return [kind]
        return [kept] if isinstance(kept, str) else [list(p) if isinstance(p, Iterator) else p for p in kept]


def _is_filled(cell: CellType) -> bool:
    return cell != CellType()


def _members(holder: Any) -> list[Any]:
    return sorted(
        (name, member)
        for name, member in vars(holder).items()
        if not name.startswith("__") or (isinstance(member, FunctionType) and "annotate" not in name)
    )


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _uses(function: FunctionType) -> Iterator[Any]:
    """The globals that a function reads and the user's modules that it imports. Of a module, the members it names."""
    codes = list(_codes(function.__code__))
    names = sorted({name for code in codes for name in code.co_names})
    found: list[Any] = []
    for instruction in (instruction for code in codes for instruction in dis.get_instructions(code)):
        name = instruction.argval
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME") and name in function.__globals__:
            found.append(function.__globals__[name])
        elif instruction.opname == "IMPORT_NAME":
            with contextlib.suppress(Exception):  # the function itself will meet it, and say so in its rows
                spec = importlib.util.find_spec(name.partition(".")[0])
                if spec and spec.name != "procgen_lab" and _is_users_file(spec.origin):
                    found += [importlib.import_module(name), sys.modules[spec.name]]
    opened = set()
    for value in found:
        if not isinstance(value, ModuleType) or not is_users(value.__name__):
            yield value
        elif value not in opened:
            opened.add(value)
            found += [vars(value)[name] for name in names if name in vars(value)]
