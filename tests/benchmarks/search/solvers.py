"""Our searches. Like a peer, each takes a row and a seed, and gives the figures of one run."""

import time
from unittest import mock

import mutatis as mt
from mutatis.extension import genome_sizes

# The self-adaptive (2 + 8) search that `auto` was before it learnt covariances.
SELF_ADAPTIVE = {
    "control": "self_adaptive",
    "restart": True,
    "population": 10,
    "elites": 0.2,
    "breeders": 0.2,
    "size_penalty": 1e-4,
}


def evolve(experiment, seed, **settings):
    """A run of the default search, and the share of its CPU time that went outside the task."""
    task, scoring = mt.Evaluator.scores, []

    def timed(*arguments):
        began = time.process_time()
        scores = task(*arguments)
        scoring.append(time.process_time() - began)
        return scores

    ends, began = [], time.process_time()
    with mock.patch.object(mt.Evaluator, "scores", timed):
        result = mt.evolve(
            experiment,
            mutator="auto",
            seed=seed,
            workers=1,
            observe=lambda _: ends.append(time.process_time()),
            **settings,
        )
    return result, 1 - sum(scoring) / (ends[-1] - began)


def auto(row, seed, **settings):
    result, share = evolve(row.experiment, seed, **settings)
    return {
        "evaluations": result.evaluations,
        "solved": result.solved,
        "fitness": result.best_fitness,
        "reward": result.report.get("fresh_reward"),
        "edges": genome_sizes(result.champion).item(),
        "own_share": share,
    }


def self_adaptive(row, seed):
    return auto(row, seed, **SELF_ADAPTIVE)
