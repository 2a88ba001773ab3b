"""MultiNEAT's jobs. There are none unless `MULTINEAT_PYTHON` names a Python that has it."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import mutatis as mt
from tests.benchmarks.graphs import SIZES, population
from tests.benchmarks.timing import Job

# Mutatis has the allocator keep freed memory. Without the same, MultiNEAT takes half as long again.
KEEP_MEMORY = {"MALLOC_TRIM_THRESHOLD_": str(62 << 20), "MALLOC_MMAP_THRESHOLD_": str(31 << 20)}


def child(name):
    parents = population(name)[: 5 * SIZES[name].for_python_peers]
    return _running("child", parents, len(parents))


def crossover(name, mates):
    count = 5 * SIZES[name].for_python_peers // (10 if name == "L" else 1)
    return _running("crossover", mt.concatenate([population(name)[:count], mates[:count]]), count)


@contextmanager
def _running(job, genomes, children):
    if not (python := os.environ.get("MULTINEAT_PYTHON")):
        print("To time MultiNEAT, set MULTINEAT_PYTHON to a Python that has it.", file=sys.stderr)
        yield {}
        return
    script, pipe = Path(__file__).with_name("multineat_process.py"), subprocess.PIPE
    command, variables = [python, "-P", script], os.environ | KEEP_MEMORY
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=variables) as peer:
        print(json.dumps([job, [*_texts(genomes)]]), file=peer.stdin)

        def call():
            print(file=peer.stdin, flush=True)
            assert peer.stdout.readline() == "\n"

        yield {"MultiNEAT": Job(call, children)}


def _texts(genomes):
    """The genomes in MultiNEAT's format. Equal edges get equal innovations."""
    inputs, ports = genomes.encoding.inputs, genomes.encoding.inputs + genomes.encoding.outputs
    neurons, innovations = {}, {}
    for genome in genomes:
        lines = ["GenomeStart 0"]
        for node in genome.nodes:
            kind, depth = (1, 0) if node.id < inputs else (4, 1) if node.id < ports else (3, 0.5)
            number = neurons.setdefault(node.id, len(neurons) + 1)
            lines.append(f"Neuron {number} {kind} {depth} 2 1 0 0 {node.bias}")
        links = {
            innovations.setdefault((e.source, e.target), len(innovations) + 1): e
            for e in genome.edges
            if e.enabled
        }
        for number, e in sorted(links.items()):
            lines.append(f"Link {neurons[e.source]} {neurons[e.target]} {number} 0 {e.weight}")
        yield "\n".join([*lines, "GenomeEnd", ""])
