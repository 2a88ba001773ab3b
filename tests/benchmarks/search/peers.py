"""neat-python and pycma on the rows: the same simulators, stop rules and counting.

Each gives the figures of one run, or None for a row that it does not apply to. On a control task
a peer spends its whole budget on the search, and a generation's policies meet the same seed.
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
from mutatis.extension import Network, as_networks
from mutatis_contrib.tasks.balancing import episode
from mutatis_contrib.tasks.double_pole_damped import TRIAL, damped_fitness
from tests import ROOT

NEAT_SETTINGS = ROOT.parent / "shared/data/neat-python/xor-config-2.0.ini"


class _Run:
    """A peer's budget and its best, in scores: more is better."""

    def __init__(self, row, seed):
        self.row, self.task = row, as_task(row.experiment["task"])
        goal = {**self.task.goal(), **row.experiment["evolution"]}
        self.sign = 1 if goal["direction"] == "maximize" else -1
        self.target = None if row.judged_by == "reward" else goal.get("target")
        self.rng, self.spent, self.best, self.solved = (
            np.random.default_rng(seed),
            0,
            -np.inf,
            False,
        )

    @property
    def is_over(self):
        return self.solved or self.spent >= self.row.budget

    def seeds(self, count):
        return np.full(count, self.rng.integers(2**53))

    def count(self, fitness, confirm):
        """Take a generation's fitness. `confirm(index)` gives (solved, further evaluations)."""
        scores = self.sign * np.asarray(fitness, float)
        self.spent, self.best = self.spent + len(scores), max(self.best, scores.max())
        if self.target is not None and scores.max() >= self.sign * self.target:
            self.solved, more = confirm(scores.argmax())
            self.spent += more
        return scores

    def figures(self, reward=None):
        found = {"evaluations": self.spent, "solved": bool(self.solved), "reward": reward}
        return found | {"fitness": self.sign * float(self.best)}


def pycma(row, seed):
    """On a vector, or on the weights of our founders, which have no hidden node."""
    needs_nodes = row.edges or getattr(row.experiment["task"], "name", "") == "xor"
    return None if needs_nodes else _pycma(row, seed, {})


def pycma_hidden(row, seed):
    """On a network with a layer of four hidden nodes; for xor, the three that serve it better."""
    if row.experiment["encoding"]["name"] == "flat":
        return None
    width = 3 if getattr(row.experiment["task"], "name", "") == "xor" else 4
    return _pycma(row, seed, {"wiring": "layers", "hidden": [width]})


def _pycma(row, seed, shape):
    """CMA-ES with restarts that double its population. Past 50 genes a vector's is diagonal."""
    run, options, memory = _Run(row, seed), {"verbose": -9}, None
    settings = row.experiment["encoding"] | shape | {"bounds": None, "dtype": "float64"}
    encoding = scaled = mt.encoding(settings.pop("name"), **settings)
    sigma = np.ptp(settings.get("init_range", (-1, 1))) / 4
    options["CMA_diagonal"] = settings.get("genes", 0) > 50
    if row.judged_by == "reward":  # Under noise its tests for a stall would only cost it.
        options |= {"tolflatfitness": 10**9, "tolfun": 0, "tolfunhist": 0, "tolstagnation": 10**9}
    while not run.is_over:
        founder = encoding.create(1, run.rng)
        options["seed"] = int(run.rng.integers(1, 2**31))
        strategy = cma.CMAEvolutionStrategy(_values(founder), sigma, options)
        options["popsize"] = 2 * strategy.popsize
        while not (run.is_over or strategy.stop()):
            genomes = _with_values(founder, np.array(points := strategy.ask()), scaled)
            scored = mt.Evaluator(run.task).scores(genomes, run.seeds(len(genomes)))
            if scored.details is not None:
                memory = run.task.remember(memory, scored.details)
                scaled = run.task.calibrate(encoding, memory)
            confirm = lambda best: run.task.confirm(genomes[[best]], run.target, 0)  # noqa: B023, E731
            strategy.tell(points, (-run.count(scored.fitness, confirm)).tolist())
    centre = _with_values(founder, strategy.mean[None], scaled)
    return run.figures(run.task.report(centre, 0, seed).get("fresh_reward"))


def _columns(genomes):
    for table, column, *_ in genomes.encoding.tunable_columns:
        mutable = genomes.encoding.mutable_in(genomes, table, column)
        yield table, column, slice(None) if mutable is None else mutable


def _values(genome):
    return np.concatenate([genome.tables[t][c][rows] for t, c, rows in _columns(genome)])


def _with_values(founder, points, encoding):
    genomes, tables, start = founder[np.zeros(len(points), int)], {}, 0
    for table, column, rows in _columns(genomes):
        values = genomes.tables[table][column].copy()
        stop = start + len(values[rows]) // len(points)
        values[rows], start = points[:, start:stop].ravel(), stop
        tables[table] = genomes.tables[table].replace({column: values})
    return mt.Population(encoding, {**genomes.tables, **tables}, genomes.generation)


class _Over(Exception):  # noqa: N818
    pass


class _NeatNetwork(Network):
    """Its sigmoid gives 0 to 1, which is stretched to ±1 unless the task wants it so."""

    def __init__(self, network, stretch):
        self.network, self.stretch = network, stretch

    def step(self, inputs):
        outputs = self.network.activate(list(map(float, inputs)))
        return [2 * output - 1 for output in outputs] if self.stretch else outputs

    def reset(self):
        getattr(self.network, "reset", list)()


def neat_python(row, seed):
    """Its XOR example's settings, with the task's inputs and outputs, on its own networks."""
    encoding, run, last = row.experiment["encoding"], _Run(row, seed), []
    if encoding["name"] == "flat":
        return None
    kind = neat.nn.RecurrentNetwork if encoding.get("recurrent") else neat.nn.FeedForwardNetwork

    def score(genomes, config):
        stretch = run.task.name != "xor"
        networks = [_NeatNetwork(kind.create(genome, config), stretch) for _, genome in genomes]
        fitness = _neat_fitness(run.task, networks, run.seeds(len(networks)))
        scores = run.count(fitness, lambda best: _neat_confirm(run.task, networks[best]))
        for (_, genome), value in zip(genomes, scores.tolist(), strict=True):
            genome.fitness = value
        last[:] = [networks[scores.argmax()]]
        if run.is_over:
            raise _Over

    random.seed(seed)
    with contextlib.suppress(_Over):
        neat.Population(_neat_config(encoding)).run(score, 10**9)
    if row.judged_by != "reward":
        return run.figures()
    fresh = run.rng.integers(2**53, size=run.task.fresh_episodes)
    return run.figures(float(_play(run.task, last * len(fresh), fresh).mean()))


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
        return [4 - sum((n.step(r)[0] - (r[0] ^ r[1])) ** 2 for r in rows) for n in networks]
    if task.name == "double-pole-damped":
        return damped_fitness(*np.transpose([episode(n, task.seen, TRIAL) for n in networks]))
    if not task.name.startswith("double-pole"):
        return task.function(as_networks(networks))
    survived = np.zeros(len(networks))
    for place, network in enumerate(networks):
        if survived.max() < task.actions:  # The rest count as evaluations, but need no time.
            survived[place] = episode(network, task.seen, task.actions)[0]
    return survived


def _neat_confirm(task, network):
    if task.name == "double-pole-damped":
        return episode(network, task.seen, task.actions)[0] == task.actions, 1
    return True, 0


def _play(task, networks, seeds):
    def policy(observations, episodes):
        rows = (observations - task.arena.observations.middle) / task.arena.observations.half
        return np.array([networks[e].step(r) for e, r in zip(episodes, rows.tolist(), strict=True)])

    return task.arena.play(policy, seeds)
