"""Workers that are kept between calls run today's code, and work from any process."""

import importlib
import multiprocessing
import subprocess
import sys
import time

import numpy as np
import pytest

import mutatis as mt
from mutatis.parallel import backends

NUMBERED = mt.encoding("flat", genes=1, bounds=None).encode(np.arange(4.0)[:, None])


def scores(fitness, **options):
    return mt.Evaluator(fitness, **options)(NUMBERED, np.arange(4))[0].tolist()


def test_a_reloaded_module_a_new_folder_and_a_new_environment_reach_the_pool(tmp_path, monkeypatch):
    source = "import os\ndef fitness(*_): return {} + int(os.environ['GAIN']) + len(os.listdir())"
    (tmp_path / "kept_fit.py").write_text(source.format(100))
    (tmp_path / "empty").mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("GAIN", "10")
    monkeypatch.chdir(tmp_path / "empty")
    module = importlib.import_module("kept_fit")
    try:
        assert scores(module.fitness, workers=2) == [110] * 4
        pool = backends.own_backend("processes", 2)._running
        assert scores(module.fitness, workers=2) == [110] * 4
        assert backends.own_backend("processes", 2)._running is pool
        (tmp_path / "kept_fit.py").write_text(source.format(2000))
        assert scores(importlib.reload(module).fitness, workers=2) == [2010] * 4
        monkeypatch.setenv("GAIN", "20")
        monkeypatch.chdir(tmp_path)
        assert scores(module.fitness, workers=2) == scores(module.fitness)
    finally:
        del sys.modules["kept_fit"]
        backends.own_backend("processes", 2).abandon()


FORKING = """
import multiprocessing, os
import numpy as np, mutatis as mt

data = np.arange(10_000.0)  # Enough to be shared through a file.
genomes = mt.encoding("flat", genes=1, bounds=None).encode(np.arange(4.0)[:, None])
def fitness(genes, rng):
    return data[int(genes[0])]
kept = [mt.Evaluator(fitness, workers=2, executor=each) for each in ("processes", "threads")]
def work(_=None):
    for evaluator in (*kept, mt.Evaluator(fitness, workers=2)):
        assert evaluator(genomes, np.arange(4))[0].tolist() == [0, 1, 2, 3]

work()
fork = multiprocessing.get_context("fork")
child = fork.Process(target=work)
child.start()
child.join()
assert child.exitcode == 0
with fork.Pool(1) as pool:
    pool.map(work, [0])
work()
"""


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork here")
def test_workers_serve_a_forked_process_and_a_pools_worker_and_then_end():
    done = subprocess.run([sys.executable, "-c", FORKING], capture_output=True, timeout=200)
    assert done.returncode == 0, done.stderr.decode()


@pytest.fixture(scope="module")
def threaded_dask():
    from distributed import Client, LocalCluster

    on_loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    on_loopback["worker_dashboard_address"] = "127.0.0.1:0"
    with (
        LocalCluster(n_workers=1, threads_per_worker=2, **on_loopback) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        client.run_on_scheduler(
            lambda dask_scheduler: setattr(dask_scheduler, "allowed_failures", 0)
        )
        yield client


def test_a_timeout_fires_on_a_dask_worker_with_several_threads(threaded_dask):
    def fitness(genes, rng):
        time.sleep(30 if genes[0] == 0 else 0.1)
        return genes[0]

    np.testing.assert_array_equal(
        scores(fitness, executor=threaded_dask, timeout=1.5), [np.nan, 1, 2, 3]
    )


def test_an_evaluator_outlives_a_restart_of_its_cluster(threaded_dask):
    evaluator = mt.Evaluator(lambda genes, rng: genes[0], executor=threaded_dask)
    for _ in range(2):
        assert evaluator(NUMBERED, np.arange(4))[0].tolist() == [0, 1, 2, 3]
        threaded_dask.restart()
