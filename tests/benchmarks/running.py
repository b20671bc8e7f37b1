"""How studies run."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time

import procgen_lab as lab
from procgen_lab import generators as g
from tests.benchmarks.goal import Goal
from tests.studies.test_executors import LOOPBACK


def seconds(what, seeds, clock=time.perf_counter, **options):
    began = clock()
    lab.study(what, seeds, **options)
    return clock() - began


@lab.step
def nothing(canvas, rng):
    pass


def sweep_overhead():
    """The time of 100 recipes by 200 seeds over that of one recipe by 20,000."""
    sweep = g.bsp().vary(width=range(75, 85), height=range(55, 65))
    return min(seconds(sweep, 200) for _ in range(3)) / min(seconds(g.bsp(), 20_000) for _ in range(3))


def ctrl_c_seconds(tries=3):
    """The longest wait from Ctrl-C to the prompt: on threads, with a store, in plain Python and with a timeout."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    seconds(g.bsp() | nothing(), 100)
    waits, sent = [], []

    def press():
        sent.append(time.perf_counter())
        os.kill(os.getpid(), signal.SIGINT)

    for attempt in range(tries):
        with tempfile.TemporaryDirectory() as folder:
            ways = (g.bsp(), {}), (g.bsp(), {"store": folder}), (g.bsp() | nothing(), {}), (g.bsp(), {"timeout": 5})
            for what, options in ways:
                threading.Timer(2.5 + 0.23 * attempt, press).start()
                try:
                    lab.study(what, 10_000_000, **options)
                except lab.Interrupted:
                    waits.append(time.perf_counter() - sent[-1])
    return max(waits)


def plain_step_microseconds(seeds=20_000):
    """What a plain-Python step that does nothing adds to each level."""
    without, added = (
        min(seconds(what, seeds, time.process_time, workers=1) for _ in range(3))
        for what in (g.bsp(), g.bsp() | nothing())
    )
    return (added - without) / seeds * 1e6


NOTEBOOK = """
import time
import procgen_lab as lab
from procgen_lab import generators as g

@lab.step
def slow(canvas, rng):
    sum(i * i for i in range(200_000))

def seconds(seeds, workers):
    began = time.perf_counter()
    lab.study(g.bsp() | slow(), seeds, workers=workers)
    return time.perf_counter() - began

seconds(2, 1)
"""


def two_processes_in_a_kernel(seeds=1000):
    """How many times faster a slow step of a notebook runs on two cores than on one, start-up included."""
    from jupyter_client.manager import run_kernel

    with run_kernel() as kernel:
        asked = {"ratio": f"seconds({seeds}, 1) / seconds({seeds}, 2)"}
        reply = kernel.execute_interactive(NOTEBOOK, user_expressions=asked, output_hook=lambda message: None)
    return float(reply["content"]["user_expressions"]["ratio"]["data"]["text/plain"])


def dask_over_threads(seeds=1_000_000):
    """The time on a running Dask cluster with a worker for each core, over that on threads."""
    from distributed import Client, LocalCluster

    seconds(g.bsp(), 100)
    threads = seconds(g.bsp(), seeds)
    with (
        LocalCluster(n_workers=os.process_cpu_count(), threads_per_worker=1, **LOOPBACK) as cluster,
        Client(cluster) as client,
    ):
        return seconds(g.bsp(), seeds, executor=client) / threads


def stored_peak_mebibytes(seeds=10_000_000):
    """The most memory that a process takes to run these seeds to a store, as Linux reports it.

    `ru_maxrss` would not do: a child inherits its parent's.
    """
    code = (
        "import sys, procgen_lab as lab; from procgen_lab import generators as g;"
        f"lab.study(g.bsp(), {seeds}, store=sys.argv[1]); print(open('/proc/self/status').read())"
    )
    with tempfile.TemporaryDirectory() as folder:
        status = subprocess.check_output([sys.executable, "-c", code, folder], text=True)
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def goals():
    yield Goal("A sweep of 100 recipes by 200 seeds, over one of 20,000", sweep_overhead(), "x")
    yield Goal("From Ctrl-C to the prompt, at worst", ctrl_c_seconds(), "s", most=0.2)
    yield Goal("What a plain-Python step adds to a level", plain_step_microseconds(), "us", most=30)
    yield Goal("A slow step of a notebook, two cores against one", two_processes_in_a_kernel(), "x", least=1.7)
    yield Goal("A million seeds on Dask, over the time on threads", dask_over_threads(), "x", most=1.5)
    yield Goal("Peak memory of ten million seeds to a store", stored_peak_mebibytes(), "MiB", most=1024)
