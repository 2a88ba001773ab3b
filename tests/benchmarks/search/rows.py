"""The rows of the search table. No constant was tuned on them."""

from functools import partial
from typing import NamedTuple

import numpy as np

from mutatis.extension import Task
from tests.benchmarks.search.tuning import bit_rows, experiment, graph, sign_error


class Row(NamedTuple):
    """A task, and how a run on it is judged: by its "evaluations", "fitness" or "reward"."""

    experiment: dict
    judged_by: str
    needed: float | None = None  # On a vector with a target, it is 1.25 times pycma's figure.
    edges: int | None = None
    seeds: int = 30

    @property
    def budget(self):
        return self.experiment["evolution"]["evaluations"]


def _built_in(name, budget=20_000):
    """A built-in task and its encoding, without the settings that were tuned for it."""
    task = Task.named(name, {})
    encoding = task.experiment()["encoding"]
    budgets = {"evaluations": budget, "generations": budget}
    return {"task": task, "encoding": encoding, "evolution": budgets}


def _control(environment, budget, needed, fresh=100):
    settings = {"environment": environment, "fresh_episodes": fresh}
    task = Task.named("gymnasium", settings)
    whole = {"task": task, **task.experiment(), "evolution": {"evaluations": budget}}
    return Row(whole, "reward", needed, seeds=5)


def _undeclared(fitness, encoding, budget, target):
    """As a user would run a fitness function: the loop must find out that it is exact."""
    return experiment(fitness, encoding, budget, target, noisy="auto")


def _boolean(inputs, function):
    rows = bit_rows(inputs)
    return _undeclared(sign_error(rows, 2 * function(rows) - 1), graph(inputs), 20_000, 0)


def multiplexer(rows):
    return rows[np.arange(len(rows)), (2 + rows[:, 0] + 2 * rows[:, 1]).astype(int)]


_POINTS = np.random.default_rng(0).uniform(-1, 1, (40, 2))


def _product(networks):
    return ((networks(_POINTS)[:, :, 0] - _POINTS.prod(axis=1)) ** 2).mean(axis=1)


def _rosenbrock(genes):
    x = genes.astype(float)
    return (100 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (1 - x[:, :-1]) ** 2).sum(axis=1)


def _ellipsoid(optimum, turn, genes):
    return (((genes - optimum) @ turn) ** 2 * np.geomspace(1, 1e6, len(turn))).sum(axis=1)


def _vectors(genes, budget):
    rng = np.random.default_rng(genes)
    turn = np.linalg.qr(rng.normal(size=(genes, genes)))[0]
    functions = {
        "Rosenbrock": _rosenbrock,
        "rotated ellipsoid": partial(_ellipsoid, rng.uniform(-1, 1, genes), turn),
    }
    flat = {"name": "flat", "genes": genes}
    return {
        f"{name}, {genes} genes": Row(_undeclared(function, flat, budget, 1e-6), "evaluations")
        for name, function in functions.items()
    }


ROWS = {
    "xor": Row(_built_in("xor"), "evaluations", 400),
    "double-pole": Row(_built_in("double-pole"), "evaluations", 290),
    "double-pole-blind": Row(_built_in("double-pole-blind"), "evaluations", 290),
    "double-pole-damped": Row(_built_in("double-pole-damped"), "evaluations", 600),
    "parity": Row(_boolean(3, lambda rows: rows.sum(axis=1) % 2), "evaluations", 800, 15),
    "multiplexer": Row(_boolean(6, multiplexer), "evaluations", 5000, 45),
    "product": Row(_undeclared(_product, graph(2), 20_000, 0.01), "evaluations", 2500, 20),
    **_vectors(10, 20_000),
    **_vectors(40, 100_000),
    "rastrigin": Row(_built_in("rastrigin", 15_000), "fitness", 219),
    "Pendulum-v1": _control("Pendulum-v1", 4000, -200),
    "LunarLander-v3": _control("LunarLander-v3", 4000, 200),
    "Swimmer-v5": _control("Swimmer-v5", 400, 340, fresh=20),
    "Hopper-v5": _control("Hopper-v5", 3000, 2700, fresh=20),
}
