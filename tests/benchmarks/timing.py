"""How work is timed and compared."""

import gc
import statistics
import time
from collections.abc import Callable
from typing import NamedTuple

ROUNDS = 5
SECONDS_A_ROUND = 0.15


class Job(NamedTuple):
    """A call, and how many children, genes or rows it handles."""

    call: Callable[[], object]
    items: int


class Line(NamedTuple):
    """One comparison. It meets its target if `peer_cost / ours` is at least `target`."""

    work: str
    unit: str
    ours: float
    one_thread: float | None
    peer: str
    peer_cost: float
    target: float | None


def race(jobs):
    """Each job's median seconds an item. Jobs take turns, so that all meet the same machine."""
    samples = {name: [] for name in jobs}
    for job in jobs.values():
        job.call()  # Compiles, and fills caches.
    gc.collect()
    gc.freeze()  # Or a peer that allocates pays for scanning every other contender's objects.
    for _ in range(ROUNDS):
        for name, job in jobs.items():
            deadline = time.perf_counter() + SECONDS_A_ROUND
            while (start := time.perf_counter()) < deadline:
                job.call()
                samples[name].append((time.perf_counter() - start) / job.items)
    gc.unfreeze()
    return {name: statistics.median(times) for name, times in samples.items()}


def ours(call, items):
    """Our job with the default threads, and with one. `call` takes `workers`."""
    return {"ours": Job(lambda: call(None), items), "one thread": Job(lambda: call(1), items)}


def compare(work, unit, seconds, peer, target):
    """The line that sets us against one peer."""
    factor = {"ns": 1e9, "µs": 1e6, "ms": 1e3}[unit.split()[0]]
    costs = {name: value * factor for name, value in seconds.items()}
    return Line(work, unit, costs["ours"], costs.get("one thread"), peer, costs[peer], target)
