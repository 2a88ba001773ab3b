"""Decides where work runs. The clock is read here, but a result never depends on the place."""

import logging
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Executor
from typing import TYPE_CHECKING, Any, Protocol

import attrs

from mutatis import log
from mutatis.kernels.threads import limited_to, usable_cpus
from mutatis.settings import checked, whole

if TYPE_CHECKING:
    from mutatis.parallel.backends import Backend

_SECONDS_TO_START = 2.0
_LEAST_SECONDS = 0.015  # That a pool must save on a call.
_SECONDS_A_BYTE = 6e-9  # There and back.
_MOST_PACES = 256


@attrs.define
class _Pace:
    """What one kind of plain-Python work has cost so far."""

    seconds_an_item: float = 0.0
    seconds_forgone: float = 0.0  # What a running pool would have saved.


_paces: dict[Hashable, _Pace] = {}


class DaskClient(Protocol):
    def get_executor(self) -> Executor: ...


type ExecutorLike = str | Executor | DaskClient
"""Where work runs: "threads", "processes", a `concurrent.futures.Executor` or a Dask client."""


class Dispatcher:
    """A call's `workers` and `executor`."""

    def __init__(self, workers: int | None = None, executor: ExecutorLike | None = None) -> None:
        self.workers = None if workers is None else checked("mutatis", "workers", whole(0), workers)
        self.executor = executor

    @property
    def size(self) -> int:
        """How many workers there are."""
        return self.workers or usable_cpus()

    def named_backend(self) -> Backend | None:
        """The executor that the caller named, which is then always used."""
        if self.executor is None:
            return None
        from mutatis.parallel.backends import backend_of

        return backend_of(self.executor, self.size)

    def may_use_pool(self) -> bool:
        """Whether the caller has asked for workers. Only then does code leave its process."""
        return self.workers is not None and self.size > 1

    def pool_if_it_pays(self, kind: Hashable, count: int, nbytes: int) -> Backend | None:
        """Our pool, if work of this kind has been slow enough to repay sending it, and starting."""
        from mutatis.parallel.backends import own_backend

        pace, pool = _pace(kind), own_backend("processes", self.size)
        saving = pace.seconds_an_item * count * (1 - 1 / self.size) - nbytes * _SECONDS_A_BYTE
        if saving < _LEAST_SECONDS:
            return None
        # Starting waits until staying has cost many times as much, so it is never a large loss.
        pace.seconds_forgone += saving
        return pool if pool.is_running or pace.seconds_forgone > 5 * _SECONDS_TO_START else None

    def here(self, kind: Hashable, count: int, function: Callable[[], Any]) -> Any:
        """Do work in this process. If the caller gave workers, remember its pace."""
        if self.workers is None:
            return function()
        start = time.perf_counter()
        with limited_to(self.workers):
            result = function()
        remember(kind, count, time.perf_counter() - start)
        return result

    def map(
        self,
        function: Callable[..., Any],
        count: int,
        arguments: Callable[[slice], tuple[Any, ...]],
        slow: Hashable = None,
        weigh: Callable[[], int] = int,
    ) -> list[tuple[slice, Any]]:
        """`function(*arguments(span))` for spans that cover `range(count)`, with each span.

        `slow` is the kind of the work if it runs plain Python, and `weigh` gives the bytes to send.
        The function has no side effects, so what a worker does not finish is done here.
        """
        everything, backend = slice(0, count), self.named_backend()
        if backend is None and slow and self.may_use_pool():
            backend = self.pool_if_it_pays(slow, count, weigh())
        if backend is None or not count:
            return [(everything, self.here(slow, count, lambda: function(*arguments(everything))))]

        from mutatis.parallel.chunks import cut, gather

        with limited_to(self.workers or 0):
            spans = cut(count, backend.size)
            outcomes = gather(backend, backend.share(function), spans, arguments)
            for error in (outcome.error for outcome in outcomes if outcome and outcome.error):
                # Done whole, the work raises the same with the caller's genome numbers in it.
                function(*arguments(everything))
                raise error
            if lost := outcomes.count(None):
                log.event(logging.WARNING, "pool_broke", chunks_finished_in_caller=lost)
            else:
                remember(slow, count, sum(outcome.seconds for outcome in outcomes if outcome))
            done = zip(spans, outcomes, strict=True)
            return [(span, o.value if o else function(*arguments(span))) for span, o in done]


def _pace(kind: Hashable) -> _Pace:
    if len(_paces) > _MOST_PACES:
        _paces.clear()
    return _paces.setdefault(kind, _Pace())


def remember(kind: Hashable, count: int, seconds: float) -> None:
    """Note how long some work took on one core."""
    _pace(kind).seconds_an_item = seconds / max(count, 1)
