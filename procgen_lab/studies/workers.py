"""Handing blocks of seeds to workers, and getting their rows back in order."""

import os
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from procgen_lab.core.seeds import Seeds
from procgen_lab.studies.rows import Questions, Rows, Source, evaluate

BLOCK_BYTES = 8 << 20  # of tiles
BLOCK_SECONDS = 0.04  # long enough to hide the interpreter's share, short enough to stop at once


def _timed(source: Source, seeds: range | Seeds, questions: Questions) -> tuple[Rows, float]:
    began = time.thread_time()
    return evaluate(source, seeds, questions), time.thread_time() - began


def work(source: Source, seeds: range | Seeds, questions: Questions, workers: int | None) -> Iterator[Rows]:
    """The rows of these seeds, block by block. Only a few blocks are under way at once, so closing this is quick.

    Blocks grow as their cost becomes known. No result depends on their size.
    """
    workers = workers or os.process_cpu_count() or 1
    pool = ThreadPoolExecutor(workers, thread_name_prefix="study")
    window: deque[Future[tuple[Rows, float]]] = deque()
    taken, size = 0, 1
    try:
        while window or taken < len(seeds):
            while taken < len(seeds) and len(window) < 2 * workers:
                window.append(pool.submit(_timed, source, seeds[taken : taken + size], questions))
                taken += size
            rows, seconds = window.popleft().result()
            by_time = int(len(rows.seeds) * BLOCK_SECONDS / max(seconds, 1e-6))
            size = max(1, min(by_time, BLOCK_BYTES // rows.level_bytes, (len(seeds) - taken) // workers + 64))
            yield rows
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
