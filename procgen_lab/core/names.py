"""Text as numbers. Compiled code stores the name of a tile, an entity's kind or a message as its 63-bit code."""

import functools
import hashlib
from collections.abc import Callable
from typing import Any

from numba import types
from numba.extending import overload

_TEXTS: dict[int, str] = {}


@functools.cache
def code(text: str | int) -> int:
    """The same number in every process. A code stands for itself."""
    if not isinstance(text, str):
        return int(text)
    number = int.from_bytes(hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest()) >> 1
    _TEXTS[number] = text
    return number


def text_of(number: int) -> str:
    """The text that `code` turned into this number.

    >>> text_of(code("torch"))
    'torch'
    """
    return _TEXTS[number]


@overload(code, prefer_literal=True, strict=False)
def _compiled_code(text: Any) -> Callable | None:
    if isinstance(text, types.StringLiteral):
        number = code(text.literal_value)
        return lambda text: number
    return (lambda text: text) if isinstance(text, types.Integer) else None
