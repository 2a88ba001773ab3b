"""Episodes of a Gymnasium environment, against stepping it with no policy at all."""

import gymnasium
import numpy as np

import mutatis as mt
from mutatis_contrib.tasks.gymnasium import Gymnasium
from tests.benchmarks.timing import Job, compare, race

NAME, STEPS = "Pendulum-v1", 200


def jobs(genomes):
    """Our whole evaluation, and the same episodes on one environment with a constant action."""
    task, seeds = Gymnasium(environment=NAME), np.arange(genomes)
    settings = dict(task.experiment()["encoding"])
    encoding = mt.encoding(settings.pop("name"), **settings)
    population = encoding.create(genomes, np.random.default_rng(1))
    environment, action = gymnasium.make(NAME), np.ones(1, np.float32)

    def bare():
        for seed in range(genomes):
            environment.reset(seed=seed)
            for _ in range(STEPS):
                environment.step(action)

    return {
        "ours": Job(lambda: task.evaluate(population, seeds), genomes * STEPS),
        "the bare environment": Job(bare, genomes * STEPS),
    }


def episodes():
    for genomes, target in ((40, 0.9), (12, None)):
        work = f"{NAME}, {genomes} genomes"
        yield compare(work, "µs a step", race(jobs(genomes)), "the bare environment", target)
