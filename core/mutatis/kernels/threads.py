"""Runs a kernel on several threads, each over its own range of genomes."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from functools import cache
from typing import Any

# Waking a thread and hearing back from it costs about half of this.
_LEAST_NANOSECONDS_A_THREAD = 100_000

thread_limit: ContextVar[int] = ContextVar("thread_limit", default=0)


def usable_cpus() -> int:
    """How many CPUs this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(usable_cpus(), thread_name_prefix="mutatis")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # Threads do not survive a fork.


def spread(
    kernel: Callable[..., Any],
    count: int,
    nanoseconds: float,
    *arguments: Any,
    scratch: Callable[[], Any] | None = None,
) -> list[Any]:
    """Call `kernel(*arguments, start, stop)` on ranges that together cover `range(count)`.

    `nanoseconds` estimates the whole job; a small one stays on the calling thread. Each range
    gets its own `scratch()`, passed before `start`. Returns what each call returned.
    """

    def run(start: int, stop: int) -> Any:
        if scratch is None:
            return kernel(*arguments, start, stop)
        return kernel(*arguments, scratch(), start, stop)

    threads = min(count, int(nanoseconds // _LEAST_NANOSECONDS_A_THREAD))
    if threads > 1:
        threads = min(threads, thread_limit.get() or usable_cpus())
    if threads <= 1:
        return [run(0, count)]
    ranges = [(count * i // threads, count * (i + 1) // threads) for i in range(threads)]
    futures = [_pool().submit(run, *span) for span in ranges[1:]]
    results = [run(*ranges[0])]
    # A range that no thread has picked up is quicker done here than waited for.
    for future, span in zip(futures, ranges[1:], strict=True):
        results.append(run(*span) if future.cancel() else future.result())
    return results
