"""neat-python and pycma on our tasks: the same simulators, stop rules and counting.

Each returns the evaluations that one seed spent, and whether it solved the task.
"""

import configparser
import contextlib
import random
import tempfile
from pathlib import Path

import cma
import neat
import numpy as np

import mutatis as mt
from mutatis.evolution.fitness import as_task
from mutatis_contrib.tasks.balancing import RANGES, WINDOW
from mutatis_contrib.tasks.cart import START, act, is_upright
from mutatis_contrib.tasks.double_pole_damped import TRIAL, damped_fitness
from tests import ROOT

NEAT_SETTINGS = ROOT.parent / "shared/data/neat-python/xor-config-2.0.ini"


class _Over(Exception):  # noqa: N818
    pass


def neat_python(name, seed, budget):
    """Its XOR example's settings, with the task's inputs and outputs, on its own networks."""
    task, rng, spent, solved = as_task(name), np.random.default_rng(seed), 0, False
    encoding, target = task.experiment()["encoding"], task.goal()["target"]
    kind = neat.nn.RecurrentNetwork if encoding.get("recurrent") else neat.nn.FeedForwardNetwork

    def score(genomes, config):
        nonlocal spent, solved
        networks = [kind.create(genome, config) for _, genome in genomes]
        fitness = _neat_fitness(task, networks, rng.integers(2**53, size=len(networks)))
        for (_, genome), value in zip(genomes, fitness, strict=True):
            genome.fitness = float(value)
        spent += len(networks)
        if max(fitness) >= target:
            solved, more = _neat_confirm(
                task, networks[np.argmax(fitness)], int(rng.integers(2**53))
            )
            spent += more
        if solved or spent >= budget:
            raise _Over

    random.seed(seed)
    with contextlib.suppress(_Over):
        neat.Population(_neat_config(encoding)).run(score, 10**9)
    return spent, solved


def _neat_config(encoding):
    settings = configparser.ConfigParser()
    settings.read_string(NEAT_SETTINGS.read_text())
    settings["NEAT"].update(no_fitness_termination="True", reset_on_extinction="True")
    settings["DefaultGenome"].update(
        num_inputs=str(encoding["inputs"]),
        num_outputs=str(encoding["outputs"]),
        feed_forward=str(not encoding.get("recurrent")),
    )
    with tempfile.TemporaryDirectory() as folder:
        with Path(folder, "config").open("w") as file:
            settings.write(file)
        parts = neat.DefaultGenome, neat.DefaultReproduction, neat.DefaultSpeciesSet
        return neat.Config(*parts, neat.DefaultStagnation, file.name)


def _neat_fitness(task, networks, seeds):
    if task.name == "gymnasium":
        return _play(task, networks, seeds)
    if task.name == "xor":
        rows = [(a, b) for a in (0, 1) for b in (0, 1)]
        return [4 - sum((n.activate(r)[0] - (r[0] ^ r[1])) ** 2 for r in rows) for n in networks]
    if task.name == "double-pole-damped":
        return damped_fitness(*np.transpose([_balance(task, n, TRIAL) for n in networks]))
    survived = np.zeros(len(networks))
    for place, network in enumerate(networks):
        if survived.max() < task.actions:  # The rest count as evaluations, but need no time.
            survived[place] = _balance(task, network, task.actions)[0]
    return survived


def _neat_confirm(task, network, seed):
    if task.name == "gymnasium":
        return task.holds(
            lambda seeds: _play(task, [network] * len(seeds), seeds), task.goal()["target"], seed
        )
    if task.name == "double-pole-damped":
        return _balance(task, network, task.actions)[0] == task.actions, 1
    return True, 0


def _play(task, networks, seeds):
    def policy(observations, episodes):
        rows = (
            (observations - task.arena.observations.middle) / task.arena.observations.half
        ).tolist()
        return [
            networks[episode].activate(row) for episode, row in zip(episodes, rows, strict=True)
        ]

    return task.arena.play(policy, seeds)


def _balance(task, network, actions):
    getattr(network, "reset", list)()
    state, jiggles, ranges = START, [], RANGES.tolist()
    while len(jiggles) < actions:
        (output,) = network.activate([state[i] / ranges[i] for i in task.seen])
        if not is_upright(state := act(state, 2.0 * output - 1)):  # Its sigmoid gives 0 to 1.
            break
        jiggles.append(sum(map(abs, state[:4])))
    return len(jiggles), sum(jiggles[-WINDOW:])


def pycma(name, seed, budget):
    """CMA-ES with restarts that double its population, on the values of our founders' network.

    For xor, which those cannot solve, the network has three hidden nodes.
    """
    task, rng, spent, size = as_task(name), np.random.default_rng(seed), 0, {}
    hidden = {"wiring": "layers", "hidden": [3]} if name == "xor" else {}
    settings = task.experiment()["encoding"] | hidden | {"bounds": None, "dtype": "float64"}
    encoding = mt.encoding(settings.pop("name"), **settings)
    while True:
        founder = encoding.create(1, rng)
        options = {"seed": int(rng.integers(1, 2**31)), "verbose": -9, **size}
        strategy = cma.CMAEvolutionStrategy(_values(founder), 0.5, options)
        size = {"popsize": 2 * strategy.popsize}
        while not strategy.stop():
            genomes = _with_values(founder, np.array(points := strategy.ask()))
            fitness = task.evaluate(genomes, rng.integers(2**53, size=len(genomes)))
            spent, solved = spent + len(genomes), False
            if fitness.max() >= task.goal()["target"]:
                solved, more = task.confirm(
                    genomes[[fitness.argmax()]], task.goal()["target"], int(rng.integers(2**53))
                )
                spent += more
            if solved or spent >= budget:
                return spent, solved
            strategy.tell(points, (-fitness.astype(float)).tolist())


_COLUMNS = ("edges", "weight"), ("nodes", "bias")


def _values(genome):
    return np.concatenate(
        [genome.tables[t][c][genome.encoding.mutable(genome, t)] for t, c in _COLUMNS]
    )


def _with_values(founder, points):
    genomes, tables = founder[np.zeros(len(points), int)], {}
    for (name, column), part in zip(
        _COLUMNS, np.hsplit(points, [len(founder.tables["edges"])]), strict=True
    ):
        values = genomes.tables[name][column].copy()
        values[genomes.encoding.mutable(genomes, name)] = part.ravel()
        tables[name] = genomes.tables[name].replace({column: values})
    return genomes.replace(tables)
