"""Runs a kernel on several threads, each over its own range of genomes.

Kernels last well under a millisecond, which is too short for `concurrent.futures`: a core that has
gone to sleep takes as long to wake. So these threads poll for a moment after each job, as OpenMP's
do, and the caller takes back any range that no thread has started.

On a busy machine a helper may lose its core in mid-range, and the caller then waits for longer than
the whole job would have taken. So each job's gain is measured, and after a loss the helpers rest.
"""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from queue import SimpleQueue
from typing import Any

import numpy as np

from mutatis.kernels.compiler import Array, kernel, read_shared
from mutatis.kernels.process import TUNING

_LEAST_NANOSECONDS_A_THREAD = 45_000  # About what handing over a range and its data costs.
_NANOSECONDS_TO_START = 21_000
# A short job's data is often in the caller's cache, which slows a core that does not share it.
_SHORT_JOB_NANOSECONDS = 2_000_000
_LEAST_PACE = 0.3
_POLLS = 3_000_000 if TUNING else 0  # About a millisecond.
# The caller holds the GIL until its own kernel starts, and a helper that asked sooner would sleep.
_POLLS_FOR_THE_GIL = 120_000  # About 12 µs.
# A rest is this many times the loss that led to it, so that losses take a fiftieth of the time.
_REST_A_LOSS = 50
_LONGEST_REST_SECONDS = 1.0
_MOST_CREDIT_SECONDS = 0.01  # Gains excuse this much loss, as an idle machine has hiccups too.
_LEAST_LOSS_SECONDS = 0.0005
_LONG_JOB_NANOSECONDS = 50_000_000  # Beside this, a wait for a core is nothing.
# Windows counts a thread's time in steps of 16 ms, which is too coarse.
_working_time = time.perf_counter if os.name == "nt" else time.thread_time

thread_limit: ContextVar[int] = ContextVar("thread_limit", default=0)


@contextmanager
def limited_to(workers: int) -> Iterator[None]:
    """Use at most this many threads for a while; 0 leaves the limit as it is."""
    token = thread_limit.set(workers or thread_limit.get())
    try:
        yield
    finally:
        thread_limit.reset(token)


def usable_cpus() -> int:
    """How many CPUs this process may use, within a container's quota."""
    return _within_quota(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 0)


@cache
def _within_quota(affinity: int) -> int:
    """Reading the quota is slow, so it is done again only when the affinity changes."""
    from loky import cpu_count

    return int(cpu_count())


def spread(
    work: Callable[..., Any],
    count: int,
    nanoseconds: float,
    *arguments: Any,
    scratch: Callable[[], Any] | None = None,
) -> list[Any]:
    """Call `work(*arguments, start, stop)` on ranges that together cover `range(count)`.

    `nanoseconds` estimates the whole job; a small one stays on the calling thread. Each range
    gets its own `scratch()`, passed before `start`. Returns what each call returned.
    """
    threads = int(nanoseconds // _LEAST_NANOSECONDS_A_THREAD)
    if (
        threads < 2
        or (nanoseconds < _LONG_JOB_NANOSECONDS and time.perf_counter() < _pool.rests_until)
        or (threads := min(count, threads, thread_limit.get() or usable_cpus())) < 2
    ):
        return [work(*arguments, scratch(), 0, count) if scratch else work(*arguments, 0, count)]
    # The others start late, so the caller takes a little more.
    lead = count * min(_NANOSECONDS_TO_START / nanoseconds, 0.25)
    short = nanoseconds < _SHORT_JOB_NANOSECONDS
    share = (count - lead) / (threads - 1 + (1 / _pool.pace if short else 1))
    jobs, stop = [], count
    for thread in range(threads - 1, 0, -1):
        start = int(count - (threads - thread) * share)
        jobs.append(_Job(work, arguments, scratch, start, stop))
        stop = start
    _pool.grow_to(len(jobs))
    began = time.perf_counter()
    _pool.offer(jobs)
    try:
        worked = _working_time()
        results = [_run(work, arguments, scratch, 0, stop)]
        worked = _working_time() - worked
        if short:
            _pool.adjust_pace(jobs)
    finally:
        for job in jobs:
            job.run()
    while jobs:
        job = jobs.pop()
        results.append(job.result())
        worked += job.seconds
    _pool.count_gain(worked - (time.perf_counter() - began))
    return results


def _run(work: Any, arguments: tuple[Any, ...], scratch: Any, start: int, stop: int) -> Any:
    return work(*arguments, scratch(), start, stop) if scratch else work(*arguments, start, stop)


class _Job:
    """One range of work, done by whichever thread gets to it first."""

    def __init__(self, *call: Any) -> None:
        self._unclaimed, self.seconds = {0: call}, 0.0
        self._outcome: SimpleQueue[tuple[Any, Exception | None]] = SimpleQueue()

    def run(self) -> None:
        if (call := self._unclaimed.pop(0, None)) is None:
            return
        try:
            began = _working_time()
            value = _run(*call)
            self.seconds = _working_time() - began
            self._outcome.put((value, None))
        except Exception as error:
            self._outcome.put((None, error))

    def done(self) -> bool:
        return not self._outcome.empty()

    def result(self) -> Any:
        if not self.done():
            _pool.watch()
        value, error = self._outcome.get()
        if error:
            raise error
        return value


class _ThreadPool:
    """The helper threads, started as they are first needed."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._jobs: SimpleQueue[_Job] = SimpleQueue()
        # Counters to poll, far enough apart not to share a cache line.
        self._offers, self._finishes, self._unread = np.zeros((3, 16), np.int64)
        self._size = 0
        self.pace = 1.0  # A helper's range in a short job, as a part of the caller's.
        self._credit = self.rests_until = 0.0

    def count_gain(self, seconds: float) -> None:
        """Note what threads saved on a job. Once they have lost more than that, they rest."""
        self._credit = min(self._credit + seconds, _MOST_CREDIT_SECONDS)
        if self._credit < -_LEAST_LOSS_SECONDS:
            rest = min(-self._credit * _REST_A_LOSS, _LONGEST_REST_SECONDS)
            self._credit, self.rests_until = 0.0, time.perf_counter() + rest

    def adjust_pace(self, jobs: list[_Job]) -> None:
        """Aim for four helpers in five to be done by the time that the caller is."""
        done = sum(map(_Job.done, jobs)) / len(jobs)
        self.pace = min(max(self.pace * (0.96 + 0.05 * done), _LEAST_PACE), 1.0)

    def grow_to(self, size: int) -> None:
        while self._size < size:
            self._size += 1
            self.watch(0)  # Compiled here, so that no helper is busy with it at exit.
            threading.Thread(target=self._serve, name="mutatis", daemon=True).start()

    def offer(self, jobs: list[_Job]) -> None:
        for job in jobs:
            self._jobs.put(job)
        self._offers[0] += 1

    def watch(self, polls: int = _POLLS) -> None:
        """Stay awake until some helper finishes, or for a moment."""
        _poll(self._unread, self._finishes, self._finishes.item(0), polls, 0)

    def _serve(self) -> None:
        while True:
            self._jobs.get().run()
            seen = self._offers.item(0)
            _poll(
                self._finishes, self._offers, seen, _POLLS * self._jobs.empty(), _POLLS_FOR_THE_GIL
            )


@kernel
def _poll(announced: Array, watched: Array, seen: int, polls: int, more: int) -> None:
    """Count up one counter, now that the GIL is free; and wait for another to change."""
    announced[0] += 1
    for _ in range(polls):
        if read_shared(watched) != seen:
            for _ in range(more):
                read_shared(watched)
            return


_pool = _ThreadPool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.reset)  # Threads do not survive a fork.
