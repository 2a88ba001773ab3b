"""What genomes take, and what a call takes at its peak, up to the largest promised sizes."""

import time
import tracemalloc

import numpy as np

import mutatis as mt
from tests.benchmarks.graphs import GRAPH_CHILD, SIZES, flat_population, population
from tests.benchmarks.shapes import random_graphs
from tests.benchmarks.timing import Line

MOST_PEAK = 4


def _peak(work, mutator, parents, **options):
    """Kernels allocate nothing, so numpy's allocations are all that there is."""
    rng = np.random.default_rng(1)
    tracemalloc.start()
    start = time.perf_counter()
    children = mutator.mutate(parents, rng, **options).children
    seconds, peak = time.perf_counter() - start, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    work = f"peak of {work}" + f", in {seconds:.2g} s" * (seconds > 0.1)
    return Line(work, "times the children", peak / children.nbytes, None, "limit", MOST_PEAK, 1)


def _compiled(mutator, parents):
    mutator.mutate(parents, np.random.default_rng(1), mates=parents[::-1])
    return mutator


def usual_sizes():
    flat, graphs = flat_population(), population("L")
    genes, edges = flat.tables["genes"], graphs.tables["edges"]
    bytes_a_gene = genes["value"].nbytes / len(genes)
    yield Line("flat genome", "bytes a gene", bytes_a_gene, None, "limit", 4, 1)
    yield Line("graph, L", "bytes an edge", graphs.nbytes / len(edges), None, "limit", 24, 1)
    for name in SIZES:
        parents = population(name)
        yield _peak(f"a graph child, {name}", _compiled(GRAPH_CHILD, parents), parents)
    yield _peak("a flat Gaussian", _compiled(mt.preset("basic"), flat), flat)


def largest_sizes():
    rng, small = np.random.default_rng(1), random_graphs(100, 20, 50)
    graph = random_graphs(1, 100_000, 1_000_000)
    mate = GRAPH_CHILD.mutate(graph, rng).children
    operators = "add_edge", "split_edge", "remove_edge", "remove_node", "dissolve_node"
    for name in (
        "gaussian",
        *operators,
        "mutate_activation",
        "aligned_crossover",
        "union_crossover",
    ):
        work = f"{name} on 100,000 nodes and a million edges"
        yield _peak(work, _compiled(mt.Mutator(name), small), graph, mates=mate)

    founders = mt.encoding("graph", inputs=2, outputs=1).create(1_000_000, rng)
    for name, parents in (("3", founders), ("20", random_graphs(1_000_000, 20, 50))):
        yield _peak(f"a million graph children of {name} nodes", GRAPH_CHILD, parents)
    basic = _compiled(mt.preset("basic"), flat_population())
    for count, genes in ((1_000_000, 100), (1_000_000, 10), (1, 100_000_000)):
        parents = mt.encoding("flat", genes=genes).create(count, rng)
        yield _peak(f"basic on {count:,} × {genes:,} flat genes", basic, parents)  # noqa: RUF001
