"""Mutation inside other libraries' loops, against each one's own operator.

Every job also reads its children, as the host would, so that no work is left for later.
"""

import copy
import itertools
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
XOR_CASES = [((a, b), float(a != b)) for a in (0.0, 1.0) for b in (0.0, 1.0)]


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
    yield compare("the same, on plain lists", "µs a child", seconds, "DEAP", 2)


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


def xor_config(genome_type):
    """The settings of neat-python's own XOR example."""
    values = {"min_value": -30, "max_value": 30, "mutate_power": 0.5, "replace_rate": 0.1}
    settings = {f"{gene}_{key}": values[key] for gene in ("weight", "bias") for key in values}
    settings |= dict.fromkeys(["activation_default", "activation_options"], "sigmoid")
    settings |= dict.fromkeys(["conn_add_prob", "conn_delete_prob"], 0.5)
    settings |= dict.fromkeys(["node_add_prob", "node_delete_prob"], 0.2)
    rates = {"weight_mutate_rate": 0.8, "bias_mutate_rate": 0.7, "enabled_mutate_rate": 0.01}
    config = neat_config(2, 1, genome_type, **settings, **rates)
    config.pop_size = HOSTS_POPULATION
    vars(config.stagnation_config).update(max_stagnation=20, species_elitism=2)
    vars(config.reproduction_config).update(elitism=2, min_species_size=2)
    return config


def score_xor(genomes, config):
    for _, genome in genomes:
        network = neat.nn.FeedForwardNetwork.create(genome, config)
        genome.fitness = 4 - sum((network.activate(x)[0] - y) ** 2 for x, y in XOR_CASES)


def neat_pythons_xor():
    """Runs differ widely in their species and sizes, so both sides go on from the same states."""
    states = []
    for seed in range(3):
        run = neat.Population(xor_config(neat.DefaultGenome), seed=seed)
        for _ in range(3):
            run.run(score_xor, 20)
            states.append(copy.deepcopy((run.population, run.species, run.generation)))

    def job(kind):
        config, own = xor_config(kind), copy.deepcopy(states)
        config.genome_config.node_indexer = itertools.count(10_000)
        for genomes, species, _ in own if kind is not neat.DefaultGenome else ():
            for key, stock in genomes.items():
                genomes[key] = kind(key)
                genomes[key].configure_from(stock, config.genome_config)
            for each in species.species.values():
                each.update(genomes[each.representative.key], {k: genomes[k] for k in each.members})

        def generations():
            for genomes, species, generation in own:
                species = copy.copy(species)
                species.species = {key: copy.copy(each) for key, each in species.species.items()}
                run = neat.Population(config, (genomes, species, generation), seed=1)
                run.reproduction.innovation_tracker.global_counter = 100_000
                run.run(score_xor, 1)

        return Job(generations, len(own))

    seconds = race({"ours": job(neat_python.DefaultGenome), "neat-python": job(neat.DefaultGenome)})
    yield compare("a generation of its XOR example", "ms a generation", seconds, "neat-python", 1.2)


def in_hosts():
    for host in (in_pymoo, in_deap, in_neat_python, neat_pythons_xor):
        yield from host()
