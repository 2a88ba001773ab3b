"""Evolving a network for a table: the loss as a task, and the choice of a champion."""

import math
from collections import deque
from collections.abc import Iterator
from itertools import chain
from typing import Any, ClassVar

import attrs
import numpy as np

import mutatis as mt
from mutatis import MutatisError, Population, StepLike
from mutatis.extension import Encoding, Task, as_networks, genome_sizes
from mutatis.kernels import Array
from mutatis_plugins.encodings.network import NetworkEncoding
from mutatis_plugins.encodings.wired import Wired

_MOST_OUTPUTS_AT_ONCE = 1 << 22
_LEAST_VARIANCE = (
    1e-6  # Of a standardised target's errors, so that a perfect fit has a finite loss.
)
# The shares of the budget: for the founders' structure, for growth, and for all the rows.
# Simplifying gets the rest.
_PLAIN, _GROWTH, _REFIT = 0.1, 0.55, 0.15
_GENERATIONS_BETWEEN_LOOKS = 10
_POPULATION = 32
_STANDARD_ERRORS = 1.0
_PRICE_OF_AN_EDGE = 0.15  # In nats, over all the training rows.


@attrs.frozen(kw_only=True, eq=False)
class TableFit(Task):
    """The negative log-likelihood of a row, on average, plus a Gaussian prior on the weights.

    targets: one-hot classes, or standardised numbers whose noise is taken to be Gaussian.
    alpha: the prior's precision.
    """

    plain_python: ClassVar[bool] = False

    rows: Array
    targets: Array
    classifies: bool
    alpha: float

    def evaluate(self, population: Population, seeds: Array) -> Array:
        if len(population) > 1 and len(population) * self.targets.size > _MOST_OUTPUTS_AT_ONCE:
            halves = slice(len(population) // 2), slice(len(population) // 2, None)
            return np.concatenate([self.evaluate(population[own], seeds[own]) for own in halves])
        loss: Array = self.losses(population).mean(axis=1, dtype=float)
        if not self.classifies:
            loss = 0.5 * self.targets.shape[1] * np.log(loss + _LEAST_VARIANCE)
        return loss + self.alpha * _squared_weights(population) / (2 * len(self.rows))

    def losses(self, population: Population) -> Array:
        """Each genome's cross-entropy, or its squared error, on each row."""
        outputs = as_networks(mt.decode(population))(self.rows)
        with np.errstate(over="ignore", invalid="ignore"):  # The loop ranks those worst.
            return (_cross_entropy if self.classifies else _squared_error)(outputs, self.targets)

    def gains(self, before: Array, after: Array) -> Array:
        """How much each row's log-likelihood rises from one network's `losses` to another's."""
        gains: Array = before - after
        if not self.classifies:
            gains *= self.targets.shape[1] / (before.mean() + after.mean() + _LEAST_VARIANCE)
        return gains

    def goal(self) -> dict[str, Any]:
        return {"direction": "minimize", "noisy": False}

    def on(self, rows: Array) -> TableFit:
        """The same task on some of its rows."""
        return attrs.evolve(self, rows=self.rows[rows], targets=self.targets[rows])


def _squared_error(outputs: Array, targets: Array) -> Array:
    errors = outputs - targets
    squares: Array = np.einsum("gro,gro->gr", errors, errors) / targets.shape[1]
    return squares


def _cross_entropy(logits: Array, targets: Array) -> Array:
    """Two classes have one logit, which is that of the second."""
    if logits.shape[2] == 1:
        margins = logits[..., 0] * (targets[:, 0] - targets[:, 1])
        return np.asarray(np.maximum(margins, 0) + np.log1p(np.exp(-abs(margins))))
    logits = np.ascontiguousarray(logits.transpose(2, 0, 1))  # A short last axis sums slowly.
    logits -= logits.max(axis=0)
    return np.asarray(
        np.log(np.exp(logits).sum(axis=0)) - (logits * targets.T[:, None]).sum(axis=0)
    )


def _squared_weights(population: Population) -> Array:
    if not isinstance(population.encoding, NetworkEncoding):
        return np.zeros(len(population))
    edges = population.encoding.as_graphs(population).tables["edges"]
    squares: Array = edges["weight"] ** 2 * edges["enabled"]
    return np.asarray(np.bincount(edges.owners(), squares, len(population)))


@attrs.frozen(kw_only=True)
class Trainer:
    """Evolves one network for a table, within a budget of evaluations."""

    encoding: Encoding
    mutator: StepLike
    evaluations: int
    tolerance: float
    rng: np.random.Generator

    def fit(self, task: TableFit, train: Array, validation: Array) -> Population:
        """Choose a champion on the validation rows, tune it on all the rows, and simplify it."""
        seen, held_out = task.on(train), task.on(validation)
        first = Encoding.of(_capped(self.encoding.create(1, self.rng)).encoding)
        plain = _in(self._champion(seen, first, _PLAIN), self.encoding)
        baseline = held_out.losses(plain)[0]

        def merit(genome: Population) -> float:
            """Its gain over the plain one, less what luck and its further edges may explain."""
            gains = held_out.gains(baseline, held_out.losses(genome)[0])
            added = max((genome_sizes(genome) - genome_sizes(plain)).item(), 0)
            luck = _STANDARD_ERRORS * gains.std() / math.sqrt(len(gains))
            return float(gains.mean() - luck - _PRICE_OF_AN_EDGE * added / len(train))

        chosen = max(chain([plain], self._champions(seen, plain, _GROWTH)), key=merit)
        tuned = self._champion(task, _capped(chosen), _REFIT)
        return self._simplified(_in(tuned, self.encoding), task)

    def _champion(self, task: TableFit, start: Encoding | Population, share: float) -> Population:
        return deque(self._champions(task, start, share), maxlen=1).pop()

    def _champions(
        self, task: TableFit, start: Encoding | Population, share: float
    ) -> Iterator[Population]:
        """A run's champion from time to time, and at its end."""
        budget = max(round(share * self.evaluations), _POPULATION)
        terms: dict[str, Any] = {"population": _POPULATION, "evaluations": budget, **task.goal()}
        loop, last = mt.Evolution(start, self.mutator, seed=self.rng, **terms), None
        while not loop.done:
            loop.tell(task.evaluate(loop.ask(), loop.seeds))
            is_due = loop.done or loop.generation % _GENERATIONS_BETWEEN_LOOKS == 0
            if is_due and loop.champion and loop.best_fitness != last:
                last = loop.best_fitness
                yield loop.champion
        if last is None:
            raise MutatisError("no network had a finite loss. Give the encoding narrower bounds.")

    def _simplified(self, genome: Population, task: TableFit) -> Population:
        if not isinstance(self.encoding, Wired):
            return genome
        budget = max(round(self.evaluations * (1 - _PLAIN - _GROWTH - _REFIT)), _POPULATION)
        return mt.simplify(
            genome, task, tolerance=self.tolerance, evaluations=budget, seed=self.rng
        ).genomes


def _capped(genome: Population) -> Population:
    """The genome in an encoding that does not let it grow."""
    if not isinstance(encoding := genome.encoding, Wired):
        return genome
    edges, nodes = (encoding.count(genome, t, np.arange(1)).item() for t in ("edges", "nodes"))
    return _in(genome, attrs.evolve(encoding, max_edges=edges, max_nodes=nodes))


def _in(genome: Population, encoding: Encoding) -> Population:
    return Population(encoding, genome.tables, genome.generation, genome.attachments)
