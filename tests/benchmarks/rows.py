"""The rows of the speed table. Each yields its comparisons."""

import numpy as np

import mutatis as mt
from mutatis.kernels.threads import thread_limit
from tests.benchmarks import (
    generations,
    genes,
    graph_peers,
    memory,
    multineat_peer,
    networks,
    start_up,
    sweep,
    workers,
)
from tests.benchmarks.graphs import GRAPH_CHILD, SIZES, flat_population, population
from tests.benchmarks.plain_split import Split, SplitByRows, among_many_plugins
from tests.benchmarks.timing import Job, compare, ours, race


def _mutating(mutator, parents, items, **options):
    rng = np.random.default_rng(1)
    return ours(lambda workers: mutator.mutate(parents, rng, workers=workers, **options), items)


def graph_child():
    targets = {"S": 200, "M": 300, "L": 400}
    for name, size in SIZES.items():
        with multineat_peer.child(name) as multineat:
            peers = {"neat-python": graph_peers.neat_child(name)} | multineat
            seconds = race(_mutating(GRAPH_CHILD, population(name), size.genomes) | peers)
        for peer, target in zip(peers, (targets[name], 7 if name == "S" else 5), strict=False):
            yield compare(f"graph child, {name}", "µs a child", seconds, peer, target)


def flat_child(rate, target):
    from tests.benchmarks.flat_peers import flat_jobs  # torch and JAX take seconds to import.

    parents, mutator = flat_population(), mt.Mutator(mt.operator("gaussian", rate=rate))
    peers = flat_jobs(mt.decode(parents), rate)
    seconds = race(_mutating(mutator, parents, 1_000_000) | peers)
    for place, peer in enumerate(sorted(peers, key=seconds.get)):
        work = f"flat Gaussian, rate {rate}"
        yield compare(work, "ns a gene", seconds, peer, None if place else target)


def other_laws():
    from tests.benchmarks.flat_peers import pymoo_laws

    parents = flat_population()
    for name, peer in pymoo_laws(mt.decode(parents)).items():
        jobs = _mutating(mt.Mutator(name), parents, 1_000_000, mates=parents[::-1])
        yield compare(f"flat {name}", "ns a gene", race(jobs | {"pymoo": peer}), "pymoo", 2)


def decode_and_run():
    for rows, target in ((1, 10), (256, 400)):
        for name, size in SIZES.items():
            inputs = np.random.default_rng(1).uniform(-1, 1, (rows, size.inputs))

            def run(workers, genomes=population(name), inputs=inputs):  # noqa: B008
                thread_limit.set(workers or 0)
                return mt.decode(genomes)(inputs)

            peer = {"neat-python": graph_peers.neat_rows(name, inputs)}
            seconds = race(ours(run, size.genomes * rows) | peer)
            thread_limit.set(0)
            work = f"decode and run {rows} row{'s' * (rows > 1)}, {name}"
            yield compare(work, "µs a row", seconds, "neat-python", target)


def crossover():
    for name, size in SIZES.items():
        mates = population(name)
        for seed in range(5):
            mates = GRAPH_CHILD.mutate(mates, np.random.default_rng(seed)).children
        with multineat_peer.crossover(name, mates) as multineat:
            peers = multineat | {"neat-python, row 1": graph_peers.neat_child(name)}
            for operator in ("aligned_crossover", "union_crossover"):
                own = _mutating(mt.Mutator(operator), population(name), size.genomes, mates=mates)
                seconds = race(own | peers)
                for peer in peers:
                    target = 5 if peer in multineat else 60
                    yield compare(f"{operator}, {name}", "µs a child", seconds, peer, target)


def brood():
    for name in SIZES:
        parents, rng = population(name)[:100], np.random.default_rng(1)
        children = len(mt.propose_batch(parents, rng).children)
        jobs = ours(lambda n, p=parents, rng=rng: mt.propose_batch(p, rng, workers=n), children)
        seconds = race(jobs | {"neat-python, row 1": graph_peers.neat_child(name)})
        yield compare(f"cnn-neat brood, {name}", "µs a child", seconds, "neat-python, row 1", 80)


def plain_operator():
    jobs = {
        name: _mutating(mt.Mutator(operator), population("M"), 1000)["ours"]
        for name, operator in (("ours", Split), ("by rows", SplitByRows))
    }
    seconds = race(jobs | {"neat-python": graph_peers.neat_split("M")})
    yield compare("split in plain Python, M", "µs a child", seconds, "neat-python", 5)
    seconds["ours"] = seconds["by rows"]
    yield compare("the same, reading every edge's row", "µs a child", seconds, "neat-python", None)
    seconds = among_many_plugins(jobs["ours"])
    yield compare("the same, with 100 more plugins", "µs a child", seconds, "with none", 0.98)


def in_hosts():
    from tests.benchmarks import hosts  # pymoo takes seconds to import.

    return hosts.in_hosts()


def one_genome():
    from tests.benchmarks.flat_peers import deap_child

    rng, gaussian = np.random.default_rng(1), mt.Mutator(mt.operator("gaussian", rate=1))
    flat = mt.encoding("flat", genes=100).create(1, rng)
    peer = {"DEAP": deap_child(mt.decode(flat), 1)._replace(items=1)}
    seconds = race({"ours": Job(lambda: gaussian.mutate(flat, rng), 1)} | peer)
    yield compare("one genome of 100 genes", "µs a call", seconds, "DEAP", 3)

    graphs = [population("S")[[index]] for index in range(30)]
    job = Job(lambda: [GRAPH_CHILD.mutate(graph, rng) for graph in graphs], len(graphs))
    seconds = race({"ours": job, "neat-python": graph_peers.neat_child("S")})
    yield compare("one graph child, S", "µs a call", seconds, "neat-python", 3)


def in_episodes():
    from tests.benchmarks import episodes  # Gymnasium is optional.

    return episodes.episodes()


def own_functions_and_genes():
    yield from networks.own_activation()
    yield from genes.further_node_gene()


ROWS = {
    "1": graph_child,
    "2": lambda: flat_child(1, 5),
    "3": lambda: flat_child(0.05, 2.5),
    "4": decode_and_run,
    "5": crossover,
    "6": brood,
    "7": plain_operator,
    "8": in_hosts,
    "9": one_genome,
    "10": generations.whole_generation,
    "11": start_up.start_up,
    "12": networks.one_step,
    "13": in_episodes,
    "14": own_functions_and_genes,
    "15": workers.beside_busy_cores,
    "distributions": other_laws,
    "workers": workers.two_against_one,
    "automatic": workers.automatic_against_one,
    "memory": memory.usual_sizes,
    "limits": memory.largest_sizes,
    "sweep": sweep.worst_growth,
}
