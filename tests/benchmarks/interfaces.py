"""Files, adapters and commands at three sizes: `python -m tests.benchmarks.interfaces`."""

import contextlib
import io
import itertools
import tempfile
from pathlib import Path

import numpy as np
from pymoo.core.population import Population
from pymoo.core.problem import Problem
from ribs.archives import GridArchive

import mutatis as mt
from mutatis.cli import app
from mutatis_contrib.adapters import deap, pymoo, pyribs
from mutatis_contrib.adapters.members import to_rows
from tests.benchmarks.shapes import random_graphs
from tests.benchmarks.sweep import least_seconds

COUNTS = (1, 200, 2000)
PLAN, RNG, NAMES = mt.Mutator("basic"), np.random.default_rng(1), itertools.count()


def command(*arguments):
    def call():
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            words = [str(each).replace("NEW", f"new{next(NAMES)}") for each in arguments]
            assert not app(words, standalone_mode=False)

    return call


def file_doors(genomes, name, format=None, *, reads=True):
    mt.save(genomes, name, format=format)
    yield f"save {format or Path(name).suffix}", lambda: mt.save(genomes, name, format=format)
    if reads:
        yield f"load {format or Path(name).suffix}", lambda: mt.load(name)


def host_doors(genomes):
    rows, count = to_rows(genomes), len(genomes)
    operators = deap.Operators(PLAN, genomes, seed=1)
    people = operators.create(deap.Individual, count)
    yield "DEAP", lambda: [each[0] for (each,) in [operators.mutate(p) for p in people]]
    mutation, problem, parents = (
        pymoo.Mutation(PLAN, genomes.encoding),
        Problem(n_var=1),
        Population.new(X=rows),
    )
    yield "pymoo", lambda: mutation(problem, parents, random_state=RNG)
    archive = GridArchive(solution_dim=1, solution_dtype=object, dims=[count], ranges=[(0, 1)])
    archive.add(rows, np.zeros(count), RNG.random((count, 1)))
    yield "pyribs", pyribs.Emitter(archive, PLAN, genomes.encoding, batch_size=count, seed=1).ask


def interfaces(count):
    genomes, large = random_graphs(count, 20, 50), random_graphs(1, 20 * count, 50 * count)
    yield from file_doors(genomes, "a.json")
    yield from file_doors(genomes, "a.npz")
    yield from file_doors(large, "neat.json", "neat-python")
    for name in ("a.dot", "a.graphml", "a.onnx"):
        yield from file_doors(large, name, reads=False)
    yield from host_doors(genomes)
    yield "`check`", command("check", "a.npz")
    yield "`candidates`", command("candidates", "a.npz", "--operator", "remove_edge")
    yield "`mutate`", command("mutate", "a.npz", "--operator", "basic", "--out", "NEW.npz")
    run = ["run", "rastrigin", "--seed", 1, "--generations", count, "--out"]
    command(*run, f"run{count}")()
    yield "`run`", command(*run, "NEW")
    yield "`diff`", command("diff", f"run{count}", f"run{count}")
    yield "`report`", command("report", f"run{count}")


with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    seconds = {}
    for count in COUNTS:
        for name, call in interfaces(count):
            if count == 1:
                call()
            seconds.setdefault(name, []).append(least_seconds(call))
print(f"| Interface | {' | '.join(f'ms, {count:,}' for count in COUNTS)} |\n| --- |{' ---: |' * 3}")
for name, times in seconds.items():
    print(f"| {name} | {' | '.join(f'{1e3 * each:,.1f}' for each in times)} |")
