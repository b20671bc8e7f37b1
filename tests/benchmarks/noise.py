"""`lab.Noise` against python-tcod's noise: 120x80, four octaves, each from a new seed."""

import numpy as np
import tcod

import procgen_lab as lab
from tests.benchmarks.goal import race, timed

KINDS = {"simplex_smooth": "SIMPLEX", "simplex": "SIMPLEX", "perlin": "PERLIN"}  # tcod has neither value nor cellular


def _ours(kind, seed):
    return lab.Noise(kind, seed=seed, frequency=0.04, octaves=4).grid(120, 80)


def _peer(kind, seed):
    noise = tcod.noise.Noise(2, tcod.noise.Algorithm[KINDS[kind]], tcod.noise.Implementation.FBM, octaves=4, seed=seed)
    return noise.sample_ogrid([np.arange(80) * 0.04, np.arange(120) * 0.04])


def goals():
    for kind in KINDS:
        sides = [
            lambda run=run, kind=kind: timed(lambda: [run(kind, seed) for seed in range(20)]) / 20
            for run in (_ours, _peer)
        ]
        yield race(kind, *sides, 4.4, rounds=15)
