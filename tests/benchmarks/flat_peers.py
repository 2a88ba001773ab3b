"""The peers' operators on flat genomes."""

import random

import jax
import numpy as np
import torch
from deap import tools
from evosax.algorithms.population_based.simple_ga import mutation
from pymoo.operators.crossover.sbx import cross_sbx
from pymoo.operators.mutation.gauss import mut_gauss
from pymoo.operators.mutation.pm import mut_pm

from tests.benchmarks.timing import Job

SIGMA, BOUND = 0.1, 5.0


def _numpy(parents, rate):
    rng = np.random.default_rng(1)

    def every_gene():
        children = rng.standard_normal(parents.shape, np.float32)
        children *= SIGMA
        children += parents
        return np.clip(children, -BOUND, BOUND, out=children)

    def with_gaps():
        children = parents.copy().ravel()
        gaps = rng.standard_exponential(int(children.size * rate * 1.03), np.float32)
        gaps *= np.float32(-1 / np.log1p(-rate))
        chosen = np.cumsum(gaps.astype(np.int64) + 1) - 1
        chosen = chosen[: chosen.searchsorted(children.size)]
        moved = children[chosen] + SIGMA * rng.standard_normal(len(chosen), np.float32)
        children[chosen] = np.clip(moved, -BOUND, BOUND, out=moved)
        return children

    return Job(every_gene if rate == 1 else with_gaps, parents.size)


def _torch(parents, rate):
    tensor = torch.from_numpy(parents)

    def mutate():
        if rate == 1:
            return torch.randn_like(tensor).mul_(SIGMA).add_(tensor).clamp_(-BOUND, BOUND)
        children = tensor.clone().view(-1)
        chosen = (torch.rand(len(children)) < rate).nonzero()[:, 0]
        children[chosen] = (children[chosen] + SIGMA * torch.randn(len(chosen))).clamp_(
            -BOUND, BOUND
        )
        return children

    return Job(mutate, parents.size)


def _evosax(parents):
    @jax.jit
    def mutate(key, population):
        keys = jax.random.split(key, len(population))
        return jax.vmap(mutation, in_axes=(0, 0, None))(keys, population, SIGMA).clip(-BOUND, BOUND)

    key, population = jax.random.key(1), jax.numpy.asarray(parents)
    return Job(lambda: mutate(key, population).block_until_ready(), parents.size)


def _pymoo(parents, rate):
    rng, values = np.random.default_rng(1), parents.astype(float)
    bounds = np.full(parents.shape[1], -BOUND), np.full(parents.shape[1], BOUND)
    sigmas, rates = np.full(len(parents), SIGMA / (2 * BOUND)), np.full(len(parents), float(rate))
    return Job(lambda: mut_gauss(values, *bounds, sigmas, rates, random_state=rng), parents.size)


def pymoo_laws(parents):
    """Polynomial mutation and SBX with our defaults. Each of SBX's pairs has two children."""
    rng, values, (count, genes) = np.random.default_rng(1), parents.astype(float), parents.shape
    bounds = np.full(genes, -BOUND), np.full(genes, BOUND)
    pm = values, *bounds, np.full(count, 20.0), np.full(count, 1 / genes), False
    sbx = (
        values.reshape(2, -1, genes),
        *bounds,
        *np.full((3, count // 2, 1), [[[15]], [[0.5]], [[0.5]]]),
    )
    return {
        "polynomial": Job(lambda: mut_pm(*pm, random_state=rng), parents.size),
        "sbx": Job(lambda: cross_sbx(*sbx, random_state=rng), parents.size),
    }


def deap_child(parents, rate):
    random.seed(1)
    rows = parents[:20].tolist()

    def mutate():
        children = [tools.mutGaussian(row[:], 0, SIGMA, rate)[0] for row in rows]
        return [[-BOUND if g < -BOUND else BOUND if g > BOUND else g for g in c] for c in children]

    return Job(mutate, len(rows) * parents.shape[1])


def flat_jobs(parents, rate):
    peers = {"numpy": _numpy, "torch": _torch, "pymoo": _pymoo, "DEAP": deap_child}
    jobs = {name: make(parents, rate) for name, make in peers.items()}
    return jobs | {"evosax": _evosax(parents)} if rate == 1 else jobs  # evosax has no rate.
