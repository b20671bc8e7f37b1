"""A user's plain function of a level, as a check or a metric over a block."""

import math
import traceback
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from procgen_lab.checks.check import DOES_NOT_APPLY, FAILS, PASSES, Check, CheckDefinition, Finding, Verdicts
from procgen_lab.core.block import Block
from procgen_lab.core.canvas import OK
from procgen_lab.core.paths import Movement
from procgen_lab.core.tiles import Point
from procgen_lab.metrics import Metric, named


class Asking(NamedTuple):
    """`level_at(block, i)` gives a function its level. Unless `raises`, an exception only marks that level."""

    level_at: Callable[[Block, int], Any]
    raises: bool = False


@dataclass(frozen=True, repr=False)
class Plain:
    function: Callable[[Any], Any]
    asking: Asking

    @property
    def name(self) -> str:
        inner = getattr(self.function, "func", self.function)  # of a partial
        return getattr(inner, "__name__", type(inner).__name__)

    def _over(self, block: Block, read: Callable[[Any], float], results: NDArray) -> NDArray:
        for i in np.flatnonzero(block.states["status"] == OK).tolist():
            try:
                results[i] = read(self.function(self.asking.level_at(block, i)))
            except Exception as error:
                if self.asking.raises:
                    raise
                report = traceback.TracebackException.from_exception(error)
                report.stack[:] = [frame for frame in report.stack if frame.filename != __file__]
                block.fail(i, "".join(report.format()).rstrip())
        return results

    def __repr__(self) -> str:
        return self.name


class PlainMetric(Plain):
    """The function returns a number, or `None` where that is undefined."""

    def __call__(self, block: Block, movement: Movement) -> NDArray:
        return self._over(block, self._number, np.full(len(block), np.nan))

    def _number(self, answer: Any) -> float:
        if answer is None:
            return math.nan
        if not hasattr(answer, "__float__") or np.ndim(answer) > 0 or isinstance(answer, str):
            raise TypeError(f"the metric {self.name} returned a {type(answer).__name__}; return one number, or None")
        return float(answer)


class PlainCheck(Plain, Check):
    """The function returns `None` to pass, or a reason, a list of them, or a `Finding`.

    `NotImplemented` says that it does not apply. True and False are refused: `cramped` and `roomy` would mean opposite
    things by them.
    """

    built_in = False

    def judge(self, block: Block, movement: Movement) -> Verdicts:
        return self._over(block, self._verdict, np.full(len(block), DOES_NOT_APPLY, np.int8))

    def explain(self, block: Block, movement: Movement) -> Finding:
        finding = self._finding(self.function(self.asking.level_at(block, 0)))
        return finding or Finding(f"{self.name} failed, then passed the same level: it must depend on the level alone")

    def _verdict(self, answer: Any) -> int:
        return DOES_NOT_APPLY if answer is NotImplemented else FAILS if self._finding(answer) else PASSES

    def _finding(self, answer: Any) -> Finding | None:
        if answer is None:
            return None
        if isinstance(answer, Finding):
            return Finding(answer.reason, _points(answer.cells), _points(answer.cause))
        if isinstance(answer, str):
            return Finding(answer) if answer else None
        if isinstance(answer, list | tuple) and all(isinstance(reason, str) for reason in answer):
            return self._finding(", ".join(answer))
        raise TypeError(
            f"the check {self.name} returned {answer!r:.60}, which could mean either pass or fail; return None to pass"
            ' and a reason to fail, as in: return None if roomy else "cramped"'
        )


def _points(cells: Iterable[Any]) -> tuple[Point, ...]:
    return tuple((int(x), int(y)) for x, y in cells)


def adapt_checks(checks: Iterable[Any], asking: Asking) -> tuple[Check, ...]:
    if isinstance(checks, str) or not isinstance(checks, Iterable):
        raise TypeError(f"checks must be a list; write [{getattr(checks, '__name__', None) or repr(checks)}]")
    by_name: dict[str, Check] = {}
    for check in checks:
        if isinstance(check, CheckDefinition):
            raise TypeError(f"{check.call_name} needs its brackets: write {check.call_name}()")
        if isinstance(check, PlainCheck) or callable(check):
            check = PlainCheck(check.function if isinstance(check, PlainCheck) else check, asking)
        if not isinstance(check, Check):
            way_out = "write [*checks.PLAYABLE, ...]" if isinstance(check, tuple) else "use a function of a level"
            raise TypeError(f"{check!r} is not a check; {way_out}")
        if check.name in by_name:
            way_out = "keep one" if check.built_in else "give each a name of its own with def"
            raise ValueError(f"{by_name[check.name]!r} and {check!r} are two checks named {check.name}; {way_out}")
        by_name[check.name] = check
    return tuple(by_name.values())


def adapt_metric(metric: Any, asking: Asking) -> Metric:
    if isinstance(metric, str):
        return named(metric)
    if isinstance(metric, Metric):
        return metric if metric.function is None else adapt_metric(metric.function, asking)
    if not callable(metric):
        raise TypeError(f"{metric!r} is not a metric; use a metric's name or a function of a level")
    compute = PlainMetric(metric, asking)
    return Metric(compute.name, "", (metric.__doc__ or "").partition("\n")[0], compute, metric)
