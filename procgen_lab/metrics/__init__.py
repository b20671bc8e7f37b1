"""Metrics: one definition for every generator and for imported levels, so that they can be compared.

Every study has the `STANDARD` ones. Ask for others with `metrics=[metrics.span]`, or by name: `metrics=["span"]`.
"""

from procgen_lab.core.parameters import suggest
from procgen_lab.metrics.metric import Metric
from procgen_lab.metrics.standard import STANDARD, span

OPT_IN = (span,)

__all__ = ["OPT_IN", "STANDARD", "Metric", "named", "span"]


def named(name: str) -> Metric:
    known = {metric.name: metric for metric in (*STANDARD, *OPT_IN)}
    if name not in known:
        raise ValueError(f"there is no metric {name!r}; {suggest(name, known)}")
    return known[name]
