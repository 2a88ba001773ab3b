"""The tuning that reaches the whole process. `MUTATIS_NO_TUNING=1` turns it all off."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

TUNING = os.environ.get("MUTATIS_NO_TUNING", "0") in ("", "0")

# glibc gives freed memory back to the system until it has seen a larger block freed, and the page
# faults of taking it again cost more than a mutation. So free the largest it counts, untouched.
if TUNING:
    np.empty(31 << 20, np.uint8)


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
