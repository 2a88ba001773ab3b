"""The smallest network that can be found whose fitness stays within a tolerance."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import attrs
import numpy as np

import mutatis as mt
from mutatis import MutatisError, Population
from mutatis.extension import Encoding, Operator, as_population, genome_sizes
from mutatis.extension.settings import choice, flag, number, setting, whole
from mutatis.kernels import Array
from mutatis_plugins.encodings.wired import Wired
from mutatis_plugins.operators.correlated import Correlated
from mutatis_plugins.operators.dissolve_node import DissolveNode
from mutatis_plugins.operators.prune_silent import PruneSilent
from mutatis_plugins.operators.remove_edge import RemoveEdge
from mutatis_plugins.operators.remove_node import RemoveNode
from mutatis_plugins.strategies.covariance import Covariance

_BUDGET, _BUDGET_UNDER_NOISE = 30_000, 4000
_MOVES, _MOVES_UNDER_NOISE = 64, 8  # Of each kind, in one round.
_ROUNDS_WITHOUT_A_CUT = 2
_RETUNED, _RETUNING_PER_EDGE, _RETUNING_CHILDREN = 4, 40, 16
_SCREENING_SEEDS, _FINALISTS, _LOOKS = 4, 3, (16, 48, 128)
_STANDARD_ERRORS = 2.5  # Above the usual 1.64, because many cuts are tried, at several looks.
_NOISE_SHARE = 0.25  # The default tolerance under noise, in standard deviations of one score.


@attrs.frozen
class Simplified:
    """What `simplify` found. Each array has an entry for each genome.

    fitness, fitness_before: under noise, means on the same fresh seeds.
    edges, edges_before: the enabled ones.
    evaluations: those spent on all the genomes.
    """

    genomes: Population = attrs.field(repr=False)
    fitness: Array
    fitness_before: Array
    edges: Array
    edges_before: Array
    evaluations: int


@attrs.frozen(kw_only=True)
class _Options:
    name = "simplify"

    direction: str = setting(choice("maximize", "minimize"))
    tolerance: float | None = setting(number(0), None)
    target: float | None = setting(number(), None)
    noisy: bool | None = setting(flag, None)
    evaluations: int | None = setting(whole(10), None)


class _Scored(NamedTuple):
    genome: Population
    score: float


def simplify(
    genomes: Population | mt.Genome,
    fitness: mt.TaskLike,
    *,
    direction: str | None = None,
    tolerance: float | None = None,
    target: float | None = None,
    noisy: bool | None = None,
    evaluations: int | None = None,
    constraints: mt.ConstraintsLike = (),
    seed: int | np.random.Generator | None = None,
    workers: int | None = None,
) -> Simplified:
    """Remove edges and nodes from each network for as long as its fitness holds up.

    fitness: a function or a task, as `evolve` takes it.
    direction: "maximize" or "minimize"; by default the task's own, or "maximize".
    tolerance: how much worse than the given genome's the fitness may get, in its own unit. By
        default 0; under noise, a quarter of the standard deviation of one score.
    target: in place of a tolerance, the fitness that must still be reached.
    noisy: whether one genome can get different scores. By default the task says, or a test shows.
    evaluations: the budget for each genome; by default 30,000, or 4,000 under noise.
    """
    population = as_population(genomes, "genomes")
    evaluator, encoding = mt.Evaluator(fitness, workers=workers), Encoding.of(population.encoding)
    if reason := RemoveEdge().misfit(encoding):
        raise MutatisError(f"simplify does not fit the encoding {encoding.name!r}: {reason}.")
    if tolerance is not None and target is not None:
        raise MutatisError("simplify takes a tolerance or a target, not both. Leave one out.")
    evaluator.task.require_fit(encoding)
    goal, rng = evaluator.task.goal(), np.random.default_rng(seed)
    declared = goal.get("noisy") if isinstance(goal.get("noisy"), bool) else None
    options = _Options(
        direction=direction or goal.get("direction", "maximize"),
        tolerance=tolerance,
        target=target,
        noisy=declared if noisy is None else noisy,
        evaluations=evaluations,
    )
    searches = [_Search(evaluator, options, constraints, own) for own in rng.spawn(len(population))]
    found = [search.run(population[[i]]) for i, search in enumerate(searches)]
    smaller = mt.concatenate([population[:0], *(best.genome for best, _ in found)])
    sign = 1 if options.direction == "maximize" else -1
    return Simplified(
        smaller,
        sign * np.array([best.score for best, _ in found]),
        sign * np.array([before for _, before in found]),
        genome_sizes(smaller),
        genome_sizes(population),
        sum(search.spent for search in searches),
    )


@attrs.define
class _Search:
    """The simplification of one genome. It speaks of scores: more is better."""

    evaluator: mt.Evaluator
    options: _Options
    constraints: mt.ConstraintsLike
    rng: np.random.Generator
    spent: int = 0
    budget: int = 0
    trains: bool = False

    def run(self, genome: Population) -> tuple[_Scored, float]:
        """The smallest genome found, and the score of the given one."""
        self.budget = self.options.evaluations or _BUDGET
        tries = 1 if self.options.noisy is False else _SCREENING_SEEDS
        scores = self.score(genome, self.seeds(tries))[0][0]
        if not np.isfinite(scores).all():
            raise MutatisError(
                "simplify needs genomes whose fitness is finite, but one failed. Leave it out."
            )
        if self.options.noisy or not np.allclose(scores, scores[0], rtol=1e-6, atol=0):
            self.budget = self.options.evaluations or _BUDGET_UNDER_NOISE
            return self.under_noise(genome)
        before, target = scores.item(0), self.options.target
        floor = before - (self.options.tolerance or 0) if target is None else self.sign * target
        best, failures = _Scored(genome, before), 0
        while failures < _ROUNDS_WITHOUT_A_CUT and len(cuts := self.cuts(best.genome, _MOVES)):
            found = self.first_to_hold(cuts, floor, effort=1 + 2 * failures)
            best, failures = (found, 0) if found else (best, failures + 1)
        return best, before

    @property
    def sign(self) -> int:
        return 1 if self.options.direction == "maximize" else -1

    @property
    def room(self) -> int:
        """How many more genomes can be scored."""
        return max(self.budget - self.spent, 0) // self.evaluator.task.cost

    def seeds(self, count: int) -> Array:
        return self.rng.integers(2**53, size=count)

    def score(self, genomes: Population, seeds: Array) -> tuple[Array, Population]:
        """Shape (genomes, seeds); and the genomes, as the first seed's scoring trained them."""
        asked = genomes[np.arange(len(genomes)).repeat(len(seeds))]
        fitness, trained = self.evaluator(asked, np.tile(seeds, len(genomes)))
        self.spent += len(asked) * self.evaluator.task.cost
        self.trains |= trained is not None
        scores = np.where(np.isfinite(fitness), self.sign * fitness, -np.inf)
        return scores.reshape(len(genomes), -1), trained[:: len(seeds)] if trained else genomes

    def cuts(self, genome: Population, most: int) -> Population:
        """Smaller genomes, as many as the budget allows. Each operator makes up to `most`."""
        parts = [genome[:0]]
        for operator, count in self.operators(genome, most):
            brood, options = {"cut": operator}, {"constraints": self.constraints, "per_kind": count}
            parts.append(mt.propose_batch(genome, self.rng, brood, **options).children)  # type: ignore[arg-type]
        cuts = mt.concatenate(parts)
        return cuts[(_bulk(cuts) < _bulk(genome)).nonzero()[0][: self.room]]

    def operators(self, genome: Population, most: int) -> Iterator[tuple[Operator, int]]:
        edges = genome.tables["edges"]
        weights = np.sort(abs(edges["weight"][edges["enabled"]]))
        for share in (
            2,
            4,
            16,
        ):  # Many weak edges at once, so that a large network shrinks quickly.
            if (count := len(weights) // share) > 1:
                yield PruneSilent(threshold=weights.item(count - 1), count=min(count, 256)), 1
        for operator in (RemoveNode(), DissolveNode(), RemoveEdge()):
            if count := mt.candidates(genome, operator).counts.item():
                yield operator, min(count, most)

    # With an exact fitness.

    def first_to_hold(self, cuts: Population, floor: float, effort: int) -> _Scored | None:
        """The smallest cut that reaches the floor, or else a good one that can be tuned to."""
        table, cuts = self.score(cuts, self.seeds(1))
        scores, bulk = table[:, 0], _bulk(cuts)
        for index in np.lexsort((-scores, bulk)).tolist():
            if scores[index] >= floor and self.confirms(cuts[[index]]):
                return _Scored(cuts[[index]], scores.item(index))
        # The best cut of each size: losing a node costs more fitness than an edge, and gains more.
        order = np.argsort(-scores, kind="stable")
        leaders = np.sort(np.unique(bulk[order], return_index=True)[1])[: _RETUNED // 2 + 1]
        places = np.append(leaders[::-1], np.delete(np.arange(len(order)), leaders))
        for index in order[places[: _RETUNED * (not self.trains)]].tolist():
            if found := self.retuned(cuts[[index]], floor, effort):
                return found
        return None

    def retuned(self, genome: Population, floor: float, effort: int) -> _Scored | None:
        budget = min(effort * _RETUNING_PER_EDGE * (genome_sizes(genome).item() + 4), self.room)
        if budget < 2 * _RETUNING_CHILDREN or Correlated().misfit(Encoding.of(genome.encoding)):
            return None
        evolution = mt.Evolution(
            genome,
            Correlated(),
            seed=self.rng,
            constraints=self.constraints,
            control=Covariance(grow=False, restart=False, step_size=effort**0.5),
            population=_RETUNING_CHILDREN,
            immigrants=0,
            noisy=False,
            target=floor,
            evaluations=budget,
        )
        while not evolution.done:
            evolution.tell(self.score(evolution.ask(), self.seeds(1))[0][:, 0])
        if evolution.solved and evolution.champion and self.confirms(evolution.champion):
            return _Scored(evolution.champion, evolution.best_fitness or 0.0)
        return None

    def confirms(self, genome: Population) -> bool:
        """Whether the task's further test passes, where the aim is to stay solved."""
        if self.options.target is None:
            return True
        holds, spent = self.evaluator.task.confirm(
            genome, self.options.target, self.seeds(1).item()
        )
        self.spent += spent
        return holds

    # Under noise.

    def under_noise(self, genome: Population) -> tuple[_Scored, float]:
        measurements = min(max(self.room // 40, 2), 100)
        self.budget -= 2 * measurements * self.evaluator.task.cost
        tolerance, best, failures = self.options.tolerance, genome, 0
        if tolerance is None and self.options.target is None:
            sample = self.score(genome, self.seeds(min(measurements, 32)))[0][0]
            tolerance = _NOISE_SHARE * float(sample[np.isfinite(sample)].std())
        while failures < _ROUNDS_WITHOUT_A_CUT:
            affordable = max(self.room // _SCREENING_SEEDS - 1, 0)  # The original is scored too.
            cuts = self.cuts(best, _MOVES_UNDER_NOISE * (1 + failures))[:affordable]
            if not len(cuts):
                break
            seeds = self.seeds(_SCREENING_SEEDS)
            margins = self.margins(genome, cuts, seeds, tolerance).mean(axis=1)
            # Those that seem to hold come first, the smallest of them first.
            order = np.lexsort((-margins, _bulk(cuts) * (margins >= 0), margins < 0))[:_FINALISTS]
            finalists = (cuts[[index]] for index in order.tolist())
            found = next((each for each in finalists if self.holds(genome, each, tolerance)), None)
            best, failures = (found, 0) if found else (best, failures + 1)
        before, after = self.score(mt.concatenate([genome, best]), self.seeds(measurements))[0]
        return _Scored(best, float(after.mean())), float(before.mean())

    def margins(
        self, original: Population, cuts: Population, seeds: Array, tolerance: float | None
    ) -> Array:
        """Shape (cuts, seeds): by how much each clears the target, or the original's own score."""
        scores = self.score(cuts, seeds)[0]
        if self.options.target is not None:
            return scores - self.sign * self.options.target
        with np.errstate(invalid="ignore"):
            margins = scores - self.score(original, seeds)[0] + (tolerance or 0)
        return np.where(np.isfinite(margins), margins, -np.inf)

    def holds(self, original: Population, cut: Population, tolerance: float | None) -> bool:
        """Whether fresh seeds show that the cut's true mean is good enough."""
        margins = np.empty(0)
        for look in _LOOKS:
            if self.room < 2 * (look - len(margins)):
                break
            fresh = self.margins(original, cut, self.seeds(look - len(margins)), tolerance)
            margins = np.append(margins, fresh)
            if not margins.mean() >= 0:
                break
            # A rare failure may not have shown at the first look, so that can only give up.
            error = margins.std(ddof=1) / math.sqrt(look)
            if look > _LOOKS[0] and margins.mean() >= _STANDARD_ERRORS * error:
                return self.confirms(cut)
        return False


def _bulk(genomes: Population) -> Array:
    """A size that counts edges first, and nodes where those tie."""
    encoding = Encoding.of(genomes.encoding)
    assert isinstance(encoding, Wired)
    nodes = encoding.count(genomes, "nodes", np.arange(len(genomes)))
    bulk: Array = genome_sizes(genomes) * 2**31 + nodes
    return bulk
