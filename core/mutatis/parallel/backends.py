"""The places where chunks can run, behind one small interface."""

import os
import secrets
import shutil
import sys
import tempfile
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any

import attrs

from mutatis.errors import MutatisError
from mutatis.extension.modules import own_modules
from mutatis.parallel.serialisation import attempt, pack, perform


class Backend:
    """An executor that the caller owns. What all chunks share goes with each of them."""

    recovers = False  # Whether it works again after it has lost a worker.
    is_running = True  # Whether the cost of starting has been paid.
    in_flight = sys.maxsize  # The most chunks to have submitted at once.

    def __init__(self, executor: Executor, size: int) -> None:
        self.executor, self.size = executor, size

    def share(self, function: Callable[..., Any]) -> Any:
        """Prepare a function, with the data that it holds, for many calls of `submit`."""
        return pack(function)

    def submit(self, shared: Any, arguments: tuple[Any, ...]) -> Future[Any]:
        """Start one chunk. The future gives its `Outcome`, which may be packed."""
        return self.executor.submit(perform, shared, pack(arguments), [])

    def is_loss(self, error: BaseException) -> bool:
        """Whether an error from a future means that its worker died."""
        return isinstance(error, BrokenExecutor)

    def abandon(self) -> None:
        """Stop whatever is still running, if that is ours to stop."""


class Threads(Backend):
    """Threads of this process, to which nothing has to be sent."""

    def share(self, function: Callable[..., Any]) -> Any:
        return function

    def submit(self, shared: Any, arguments: tuple[Any, ...]) -> Future[Any]:
        return self.executor.submit(attempt, shared, arguments)


class _OwnThreads(Threads):
    """Threads that we keep between calls."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.forget()
        _kept.add(self)

    def forget(self) -> None:
        self.executor = ThreadPoolExecutor(self.size)


class _SharedFile:
    """Bytes that each worker reads once. The file goes when the last reference to this does."""

    def __init__(self, data: bytes) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="mutatis-"), secrets.token_hex(8))
        weakref.finalize(self, _remove, self.path.parent, os.getpid())
        self.path.write_bytes(data)


def _remove(folder: Path, owner: int) -> None:
    if os.getpid() == owner:  # A forked copy leaves it to the process that made it.
        shutil.rmtree(folder, ignore_errors=True)


class Pool(Backend):
    """Our own processes, kept between calls. loky starts them afresh, so nothing is forked."""

    recovers = True

    def __init__(self, size: int) -> None:
        # Only what is running is lost when a pool breaks, so little more than that is submitted.
        self.size, self.in_flight = size, 2 * size
        self._running: Any = None
        self._imported: dict[str, object] = {}
        self._surroundings: object = None
        self.forget()
        _kept.add(self)

    def forget(self) -> None:
        """After a fork: the workers are the parent's, and so is the job of ending them."""
        _inherited.append(self._running)
        self._lock, self._running, self.is_running = threading.Lock(), None, False

    def share(self, function: Callable[..., Any]) -> Any:
        self._renew_if_outdated()
        data = pack(function)
        return data if len(data) < 1 << 14 else _SharedFile(data)

    def _renew_if_outdated(self) -> None:
        """Workers keep the modules, the folder and the environment that they first had."""
        imported = {name: module.__spec__ for name, module in own_modules().items()}
        surroundings = Path.cwd(), dict(os.environ)
        # A module gets a new spec each time that it is imported or reloaded.
        is_reloaded = any(imported.get(name) is not old for name, old in self._imported.items())
        if is_reloaded or surroundings != self._surroundings:
            self.abandon()
        self._imported, self._surroundings = dict(imported), surroundings

    def submit(self, shared: Any, arguments: tuple[Any, ...]) -> Future[Any]:
        from mutatis.parallel.processes import start_pool

        with self._lock:
            executor = self._running = self._running or start_pool(self.size)
            self.is_running = True
        shared = str(shared.path) if isinstance(shared, _SharedFile) else shared
        future: Future[Any] = executor.submit(perform, shared, pack(arguments), list(sys.path))
        return future

    def is_loss(self, error: BaseException) -> bool:
        # The second is what other threads' chunks get when one of them abandons the pool.
        return isinstance(error, BrokenExecutor) or type(error).__name__ == "ShutdownExecutorError"

    def abandon(self) -> None:
        with self._lock:
            executor = self._running
            self._running, self.is_running = None, False
        if executor is not None:
            executor.shutdown(wait=True, kill_workers=True)


@attrs.define
class _OnCluster:
    data: bytes
    future: Any = None


class Cluster(Backend):
    """A Dask client. Its scheduler runs again what a lost worker held."""

    recovers = True

    def __init__(self, client: Any) -> None:
        self._client, self.executor = client, client.get_executor(pure=False)

    @cached_property
    def size(self) -> int:  # type: ignore[override]
        return max(sum(self._client.nthreads().values()), 1)

    def share(self, function: Callable[..., Any]) -> Any:
        return _OnCluster(pack(function))

    def submit(self, shared: Any, arguments: tuple[Any, ...]) -> Future[Any]:
        if shared.future is None or shared.future.cancelled():  # A restart cancels everything.
            # A task and not `scatter`, so that the scheduler can make it again.
            shared.future = self._client.submit(bytes, shared.data, pure=False)
        return super().submit(shared.future, arguments)

    def is_loss(self, error: BaseException) -> bool:
        from distributed import KilledWorker

        return isinstance(error, KilledWorker)


_own: dict[tuple[str, int], Backend] = {}
_kept: set[Pool | _OwnThreads] = set()
_inherited: list[object] = []  # Never collected, since that would signal the parent's workers.


def _forget_after_fork() -> None:
    for backend in _kept:
        backend.forget()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_after_fork)


def own_backend(kind: str, size: int) -> Backend:
    """Our "threads" or "processes" of this size, the same ones each time."""
    if (kind, size) not in _own:
        backend = Pool(size) if kind == "processes" else _OwnThreads(size)
        _own.setdefault((kind, size), backend)
    return _own[kind, size]


def backend_of(executor: Any, size: int) -> Backend:
    """The backend for what a user passed as `executor`."""
    if executor in ("threads", "processes"):
        return own_backend(executor, size)
    if hasattr(executor, "get_executor"):
        return Cluster(executor)
    if isinstance(executor, Executor):
        return (Threads if isinstance(executor, ThreadPoolExecutor) else Backend)(executor, size)
    raise MutatisError(
        'executor must be "threads", "processes", a concurrent.futures.Executor or a Dask Client; '
        f"got {executor!r:.60}."
    )
