import multiprocessing
import os
import subprocess
import sys
import threading
import time

import pytest

from mutatis.kernels import threads
from mutatis.kernels.threads import spread, thread_limit


@pytest.fixture(autouse=True)
def four_threads(monkeypatch):
    monkeypatch.setattr(threads, "_LONGEST_REST_SECONDS", 0)
    monkeypatch.setattr(threads._pool, "rests_until", 0)
    token = thread_limit.set(4)
    yield
    thread_limit.reset(token)


@pytest.mark.parametrize("count", [0, 1, 3, 1001])
def test_the_ranges_cover_the_work_once(count):
    assert [i for span in spread(range, count, 1e9) for i in span] == list(range(count))


@pytest.mark.parametrize("pace", [0.3, 0.71, 1])
def test_they_do_at_any_pace_of_the_helpers(pace, monkeypatch):
    for count in range(40):
        monkeypatch.setattr(threads._pool, "pace", pace)
        assert [i for span in spread(range, count, 1e6) for i in span] == list(range(count))


def test_helpers_that_lag_get_less_of_short_jobs_until_they_keep_up(monkeypatch):
    monkeypatch.setattr(threads, "_pool", pool := threads._ThreadPool())

    def callers_part(nanoseconds):
        return len([spread(range, 1000, nanoseconds) for _ in range(200)][-1][0]) / 1000

    monkeypatch.setattr(pool, "offer", lambda jobs: None)
    assert callers_part(1e6) > 0.5
    assert callers_part(1e9) == pytest.approx(0.25, abs=0.02)
    monkeypatch.setattr(pool, "offer", lambda jobs: [job.run() for job in jobs])
    assert callers_part(1e6) == pytest.approx(0.25, abs=0.02)


def test_helpers_rest_after_a_loss_that_their_gains_do_not_cover(monkeypatch):
    monkeypatch.setattr(threads, "_pool", pool := threads._ThreadPool())
    monkeypatch.setattr(threads, "_LONGEST_REST_SECONDS", 100)
    for gain in (0.004, -0.003):
        pool.count_gain(gain)
    assert pool.rests_until == 0
    assert (
        len(spread(lambda *_: time.sleep(0.2), 100, 1e6)) == 4
    )  # As if they had lost their cores.
    assert spread(range, 100, 1e6) == [range(100)]
    assert len(spread(range, 100, 1e9)) == 4
    pool.rests_until = time.perf_counter()
    assert len(spread(range, 100, 1e6)) == 4


def test_a_containers_quota_limits_the_threads(monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr("loky.backend.context._cpu_count_cgroup", lambda _: 3)
    try:
        assert threads.usable_cpus() == 3
    finally:
        threads._within_quota.cache_clear()


def test_the_tuning_of_the_whole_process_can_be_turned_off():
    script = """
import gc, tracemalloc, numba.extending
tracemalloc.start()
from mutatis.kernels import process, threads
with process.collector_paused():
    print(not gc.isenabled(), threads._POLLS > 0, tracemalloc.get_traced_memory()[1] > 31 << 20)
"""
    for off, tuned in (("", b"True"), ("1", b"False")):
        environment = os.environ | {"MUTATIS_NO_TUNING": off}
        printed = subprocess.check_output([sys.executable, "-c", script], env=environment)
        assert printed.split() == [tuned] * 3


def test_a_small_job_stays_on_the_calling_thread():
    assert spread(lambda *_: threading.get_ident(), 1000, 1e3) == [threading.get_ident()]


def test_an_error_on_another_thread_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        spread(lambda start, stop: 1 / (stop - 100), 100, 1e9)


def _all_four_meet():
    barrier = threading.Barrier(4, timeout=20)
    assert sorted(spread(lambda *_: barrier.wait(), 400, 1e9)) == [0, 1, 2, 3]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork here")
def test_threads_run_together_before_and_after_a_fork():
    _all_four_meet()
    child = multiprocessing.get_context("fork").Process(target=_all_four_meet)
    child.start()
    child.join(60)
    assert child.exitcode == 0
