"""What travels to a worker and back. It goes as bytes that we pack, so any executor can carry it.

cloudpickle sends code from a script or a notebook by value, and unpacking inside the job turns a
missing package into an error that names it, where it would otherwise break the pool.
"""

import faulthandler
import os
import pickle
import socket
import sys
import threading
import time
import traceback
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from mutatis.errors import MutatisError
from mutatis.extension.pickling import dumps
from mutatis.kernels.threads import limited_to

_deadlines: dict[int, float] = {}  # By thread.
_deadlines_lock = threading.Lock()


class Outcome(NamedTuple):
    """What a job returned or raised, and how long it took."""

    value: Any
    error: BaseException | None
    seconds: float


def pack(value: Any) -> bytes:
    """A value as bytes."""
    try:
        return dumps(value)
    except (pickle.PicklingError, TypeError, AttributeError) as error:
        raise MutatisError(
            f"this work cannot be sent to another process: {error}. Make what cannot be pickled "
            'inside the function that uses it, or pass executor="threads".'
        ) from error


def process_name() -> str:
    """Tells this process from any other, on any machine."""
    return f"{socket.gethostname()}:{os.getpid()}"


def perform(shared: bytes | str, packed: bytes, search_path: list[str]) -> bytes:
    """On a worker: call `shared(*packed)`. `shared` is packed, or the name of a file that is."""
    sys.path += [folder for folder in search_path if folder not in sys.path]
    try:
        function, arguments = _unpack_once(shared), pickle.loads(packed)
    except ModuleNotFoundError as missing:
        message = (
            f"the worker {process_name()} lacks the package {missing.name!r}. Install it there."
        )
        return pack(Outcome(None, MutatisError(message), 0.0))
    outcome = attempt(function, arguments)
    if outcome.error is None:
        return pack(outcome)
    # A traceback does not survive pickling, and nor does every exception.
    trace = "".join(traceback.format_exception(outcome.error))
    try:
        error = pickle.loads(pack(outcome.error))
    except Exception:
        error = RuntimeError(f"{type(outcome.error).__name__}: {outcome.error}")
    if not isinstance(error, MutatisError):
        error.add_note(f"On the worker {process_name()}:\n{trace}")
    return pack(Outcome(None, error, outcome.seconds))


def attempt(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Outcome:
    """Run one chunk on one thread. An exception is its result, and no fault of the executor."""
    start = time.perf_counter()
    try:
        with limited_to(1):
            return Outcome(function(*arguments), None, time.perf_counter() - start)
    except Exception as error:
        return Outcome(None, error, time.perf_counter() - start)


@lru_cache(maxsize=2)  # One for mutation, and one for evaluation.
def _unpack_once(shared: bytes | str) -> Any:
    return pickle.loads(Path(shared).read_bytes() if isinstance(shared, str) else shared)


def within(seconds: float, caller: str, function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a function, and end this worker's process if it takes too long.

    Nothing milder stops code that hangs outside Python, and a dead worker is replaced.
    """
    if caller == process_name():
        raise MutatisError("a timeout needs workers that are processes of their own, not threads.")
    _set_deadline(time.monotonic() + seconds)
    try:
        return function(*arguments)
    finally:
        _set_deadline(None)


def _set_deadline(deadline: float | None) -> None:
    """A process has one such timer, so it is set for whichever thread is due first."""
    with _deadlines_lock:
        _deadlines.pop(threading.get_ident(), None)
        if deadline is not None:
            _deadlines[threading.get_ident()] = deadline
        if _deadlines:
            left = max(min(_deadlines.values()) - time.monotonic(), 1e-6)
            faulthandler.dump_traceback_later(left, exit=True, file=_nowhere())
        else:
            faulthandler.cancel_dump_traceback_later()


@cache
def _nowhere() -> int:
    return os.open(os.devnull, os.O_WRONLY)
