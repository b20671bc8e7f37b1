"""Summary, comparison and each plot of a million rows, against the goal of 2 s each.

Run with `python -m tests.benchmarks.findings`; a number after it is another count of rows.
"""

import sys
import time

import procgen_lab as lab
from procgen_lab import generators as g
from procgen_lab import passes as p
from procgen_lab import plots

GOAL = 2
THREE = ["chamber_count", "boss_distance", "corridor_length"]

OF_A_PAIR = {
    "display": lambda study: study,
    "failure_rates": lambda study: study.failure_rates(),
    "reasons": lambda study: study.reasons(),
    "summary": lambda study: study.summary(),
    "compare": lambda study: study.compare("careless", "careful"),
    "levels": lambda study: study.levels("boss_distance < 20"),
    "plots.failure_rates": plots.failure_rates,
    "plots.distributions, 3 metrics": lambda study: plots.distributions(study, THREE),
    "plots.distributions, all": plots.distributions,
    "plots.expressive_range": lambda study: plots.expressive_range(study, "floor_share", "boss_distance"),
    "plots.corner": lambda study: plots.corner(study, THREE),
    "plots.effects": lambda study: plots.effects(study.compare("careless", "careful")),
}
OF_A_SWEEP = {
    "display, 100 recipes": lambda study: study,
    "summary, 100 recipes": lambda study: study.summary(),
    "plots.sweep": lambda study: plots.sweep(study, "boss_distance"),
    "plots.importance": plots.importance,
    "plots.failure_rates, 100 recipes": plots.failure_rates,
}


def report(finished, jobs):
    """Each job gets a study that has worked nothing out yet, and its result is rendered as a notebook would."""
    for name, job in jobs.items():
        study = lab.Study(finished.table, finished.recipes, finished.questions, settings=finished.settings)
        began, cpu = time.perf_counter(), time.process_time()
        result = job(study)
        if hasattr(type(result), "_repr_mimebundle_"):
            result._repr_mimebundle_()
        seconds = time.perf_counter() - began
        print(f"{name:34} {seconds:5.2f} s ({time.process_time() - cpu:.2f} s of CPU){'  OVER' * (seconds > GOAL)}")


def main(rows=1_000_000):
    pair = {"careless": g.rooms() | p.crates(placement="anywhere"), "careful": g.rooms(attempts=20) | p.crates()}
    report(lab.study(pair, rows // 2), OF_A_PAIR)
    report(lab.study(g.rooms().vary(attempts=range(10, 30), max_side=range(6, 11)), rows // 100), OF_A_SWEEP)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
