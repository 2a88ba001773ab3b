"""What a further gene on every node costs, against the same graphs without it."""

import attrs
import numpy as np

import mutatis as mt
from tests.benchmarks.graphs import GRAPH_CHILD, SIZES, population
from tests.benchmarks.timing import Job, compare, ours, race

DOMAINS = {
    "real": mt.Real(0.1, 5),
    "logarithmic": mt.Real(0.1, 5, log=True),
    "choice": mt.Choice(["a", "b", "c"]),
}


def with_gene(plain, domain):
    encoding = attrs.evolve(plain.encoding, node_genes={"tau": domain})
    nodes, rng = plain.tables["nodes"], np.random.default_rng(1)
    tables = plain.tables | {
        "nodes": encoding.new_table("nodes", nodes.sizes, rng, **nodes.columns)
    }
    genomes = mt.Population(encoding, tables, plain.generation)
    assert not mt.check(genomes)
    return genomes


def further_node_gene():
    rng = np.random.default_rng(1)
    for name, size in SIZES.items():
        plain = population(name)
        peer = {"no such gene": Job(lambda p=plain: GRAPH_CHILD.mutate(p, rng), size.genomes)}
        for kind, domain in DOMAINS.items():
            parents = with_gene(plain, domain)
            jobs = ours(lambda n, p=parents: GRAPH_CHILD.mutate(p, rng, workers=n), size.genomes)
            work = f"graph child with a {kind} node gene, {name}"
            yield compare(work, "µs a child", race(jobs | peer), "no such gene", 0.8)
