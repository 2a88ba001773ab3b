"""neat-python, by its quickest route to the same work."""

import random

import neat

from tests.benchmarks.graphs import SIZES, population
from tests.benchmarks.timing import Job
from tests.neat_peer import neat_config, to_neat


def _neat_parents(name):
    size = SIZES[name]
    config = neat_config(
        size.inputs,
        size.outputs,
        single_structural_mutation=True,
        conn_add_prob=1 / 3,
        node_add_prob=1 / 3,
        conn_delete_prob=1 / 3,
    )
    return config, [to_neat(g, config) for g in population(name)[: size.for_python_peers]]


def neat_child(name, mutate=neat.DefaultGenome.mutate):
    """Copy gene by gene, which is many times quicker than deepcopy, and mutate."""
    config, parents = _neat_parents(name)
    random.seed(1)

    def breed():
        config.genome_config.innovation_tracker.reset_generation()
        children = []
        for parent in parents:
            child = neat.DefaultGenome(0)
            child.nodes = {key: gene.copy() for key, gene in parent.nodes.items()}
            child.connections = {key: gene.copy() for key, gene in parent.connections.items()}
            mutate(child, config.genome_config)
            children.append(child)
        return children

    return Job(breed, len(parents))


def neat_split(name):
    return neat_child(name, neat.DefaultGenome.mutate_add_node)


def neat_rows(name, rows):
    """Run networks that are decoded already. Each row costs the same, so a few stand for all."""
    config, parents = _neat_parents(name)
    networks = [neat.nn.FeedForwardNetwork.create(parent, config) for parent in parents]
    rows = rows[:8].tolist()
    return Job(lambda: [[n.activate(r) for r in rows] for n in networks], len(networks) * len(rows))


def neat_xor(size, generations):
    """A whole run, with the rates of the XOR example that neat-python ships."""
    rates = {"conn_add_prob": 0.5, "conn_delete_prob": 0.5, "node_add_prob": 0.2}
    config = neat_config(2, 1, **rates, node_delete_prob=0.2, weight_mutate_power=0.5)
    config.pop_size = size
    rows = [((a, b), a ^ b) for a in (0, 1) for b in (0, 1)]

    def score(genomes, config):
        for _, genome in genomes:
            network = neat.nn.FeedForwardNetwork.create(genome, config)
            genome.fitness = 4 - sum((network.activate(row)[0] - y) ** 2 for row, y in rows)

    def run():
        random.seed(1)
        config.genome_config.node_indexer = None
        neat.Population(config).run(score, generations)

    return Job(run, generations)
