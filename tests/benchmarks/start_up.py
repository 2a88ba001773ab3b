"""Whole processes, from start to exit."""

import os
import subprocess
import sys
import tempfile
import time

from tests.benchmarks.timing import Job, Line, compare, race

FIRST_RUN_SECONDS = 20


def _python(cache, *arguments):
    def run():
        with tempfile.TemporaryDirectory() as folder:
            environment = os.environ | {"NUMBA_CACHE_DIR": cache}
            command = [sys.executable, *arguments]
            subprocess.run(command, check=True, capture_output=True, cwd=folder, env=environment)

    return Job(run, 1)


def start_up():
    with tempfile.TemporaryDirectory() as cache:
        imports = {
            name: _python(cache, "-c", f"import {name}") for name in ("mutatis", "numpy", "numba")
        }
        seconds = race({"ours": imports["mutatis"], "import numpy": imports["numpy"]})
        yield compare("import mutatis", "ms", seconds, "import numpy", 1 / 2.5)

        xor, start = (
            _python(cache, "-m", "mutatis", "run", "xor", "--seed", "1"),
            time.perf_counter(),
        )
        xor.call()
        first = time.perf_counter() - start
        yield Line("mutatis run xor, compiling", "s", first, None, "limit", FIRST_RUN_SECONDS, 1)

        seconds = race({"ours": xor, "import numba": imports["numba"]})
        yield compare("mutatis run xor, warm", "ms", seconds, "import numba", 1 / 5)
