"""What a generation looks like, in numbers."""

from collections.abc import Mapping
from operator import attrgetter
from typing import Any, NamedTuple

import attrs
import numpy as np
from numpy.typing import ArrayLike

from mutatis.evolution.gene_statistics import gene_statistics
from mutatis.genome.population import Population
from mutatis.genome.sizes import NO_FLAGS, mean_size, sized_tables
from mutatis.kernels.compiler import Array, kernel
from mutatis.mutation.records import Records


@attrs.define
class StepStatistics:
    """What one operator did.

    uses: the children on which it moved.
    successes: those of them that beat their parents.
    stuck: the times that it was drawn, and had no legal move.
    changed, expected: for an operator with a `rate`, the genes that it changed, and as many as
        that rate implies.
    """

    uses: int = 0
    successes: int = 0
    stuck: int = 0
    changed: int = 0
    expected: float = 0.0

    @property
    def success_rate(self) -> float | None:
        return self.successes / self.uses if self.uses else None


class Progress(NamedTuple):
    """What only the loop knows of a generation."""

    evaluations: int = 0
    restarts: int = 0
    species: int = 1
    ancestors: int | None = None
    parents: float | None = None
    best_fitness: float | None = None
    standard_error: float | None = None
    noise: float | None = None
    ranking_noise: float | None = None


@attrs.frozen(kw_only=True)
class Statistics:
    """One generation. Fitness is raw, and None where no genome's is finite.

    best, median, worst: of the population's last scores. Under noise the best of them is lucky.
    best_fitness, standard_error: the champion's. Under noise that is its mean on fresh seeds, and
        None until it has been measured. For an exact fitness the error is 0.
    noise, ranking_noise: the share of the variance of a generation's scores that is noise: in all,
        and once shared seeds have cancelled what they can. None for an exact fitness.
    non_finite: how many genomes have a NaN or infinite fitness.
    diversity: the root mean square, over genes, of their standard deviation across genomes.
        A gene that a genome lacks, or has disabled, counts as 0. New immigrants are left out.
    at_bounds: the share of the mutable values that lie on a bound.
    mean_size: enabled edges per genome; genes, for an encoding with nothing to enable.
    mean_age: generations since an enabled gene was born. A founder's count from its arrival.
    births, settled: how many enabled genes were born in this generation, and how many that no
        founder had have come through selection since they were newborn. None with no ages.
    strength: the median factor on parameter steps.
    restarts, species: how many there have been, and are.
    ancestors: how many founders still have descendants, new immigrants apart.
    parents: the effective number of parents: 1 / Σ (share of the children)².
    steps: by "place:operator" in the plan, or by kind in a brood.
    """

    generation: int
    evaluations: int
    best: float | None
    median: float | None
    worst: float | None
    best_fitness: float | None
    standard_error: float | None
    noise: float | None
    ranking_noise: float | None
    non_finite: int
    diversity: float
    at_bounds: float
    mean_size: float
    mean_age: float
    births: int | None
    settled: int | None
    strength: float
    restarts: int
    species: int
    ancestors: int | None
    parents: float | None
    steps: Mapping[str, StepStatistics]
    digest: str

    @classmethod
    def of(
        cls,
        population: Population,
        fitness: ArrayLike,
        *,
        direction: str = "maximize",
        generation: int | None = None,
        records: Records | None = None,
        improved: ArrayLike = (),
        newborn_age: int = 2,
        immigrants: range = range(0),
        arrivals: Array | None = None,
        uses: Mapping[str, Array] | None = None,
        progress: Progress = Progress(),  # noqa: B008
    ) -> Statistics:
        """Measure a population. `improved` says whether each child of `records` beat its parent."""
        scores, count = np.asarray(fitness, float), len(population)
        finite = np.sort(scores[np.isfinite(scores)])[:: 1 if direction == "minimize" else -1]
        generation = int(population.generation.max()) if generation is None else generation
        diversity, mutable, at_bounds = gene_statistics(population, immigrants)
        birth, births, settled = _births(population, arrivals, generation, newborn_age)
        per_genome = {name: number / count for name, number in mutable.items()}
        steps = {}
        if records:
            used = records.uses() if uses is None else uses
            steps = _steps(records, used, np.asarray(improved), per_genome, population)
        return cls(
            generation=generation,
            best=finite.item(0) if len(finite) else None,
            median=_median(finite) if len(finite) else None,
            worst=finite.item(-1) if len(finite) else None,
            non_finite=len(scores) - len(finite),
            diversity=diversity,
            at_bounds=at_bounds / max(sum(mutable.values()), 1),
            mean_size=mean_size(population),
            mean_age=generation - birth,
            births=births,
            settled=settled,
            strength=_median(np.sort(records.strengths)) if records else 1.0,
            steps=steps,
            digest=population.digest(),
            **progress._asdict(),
        )

    def to_dict(self) -> dict[str, Any]:
        """The figures as plain data."""
        plain = dict(zip(_FIELDS, _figures(self), strict=True))
        plain["steps"] = {
            name: dict(zip(_STEP_FIELDS, _step_figures(step), strict=True))
            for name, step in self.steps.items()
        }
        return plain


_FIELDS, _STEP_FIELDS = (list(attrs.fields_dict(cls)) for cls in (Statistics, StepStatistics))
_figures, _step_figures = attrgetter(*_FIELDS), attrgetter(*_STEP_FIELDS)


def _median(ordered: Array) -> float:
    return ordered.item((len(ordered) - 1) // 2) / 2 + ordered.item(len(ordered) // 2) / 2  # type: ignore[no-any-return]


def _births(
    population: Population, arrivals: Array | None, generation: int, newborn_age: int
) -> tuple[float, int | None, int | None]:
    """Of the genes that count towards size: the mean birth, and how many are new, and settled.

    A founder's genes are born at 0, though after a restart they have only just arrived.
    """
    arrivals = np.zeros(len(population), np.int64) if arrivals is None else arrivals
    times, counts = (max(generation, 1), max(generation - newborn_age - 1, 1)), []
    for name in sized_tables(population.encoding.schema):
        table = population.tables[name]
        if "born" in table.columns:
            enabled = table.columns.get("enabled", NO_FLAGS)
            counts.append(_count_births(table["born"], enabled, table.offsets, arrivals, *times))
    if not counts:
        return int(np.add.reduce(arrivals)) / len(arrivals), None, None
    genes, total, births, settled = map(sum, zip(*counts, strict=True))
    return total / max(genes, 1), births, settled


@kernel
def _count_births(
    born: Array, enabled: Array, offsets: Array, arrivals: Array, now: int, old: int
) -> tuple[int, int, int, int]:
    genes = total = births = settled = 0
    for genome in range(len(arrivals)):
        for row in range(offsets[genome], offsets[genome + 1]):
            counts, birth = not len(enabled) or enabled[np.uint64(row)], born[np.uint64(row)]
            genes += counts
            total += counts * max(birth, arrivals[genome])
            births += counts & (birth == now)
            settled += counts & (birth > 0) & (birth < old)
    return genes, total, births, settled


def _steps(
    records: Records,
    uses: Mapping[str, Array],
    improved: Array,
    mutable: Mapping[str, float],
    population: Population,
) -> dict[str, StepStatistics]:
    steps = {
        name: StepStatistics(int(np.count_nonzero(used)), int(np.count_nonzero(used & improved)))
        for name, used in uses.items()
    }
    for name, each in records._tallies if records.lineage is None else ():
        step = steps[name]
        step.stuck += each.stuck
        operator: Any = each.operator
        if type(getattr(operator, "rate", None)) is float and hasattr(operator, "targets"):
            genes = sum([mutable[target] for target in operator.targets(population.encoding)])
            forced = (1 - operator.rate) ** genes * getattr(operator, "at_least_one", False)
            step.changed += each.changed
            step.expected += (operator.rate * genes + forced) * each.moves
    return steps
