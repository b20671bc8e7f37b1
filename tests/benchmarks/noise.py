"""`lab.Noise` against python-tcod's noise: 120x80, four octaves, each from a new seed."""

import time

import numpy as np
import tcod

import procgen_lab as lab

KINDS = {"simplex_smooth": "SIMPLEX", "simplex": "SIMPLEX", "perlin": "PERLIN"}  # tcod has neither value nor cellular
GOAL = 4.4


def _ours(kind, seed):
    return lab.Noise(kind, seed=seed, frequency=0.04, octaves=4).grid(120, 80)


def _peer(kind, seed):
    noise = tcod.noise.Noise(2, tcod.noise.Algorithm[KINDS[kind]], tcod.noise.Implementation.FBM, octaves=4, seed=seed)
    return noise.sample_ogrid([np.arange(80) * 0.04, np.arange(120) * 0.04])


def compare(rounds=15, seeds=20):
    """Rows of label, our seconds, the peer's seconds and the ratio to reach. Each time is the best of the rounds."""
    rows = []
    for kind in KINDS:
        times = {_ours: [], _peer: []}
        for _ in range(rounds):
            for run, taken in times.items():
                start = time.process_time()
                for seed in range(seeds):
                    run(kind, seed)
                taken.append((time.process_time() - start) / seeds)
        rows.append((f"Noise 120x80, four octaves, {kind}", min(times[_ours]), min(times[_peer]), GOAL))
    return rows
