"""Cuts work into chunks, and gathers what becomes of each."""

import pickle
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from itertools import accumulate, pairwise
from typing import Any

from mutatis.parallel.backends import Backend
from mutatis.parallel.serialisation import Outcome

# Each round of chunks, one a worker, takes this share of the work. They shrink, so that no worker
# is left with much to do when the others have finished.
_ROUNDS = (0.5, 0.25, 0.125, 0.075, 0.05)


def cut(count: int, workers: int) -> list[slice]:
    """Spans that cover `range(count)`, in order."""
    shares = accumulate(share / workers for share in _ROUNDS for _ in range(workers))
    ends = dict.fromkeys([0, *(min(round(count * share), count) for share in shares), count])
    return [slice(start, stop) for start, stop in pairwise(ends)]


def gather(
    backend: Backend,
    shared: Any,
    spans: Sequence[slice],
    arguments: Callable[[slice], tuple[Any, ...]],
) -> list[Outcome | None]:
    """Each chunk's outcome: None if its worker died, or if an earlier failure spared it the work.

    After the first error or death no more chunks start, and those that are running finish.
    """
    outcomes: list[Outcome | None] = [None] * len(spans)
    running: dict[Future[Any], int] = {}
    waiting, broken = list(reversed(range(len(spans)))), False
    try:
        while waiting or running:
            while waiting and len(running) < backend.in_flight:
                chunk = waiting.pop()
                running[_submit(backend, shared, arguments(spans[chunk]))] = chunk
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                chunk, error = running.pop(future), future.exception()
                if error is not None and not backend.is_loss(error):
                    raise error
                result = None if error else future.result()
                outcome = outcomes[chunk] = (
                    pickle.loads(result) if isinstance(result, bytes) else result
                )
                broken |= error is not None
                if outcome is None or outcome.error:
                    waiting.clear()
    except BaseException:
        backend.abandon()
        for future in running:
            future.cancel()
        raise
    if broken:
        backend.abandon()
    return outcomes


def _submit(backend: Backend, shared: Any, arguments: tuple[Any, ...]) -> Future[Any]:
    try:
        return backend.submit(shared, arguments)
    except Exception as error:
        if not backend.is_loss(error):
            raise
        lost: Future[Any] = Future()
        lost.set_exception(error)
        return lost
