"""Worker processes that can start from any process, and that never outlive it."""

# loky has no type information.
# mypy: disable-error-code="misc"

import multiprocessing
import os
import signal
import threading
import time
import weakref
from multiprocessing.util import Finalize
from typing import Any

from loky import ProcessPoolExecutor
from loky.backend.context import LokyContext
from loky.backend.process import LokyProcess

_IDLE_SECONDS = 300
_BEFORE_QUEUES_CLOSE = 100  # A priority among multiprocessing's exit handlers.
_starting = threading.Lock()


def start_pool(size: int) -> Any:
    """A loky executor of this many workers."""
    pool = ProcessPoolExecutor(
        size,
        context=_Context(),
        timeout=_IDLE_SECONDS,
        env={"PYTHONFAULTHANDLER": "0"},
        initializer=_begin,
        initargs=(os.getpid(),),
    )
    # Not `atexit`, which a child of `multiprocessing` skips, to wait for its own children.
    Finalize(pool, _end, (weakref.ref(pool),), exitpriority=_BEFORE_QUEUES_CLOSE)
    return pool


def _end(reference: weakref.ref[Any]) -> None:
    if (pool := reference()) is not None:
        pool.shutdown(wait=True, kill_workers=True)


def _begin(parent: int) -> None:
    # Ctrl-C reaches every process in the terminal; the caller alone should answer it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: int) -> None:
    # On Windows the parent may be a launcher, and a child is never handed to another.
    while os.name == "nt" or os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


class _Worker(LokyProcess):
    def start(self) -> None:
        """A daemon, such as a `Pool`'s worker, may have no children, for fear of orphans.

        These leave none, so they start from there too.
        """
        own = multiprocessing.current_process()
        with _starting:
            was_daemon = own.daemon
            own.daemon = self.daemon = False
            try:
                super().start()
            finally:
                own.daemon = was_daemon


class _Context(LokyContext):
    Process = _Worker
