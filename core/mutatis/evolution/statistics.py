"""What a generation looks like, in numbers."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

from mutatis.genome.population import Population
from mutatis.genome.table import Table
from mutatis.genome.values import tunable_columns
from mutatis.kernels.compiler import Array
from mutatis.mutation.records import Records

_ODD = np.uint64(0x9E3779B97F4A7C15)


@attrs.frozen
class StepStatistics:
    """On how many children an operator moved, and how many of those beat their parents."""

    uses: int
    successes: int

    @property
    def success_rate(self) -> float | None:
        return self.successes / self.uses if self.uses else None


@attrs.frozen(kw_only=True)
class Statistics:
    """One generation. Fitness is raw, and None where no genome's is finite.

    non_finite: how many genomes have a NaN or infinite fitness.
    diversity: the root mean square, over genes, of their standard deviation across genomes.
        A gene that a genome lacks, or has disabled, counts as 0.
    mean_size: enabled edges per genome; genes, for an encoding with nothing to enable.
    mean_age: generations since an enabled gene was born.
    steps: by "place:operator" in the plan, or by kind in a brood.
    """

    generation: int
    evaluations: int
    best: float | None
    median: float | None
    worst: float | None
    non_finite: int
    diversity: float
    mean_size: float
    mean_age: float
    strength: float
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
        evaluations: int = 0,
        records: Records | None = None,
        improved: ArrayLike = (),
    ) -> "Statistics":
        """Measure a population. `improved` says whether each child of `records` beat its parent."""
        scores = np.asarray(fitness, float)
        finite = np.sort(scores[np.isfinite(scores)])[:: 1 if direction == "minimize" else -1]
        middle = finite[(len(finite) - 1) // 2 : len(finite) // 2 + 1]
        generation = int(population.generation.max()) if generation is None else generation
        steps = {
            step: StepStatistics(int(used.sum()), int((used & np.asarray(improved)).sum()))
            for step, used in (records.uses().items() if records else ())
        }
        return cls(
            generation=generation,
            evaluations=evaluations,
            best=finite.item(0) if len(finite) else None,
            median=float((middle / len(middle)).sum()) if len(finite) else None,
            worst=finite.item(-1) if len(finite) else None,
            non_finite=len(scores) - len(finite),
            diversity=_diversity(population),
            mean_size=_size(population) / len(population),
            mean_age=generation - _mean_birth(population),
            strength=float(np.median(records.strengths)) if records else 1.0,
            steps=steps,
            digest=population.digest(),
        )

    def to_dict(self) -> dict[str, Any]:
        """The figures as plain data."""
        return attrs.asdict(self)


def _size(population: Population) -> int:
    tables = population.tables.values()
    flags = [table["enabled"] for table in tables if "enabled" in table.columns]
    return int(sum(map(np.count_nonzero, flags))) if flags else sum(map(len, tables))


def _mean_birth(population: Population) -> float:
    tables = [table for table in population.tables.values() if "born" in table.columns]
    births = [t["born"][t["enabled"]] for t in tables if "enabled" in t.columns]
    births = births or [table["born"] for table in tables]
    return sum(int(born.sum()) for born in births) / max(sum(map(len, births)), 1)


def _diversity(population: Population) -> float:
    variance, genes, count = 0.0, 0, len(population)
    for name, column in tunable_columns(population):
        table = population.tables[name]
        values = table[column].astype(float) * table.columns.get("enabled", True)
        if not population.encoding.schema[name].key and len(table) == table.largest * count:
            spread = values.reshape(count, -1)
            spread -= spread.mean(axis=0)
            variance, genes = variance + np.vdot(spread, spread) / count, genes + table.largest
            continue
        _, gene, holders = np.unique(_identities(population, name, table), False, True, True)
        means = np.bincount(gene, values, len(holders)) / count
        values -= means[gene]
        variance += (np.vdot(values, values) + np.vdot(count - holders, means**2)) / count
        genes += len(holders)
    return float(np.sqrt(variance / max(genes, 1)))


def _identities(population: Population, name: str, table: Table) -> Array:
    """A number for each row, equal for the same gene in different genomes."""
    schemas, owners = population.encoding.schema, table.owners()
    if not schemas[name].key:
        return np.arange(len(table)) - table.offsets[owners]
    identities = np.zeros(len(table), np.uint64)
    for column in schemas[name].key:
        keys, referred = table[column], schemas[name].references.get(column)
        if referred and schemas[referred].key:
            keys = population.tables[referred].read(schemas[referred].key[0], owners, keys)
        identities = identities * _ODD + keys.astype(np.uint64)
    return identities
