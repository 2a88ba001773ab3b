"""The same children and scores wherever the work runs, whatever happens to the workers.

The operators and fitness functions are local to this module, so they travel by value, as those of
a script or a notebook do.
"""

import functools
import json
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import attrs
import cloudpickle
import numpy as np
import psutil
import pytest

import mutatis as mt
from mutatis.extension import Observer
from mutatis.parallel import backends
from mutatis.parallel.chunks import cut
from mutatis.parallel.cluster import connect
from tests.benchmarks.plain_split import Split
from tests.plugins.encodings.test_conv import with_trained_kernels
from tests.samples import WIRED, grown

cloudpickle.register_pickle_by_value(sys.modules[__name__])
CALLER = os.getpid()
NUMBERED = mt.encoding("flat", genes=1, bounds=None).encode(np.arange(8.0)[:, None])


@pytest.fixture(scope="module")
def executors():
    spawn = multiprocessing.get_context("spawn")
    with (
        connect("local", 2) as client,
        ProcessPoolExecutor(2, spawn) as spawned,
        ThreadPoolExecutor(2) as threads,
    ):
        yield {"threads": threads, "pool": "processes", "spawned": spawned, "dask": client}
    backends.own_backend("processes", 2).abandon()


@pytest.fixture(params=["threads", "pool", "spawned", "dask"])
def anywhere(request, executors):
    return {"workers": 2, "executor": executors[request.param]}


@pytest.fixture(params=["pool", "dask"])
def recovering(request, executors):
    return {"workers": 2, "executor": executors[request.param]}


@pytest.fixture(scope="module")
def parents():
    return grown(WIRED["graph"], 30, np.random.default_rng(1))


def seeded(mutator, parents, **options):
    return mutator.mutate(parents, np.random.default_rng(1), **options)


def die_once(marker):
    """Kill this worker, the first time that any worker gets here."""
    if os.getpid() != CALLER and not Path(marker).exists():
        Path(marker).touch()
        os.kill(os.getpid(), signal.SIGKILL)


@attrs.frozen
class Fatal(Split):
    marker: str

    def moves(self, genome):
        if genome.index == 2:
            die_once(self.marker)
        return super().moves(genome)


def test_children_and_records_are_the_same_anywhere(parents, anywhere):
    steps = "gaussian", "union_crossover", mt.one_of([Split, "add_edge", "remove_edges"])
    mutator = mt.Mutator(*steps, constraints=mt.constraint("max_fan_in", limit=4))
    alone, shared = (
        seeded(mutator, parents, mates=parents[::-1], **o) for o in ({"workers": 1}, anywhere)
    )
    assert shared.children.digest() == alone.children.digest()
    assert list(shared.records) == list(alone.records)


def test_cones_are_the_same_anywhere(parents, anywhere):
    brood = {**mt.preset("cnn-neat").brood.kinds(parents.encoding), "plain": Split}
    alone, shared = (
        mt.propose_batch(
            parents[:5], np.random.default_rng(1), brood, depth=2, max_children=50, **options
        )
        for options in ({}, anywhere)
    )
    assert shared.children == alone.children
    assert list(shared.records) == list(alone.records)


def test_a_run_is_the_same_anywhere(anywhere):
    def digest(**options):
        plan = mt.Mutator("gaussian", mt.one_of([Split], 0.5))
        return mt.evolve(
            lambda net, rng: net([1, rng.random()])[0],
            WIRED["graph"],
            plan,
            seed=1,
            population=12,
            generations=3,
            **options,
        ).digest

    assert digest(**anywhere) == digest()


def test_workers_get_topology_only_and_observers_stay_here(rng, monkeypatch):
    class Counter(Observer):
        def observe(self, operator, genomes, moves):
            seen.extend(genomes.tolist())

    sent, seen, pack = [], [], backends.pack
    monkeypatch.setattr(backends, "pack", lambda value: sent.append(value) or pack(value))
    parents = with_trained_kernels(grown(WIRED["conv"], 8, rng))
    mutator = mt.Mutator("mutate_weights", observers=Counter())
    children = seeded(mutator, parents, workers=2, executor="processes").children
    assert [dict(message[0].attachments) for message in sent[1:]] == [{}] * len(cut(8, 2))
    assert all(
        children.attachments[handle] is array for handle, array in parents.attachments.items()
    )
    assert seen == list(range(8))


def test_a_tasks_data_reaches_each_worker_once(recovering, tmp_path):
    class Data:
        def __init__(self):
            self.values = np.arange(10_000.0)

        def __setstate__(self, state):
            vars(self).update(state)
            with (tmp_path / "arrivals").open("a") as file:
                print(os.getpid(), file=file)

    data = Data()
    evaluator = mt.Evaluator(lambda genes, rng: data.values[int(genes[0])], **recovering)
    for _ in range(3):
        assert evaluator(NUMBERED, np.arange(8))[0].tolist() == list(range(8))
    arrivals = (tmp_path / "arrivals").read_text().split()
    assert 1 <= len(arrivals) == len(set(arrivals)) <= 2


def test_an_exception_in_users_code_reaches_the_caller_with_its_genome(parents, anywhere, caplog):
    class Fussy(Split):
        def moves(self, genome):
            if genome == parents[17]:
                raise ZeroDivisionError
            return []

    with pytest.raises(ZeroDivisionError) as raised:
        seeded(mt.Mutator(Fussy), parents.replace(generation=parents.generation - 1), **anywhere)
    assert "genome 17" in raised.value.__notes__[0]
    with pytest.raises(ZeroDivisionError) as raised:
        mt.Evaluator(lambda genes, rng: 1 / float(genes[0] - 5), **anywhere)(NUMBERED, np.arange(8))
    assert "genome 5" in raised.value.__notes__[0]
    assert "pool_broke" not in caplog.text


def test_a_worker_that_lacks_a_package_names_it(parents, executors, install):
    install(
        "local",
        {},
        local_ops="from tests.benchmarks.plain_split import Split\nclass Local(Split): pass",
    )
    seeded(mt.Mutator("gaussian"), parents, workers=2, executor=executors["dask"])
    with pytest.raises(mt.MutatisError, match="lacks the package 'local_ops'"):
        seeded(mt.Mutator("local_ops:Local"), parents, executor=executors["dask"])
    assert seeded(mt.Mutator("local_ops:Local"), parents, workers=2, executor="processes").children


def test_a_worker_killed_during_mutation_changes_nothing(parents, recovering, tmp_path, caplog):
    children = seeded(mt.Mutator(Fatal(str(tmp_path / "died"))), parents, **recovering).children
    assert (tmp_path / "died").exists()
    assert children == seeded(mt.Mutator(Split), parents).children
    assert caplog.text.count("pool_broke") == (recovering["executor"] == "processes")


def test_a_worker_killed_during_evaluation_changes_nothing(recovering, tmp_path):
    def fitness(genes, rng):
        if genes[0] == 3:
            die_once(tmp_path / "died")
        return genes[0]

    assert mt.Evaluator(fitness, **recovering)(NUMBERED, np.arange(8))[0].tolist() == list(range(8))
    assert (tmp_path / "died").exists()


@pytest.mark.parametrize(("place", "fault"), [("pool", "kill"), ("pool", "hang"), ("dask", "hang")])
def test_a_genome_that_always_kills_or_hangs_its_worker_scores_worst(
    place, fault, executors, caplog
):
    def fitness(genes, rng):
        assert os.getpid() != CALLER
        if genes[0] == 6:
            time.sleep(600) if fault == "hang" else os._exit(1)
        return genes[0]

    executor = executors["dask"] if place == "dask" else None
    if executor:
        executor.run_on_scheduler(
            lambda dask_scheduler: setattr(dask_scheduler, "allowed_failures", 0)
        )
    evaluator = mt.Evaluator(
        fitness, workers=2, executor=executor, timeout=1 if fault == "hang" else None
    )
    np.testing.assert_array_equal(
        evaluator(NUMBERED, np.arange(8))[0], [0, 1, 2, 3, 4, 5, np.nan, 7]
    )
    assert "event=genome_scored_worst genome=6" in caplog.text


def test_code_stays_in_this_process_unless_workers_are_asked_for_and_it_is_slow(monkeypatch):
    def places(seconds, **options):
        evaluator = mt.Evaluator(lambda *_: time.sleep(seconds) or os.getpid() == CALLER, **options)
        return [set(evaluator(NUMBERED, np.arange(8))[0]) for _ in range(2)]

    monkeypatch.setattr("mutatis.parallel.dispatcher._SECONDS_TO_START", 0)
    monkeypatch.setattr("mutatis.parallel.dispatcher.usable_cpus", lambda: 2)
    assert places(0.02) == [{1}, {1}]
    assert places(0.02, workers=0) == [{1}, {0}]
    monkeypatch.setattr("mutatis.parallel.dispatcher._LEAST_SECONDS", 1000)
    assert places(0, workers=0) == [{1}, {1}]


def test_mistakes_name_their_cause(parents):
    lock = threading.Lock()
    with pytest.raises(mt.MutatisError, match="cannot be sent to another process"):
        mt.Evaluator(lambda *_: lock.locked(), workers=2)(NUMBERED, np.arange(8))
    with pytest.raises(mt.MutatisError, match="a timeout needs workers that are processes"):
        mt.Evaluator(lambda *_: 0, executor="threads", timeout=5)(NUMBERED, np.arange(8))
    with pytest.raises(mt.MutatisError, match="executor must be"):
        seeded(mt.Mutator("gaussian"), parents, executor="gpu")


def test_a_local_cluster_listens_on_loopback_only(executors):
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    listening = [c.laddr.ip for p in processes for c in p.net_connections() if c.status == "LISTEN"]
    assert len(listening) >= 4
    assert set(listening) == {"127.0.0.1"}


def test_the_command_takes_a_schedulers_address(executors, cli):
    def digest(*options):
        return json.loads(
            cli("run", "xor", "--seed", 1, "--generations", 2, "--json", *options).stdout
        )["digest"]

    assert digest("--scheduler", executors["dask"].scheduler.address) == digest()


@pytest.mark.parametrize(
    ("verb", "stop", "code"),
    [
        ("run", signal.SIGINT, 130),
        ("run", signal.SIGTERM, 130),
        ("compare", signal.SIGTERM, 130),
        ("run", signal.SIGKILL, -signal.SIGKILL),
    ],
)
def test_a_signal_stops_a_command_and_leaves_no_process_behind(verb, stop, code, tmp_path):
    (tmp_path / "slow.py").write_text(
        "import multiprocessing, pathlib, time\ndef fitness(*_):\n"
        "    if multiprocessing.current_process().name != 'MainProcess':\n"
        "        pathlib.Path('busy').touch()\n        time.sleep(600)\n    return 0"
    )
    command = [sys.executable, "-m", "mutatis", verb, "rastrigin", "--set", "task=slow:fitness"]
    command += ["--set", "encoding={name='flat', genes=2}", "--workers", "2"]
    command += ["--vary", "steps=gaussian,reset", "--evaluations", "150"] * (verb == "compare")
    # A suite that runs in the background would pass on its deafness to Ctrl-C.
    hearing = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    run = subprocess.Popen(
        command, cwd=tmp_path, start_new_session=True, stderr=subprocess.PIPE, preexec_fn=hearing
    )
    while run.poll() is None and not (tmp_path / "busy").exists():
        time.sleep(0.05)
    family = psutil.Process(run.pid).children(recursive=True)
    (os.killpg if stop == signal.SIGINT else os.kill)(run.pid, stop)
    assert b"Traceback" not in run.communicate(timeout=60)[1]
    assert run.returncode == code
    assert len(family) >= 2
    assert [p for p in psutil.wait_procs(family, timeout=20)[1] if p.status() != "zombie"] == []


def test_a_cpu_with_no_vector_units_gives_the_same_children(tmp_path):
    script = (
        "import numpy as np, mutatis as mt; rng = np.random.default_rng(1);"
        "steps = mt.operator('gaussian', rate=0.1), mt.operator('gaussian', rate=0.8), 'add_edge';"
        "parents = mt.encoding('graph', inputs=40, outputs=30, wiring='sparse').create(20, rng);"
        "print(mt.Mutator(*steps).mutate(parents, rng).children.digest())"
    )
    digests = [
        subprocess.run(
            [sys.executable, "-c", script], env=os.environ | cpu, capture_output=True, check=True
        ).stdout
        for cpu in ({}, {"NUMBA_CPU_NAME": "generic"})
    ]
    assert digests[0] == digests[1]
