"""The tuning that reaches the whole process. `MUTATIS_NO_TUNING=1` turns it all off."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager

TUNING = os.environ.get("MUTATIS_NO_TUNING", "0") in ("", "0")


@contextmanager
def collector_paused() -> Iterator[None]:
    """Compiling makes so many objects that the collector would scan the heap over and over."""
    pausing = TUNING and gc.isenabled()
    if pausing:
        gc.disable()
    try:
        yield
    finally:
        if pausing:
            gc.enable()
