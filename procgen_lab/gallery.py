"""Many levels on one sheet."""

from collections.abc import Sequence
from typing import Any

from procgen_lab import draw
from procgen_lab.level import Level


class Gallery(Sequence[Level]):
    """A sequence of levels, which may be lazy, that shows its first few as thumbnails."""

    def __init__(self, levels: Sequence[Level], captions: Sequence[str] | None = None, *, limit: int = 12) -> None:
        self.levels, self.captions, self.limit = levels, captions, limit

    def __len__(self) -> int:
        return len(self.levels)

    def __getitem__(self, index: Any) -> Any:
        return Gallery(self.levels[index]) if isinstance(index, slice) else self.levels[index]

    def __repr__(self) -> str:
        return f"<{len(self):,} levels>"

    def _repr_png_(self) -> bytes:
        return draw.png(draw.sheet([draw.render(level.block, 240) for level in self.levels[: self.limit]]))
