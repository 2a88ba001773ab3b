"""What a command tells its user on stderr while it works."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from mutatis.log import logger

_SECONDS_BEFORE_A_BAR = 0.3
_SECONDS_BETWEEN_LINES = 5.0


def say(message: str) -> None:
    """One line on stderr."""
    print(message, file=sys.stderr, flush=True)


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(self.format(record))


@contextmanager
def feedback(*, verbose: bool = False) -> Iterator[None]:
    """Show the library's events, and say so if kernels have to be compiled."""
    from numba.core import event

    class Notice(event.Listener):  # type: ignore[misc]
        given = False

        def on_start(self, _: Any) -> None:
            if not self.given:
                self.given = True
                say("Compiling kernels. This happens once, and takes about 20 seconds.")

        def on_end(self, _: Any) -> None:
            pass

    handler = _Stderr(logging.INFO if verbose else logging.WARNING)
    logger.addHandler(handler)
    logger.setLevel(handler.level)
    try:
        with event.install_listener("numba:compile", Notice()):
            yield
    finally:
        logger.removeHandler(handler)


@contextmanager
def progress(title: str) -> Iterator[Callable[[float, str], None]]:
    """Yields `report(share done, detail)`. Long work gets a bar, or in a log a rare line."""
    on_terminal = sys.stderr.isatty()
    due = time.monotonic() + (_SECONDS_BEFORE_A_BAR if on_terminal else _SECONDS_BETWEEN_LINES)
    bar: Any = None

    def report(share: float, detail: str) -> None:
        nonlocal bar, due
        if time.monotonic() < due:
            return
        if not on_terminal:
            due = time.monotonic() + _SECONDS_BETWEEN_LINES
            say(f"{title}: {share:.0%}, {detail}")
            return
        bar = bar or stack.enter_context(_bar(title))
        bar.update(bar.task_ids[0], completed=share, detail=detail)

    with ExitStack() as stack:
        yield report


def _bar(title: str) -> Any:
    from rich import progress as rich
    from rich.console import Console

    bar = rich.Progress(
        rich.TextColumn("{task.description}", markup=False),
        rich.BarColumn(),
        rich.TaskProgressColumn(),
        rich.TextColumn("{task.fields[detail]}", markup=False),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    bar.add_task(title, total=1.0, detail="")
    return bar
