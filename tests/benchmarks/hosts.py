"""Mutation inside other libraries' loops, against each one's own operator.

Every job also reads its children, as the host would, so that no work is left for later.
"""

import copy
import random

import neat
import numpy as np
from deap import base, creator, tools
from pymoo.core.population import Population
from pymoo.core.problem import Problem
from pymoo.operators.mutation.gauss import GaussianMutation

import mutatis as mt
from mutatis_contrib.adapters import deap, neat_python, pymoo
from tests.benchmarks.graphs import SIZES, population
from tests.benchmarks.timing import Job, compare, race
from tests.neat_peer import neat_config, to_neat

HOSTS_POPULATION = 150


def in_pymoo():
    problem, rng = Problem(n_var=1000, xl=-5, xu=5), np.random.default_rng(1)
    parents = Population.new(X=rng.uniform(-1, 1, (1000, 1000)))

    def job(mutation):
        return Job(lambda: mutation(problem, parents, random_state=rng), 1_000_000)

    for rate in (1, 0.05):
        ours = pymoo.Mutation(mt.operator("gaussian", rate=rate))
        theirs = GaussianMutation(sigma=0.01, prob_var=rate)
        seconds = race({"ours": job(ours), "pymoo": job(theirs)})
        yield compare(f"in pymoo, rate {rate}", "ns a gene", seconds, "pymoo", 10)


def in_deap():
    creator.create("Fitness", base.Fitness, weights=(1.0,))
    creator.create("Batched", deap.Individual, fitness=creator.Fitness)
    creator.create("Listed", list, fitness=creator.Fitness)
    flat = mt.encoding("flat", genes=100, dtype="float64")
    operators = deap.Operators(mt.operator("gaussian", rate=1), flat, seed=1)
    random.seed(1)

    def job(kind, mutate):
        people = operators.create(kind, HOSTS_POPULATION)
        return Job(lambda: [sum(each) for (each,) in list(map(mutate, people))], len(people))

    seconds = race(
        {
            "ours": job(creator.Batched, operators.mutate),
            "lists": job(creator.Listed, operators.mutate),
            "DEAP": job(creator.Listed, lambda each: tools.mutGaussian(each, 0, 0.1, 1)),
        }
    )
    yield compare("in DEAP, 100 genes", "µs a child", seconds, "DEAP", 2)
    seconds["ours"] = seconds["lists"]
    yield compare("the same, on plain lists", "µs a child", seconds, "DEAP", None)


def in_neat_python():
    size, chances = SIZES["M"], ["conn_add_prob", "node_add_prob", "conn_delete_prob"]
    settings = dict.fromkeys(chances, 1 / 3) | {"single_structural_mutation": True}
    our_config, their_config = (
        neat_config(size.inputs, size.outputs, kind, **settings)
        for kind in (neat_python.DefaultGenome, neat.DefaultGenome)
    )
    random.seed(1)
    ours, theirs = [], []
    for genome in population("M")[:HOSTS_POPULATION]:
        plain = genome.to_dict()
        for node in plain["nodes"][size.inputs :]:
            node["activation"] = "neat_tanh"
        ours.append(neat_python.DefaultGenome(0))
        ours[-1].configure_from(genome.encoding.encode(plain), our_config.genome_config)
        theirs.append(to_neat(genome, their_config))
    for parent in (*ours, *theirs):
        parent.fitness = 0

    def job(parents, config, begin):
        def breed():
            config.genome_config.innovation_tracker.reset_generation()
            children = [begin(parent, config.genome_config) for parent in parents]
            for child in children:
                child.mutate(config.genome_config)
            return [(child.nodes, child.connections) for child in children]

        return Job(breed, len(parents))

    def copied(parent, _):
        child = copy.copy(parent)
        if type(child) is neat.DefaultGenome:  # Many times quicker than deepcopy.
            child.nodes = {key: gene.copy() for key, gene in parent.nodes.items()}
            child.connections = {key: gene.copy() for key, gene in parent.connections.items()}
        return child

    def crossed(parent, config):
        child = type(parent)(0)
        child.configure_crossover(parent, parent, config)
        return child

    for work, begin, target in (
        ("in neat-python, copy and mutate, M", copied, 5),
        ("the same, with its loop's crossover for the copy", crossed, None),
    ):
        peer = job(theirs if target else theirs[:8], their_config, begin)  # Its crossover is slow.
        seconds = race({"ours": job(ours, our_config, begin), "neat-python": peer})
        yield compare(work, "µs a child", seconds, "neat-python", target)


def in_hosts():
    for host in (in_pymoo, in_deap, in_neat_python):
        yield from host()
