"""What a second process buys, and what the automatic choice costs."""

import subprocess
import sys
import time

import numpy as np

import mutatis as mt
from mutatis.kernels.threads import usable_cpus
from mutatis.parallel.dispatcher import Dispatcher
from tests.benchmarks.graphs import GRAPH_CHILD, flat_population, population
from tests.benchmarks.plain_split import AddEdge, Split, SplitByRows
from tests.benchmarks.timing import Job, compare, race

TWO = {"workers": 2, "executor": "processes"}


def spin(turns):
    total = 0
    for turn in range(turns):
        total += turn % 7
    return total


def turns_in_ten_milliseconds():
    return int(0.01 / race({"spin": Job(lambda: spin(10_000), 10_000)})["spin"])


def two_against_one():
    parents, rng, turns = population("M"), np.random.default_rng(1), turns_in_ten_milliseconds()

    def mutating(operator):
        return lambda **place: Job(lambda: mt.Mutator(operator).mutate(parents, rng, **place), 1000)

    def scoring(**place):
        evaluator = mt.Evaluator(lambda network, rng: spin(turns), **place)
        return Job(lambda: evaluator(parents[:150], np.arange(150)), 150)

    def bare(**place):
        work = lambda span: (turns * (span.stop - span.start),)  # noqa: E731
        return Job(lambda: Dispatcher(**place).map(spin, 96, work), 96)

    for work, job, target in (
        ("a bare loop, for the machine's limit", bare, None),
        ("a 10 ms fitness function", scoring, 1.8),
        ("a plain add_edge, M", mutating(AddEdge), 1.8),
        ("a plain split that reads every row, M", mutating(SplitByRows), 1.8),
        ("a plain split, M", mutating(Split), 1.8),
    ):
        seconds = race({"ours": job(**TWO), "one worker": job(workers=1)})
        yield compare(f"two processes: {work}", "µs an item", seconds, "one worker", target)


def beside_busy_cores():
    """Other processes spin on all cores but one. Losses are rare long waits, so means are used."""
    rng, flat = np.random.default_rng(1), flat_population()
    small, large = population("S"), population("M")
    gaussian, endless = mt.Mutator("gaussian"), {"evaluations": None, "target": None}
    works = {
        "graph child, S": lambda n: GRAPH_CHILD.mutate(small, rng, workers=n),
        "graph child, M": lambda n: GRAPH_CHILD.mutate(large, rng, workers=n),
        "flat Gaussian": lambda n: gaussian.mutate(flat, rng, workers=n),
        "cnn-neat brood, S": lambda n: mt.propose_batch(small[:100], rng, workers=n),
        "a run of rastrigin": lambda n: mt.evolve("rastrigin", seed=1, generations=20, workers=n),
        "a run of double-pole": lambda n: mt.evolve(
            "double-pole", seed=1, generations=20, workers=n, **endless
        ),
    }
    command = [sys.executable, "-c", "while True: pass"]
    spinners = [subprocess.Popen(command) for _ in range(usable_cpus() - 1)]
    try:
        for work, call in works.items():
            seconds = _means({"ours": lambda c=call: c(None), "one thread": lambda c=call: c(1)})
            line = compare(f"other cores busy: {work}", "ms a call", seconds, "one thread", 0.9)
            yield line._replace(one_thread=None)
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


def _means(calls, rounds=3, seconds_a_round=1.0):
    """A turn is as long as the threads' longest rest, so that none is sat out in another's turn."""
    spent = {name: np.zeros(2) for name in calls}
    for call in calls.values():
        call()
    for _ in range(rounds):
        for name, call in calls.items():
            deadline = time.perf_counter() + seconds_a_round
            while (start := time.perf_counter()) < deadline:
                call()
                spent[name] += time.perf_counter() - start, 1
    return {name: seconds / count for name, (seconds, count) in spent.items()}


def automatic_against_one():
    rng, small, large = np.random.default_rng(1), population("S")[:20], population("M")
    works = {
        "basic, 20 at S": lambda n: mt.preset("basic").mutate(small, rng, workers=n),
        "basic, 1,000 at M": lambda n: mt.preset("basic").mutate(large, rng, workers=n),
        "a plain operator, 20 at S": lambda n: mt.Mutator(Split).mutate(small, rng, workers=n),
        "a plain operator, 1,000 at M": lambda n: mt.Mutator(Split).mutate(large, rng, workers=n),
        "a run with a quick fitness": lambda n: mt.evolve(
            lambda net, _: net([1] * 4)[0], small.encoding, seed=1, generations=5, workers=n
        ),
    }
    for work, call in works.items():
        seconds = race(
            {
                name: Job(lambda n=n, call=call: call(n), 1)
                for name, n in (("ours", 0), ("one thread", 1))
            }
        )
        yield compare(f"workers=0: {work}", "ms a call", seconds, "one thread", 0.91)._replace(
            one_thread=None
        )
