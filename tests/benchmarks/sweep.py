"""Every operator and decoder on every shape, to find the costs that grow faster than their jobs.

Run as a module, it prints every figure. Its arguments, if any, choose operators and decoders.
"""

import sys
import time
from functools import cache

import numpy as np

import mutatis as mt
from mutatis.extension import Decoder, discovery
from tests.benchmarks.shapes import SHAPES
from tests.benchmarks.timing import Line

# (genomes, a factor on their size)
JOBS = {"one genome": (1, 1), "usual": (100, 1), "more": (1000, 1), "larger": (100, 10)}
# Ten times the job may take up to twice ten times as long, because it falls out of the caches.
MOST_GROWTH = 20
# These make Python objects for each gene, so fewer genomes give the same figure.
SLOW_DECODERS = ("torch", "networkx")


@cache
def _parents(shape, count, size):
    parents = SHAPES[shape](count, size)
    return parents, parents[np.roll(np.arange(count), count // 2 + 1)]


def _mutation(name, parents, mates):
    operator, rng = mt.operator(name), np.random.default_rng(1)
    if operator.misfit(parents.encoding):
        return None
    mutator = mt.Mutator(operator)
    return lambda: mutator.mutate(parents, rng, mates=mates)


def _decoding(name, parents, _):
    decoder = Decoder.named(name, {})
    if decoder.misfit(parents.encoding):
        return None
    if name in SLOW_DECODERS:
        few = parents[::20]
        return lambda: list(mt.decode(few, decoder))
    if name == "array":
        return lambda: mt.decode(parents, decoder)
    inputs = parents.encoding.sample_inputs(np.random.default_rng(1))
    return lambda: mt.decode(parents, decoder)(inputs)


def least_seconds(call):
    """Of three runs or more, or of one that is slow."""
    times = []
    while sum(times) < (0.01 if len(times) >= 3 else 1):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def measure(only=()):
    """Yield (component, shape, seconds by job)."""
    for kind, prepare in (("operator", _mutation), ("decoder", _decoding)):
        for name in (plugin.name for plugin in discovery.built_in(kind)):
            for shape in SHAPES if name in only or not only else ():
                if warm_up := prepare(name, *_parents(shape, *JOBS["usual"])):
                    warm_up()
                    calls = {job: prepare(name, *_parents(shape, *JOBS[job])) for job in JOBS}
                    yield name, shape, {job: least_seconds(call) for job, call in calls.items()}


def _growth(seconds):
    job = max(("more", "larger"), key=seconds.get)
    return seconds[job] / seconds["usual"], job


def worst_growth():
    """For each operator and decoder, the shape on which ten times the job costs it most."""
    worst = {}
    for name, shape, seconds in measure():
        worst[name] = max(worst.get(name, ()), (*_growth(seconds), shape))
    for name, (growth, job, shape) in worst.items():
        work = f"{name}, ten times {job}: {shape}"
        yield Line(work, "times as long", growth, None, "limit", MOST_GROWTH, 1)


if __name__ == "__main__":
    print(f"| Component | Shape | {' | '.join(f'ms, {job}' for job in JOBS)} | Growth |")
    print(f"| --- | --- |{' ---: |' * (len(JOBS) + 1)}")
    for name, shape, seconds in measure(sys.argv[1:]):
        costs, growth = " | ".join(f"{s * 1e3:,.2f}" for s in seconds.values()), _growth(seconds)[0]
        flag = ", more than its job" * (growth > MOST_GROWTH)
        print(f"| {name} | {shape} | {costs} | {growth:.0f}{flag} |", flush=True)
