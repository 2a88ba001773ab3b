"""What the built-in parameter operators share: their settings, and how they reach the kernel."""

from abc import abstractmethod
from functools import cached_property
from typing import Any, NamedTuple

import attrs
import numpy as np

from mutatis.extension import Batch, Edits
from mutatis.extension.parameter import ParameterOperator, Tunable
from mutatis.extension.settings import (
    InvalidSettingError,
    flag,
    number,
    probability,
    setting,
    whole,
)
from mutatis.genome.values import Limits
from mutatis.kernels import Array, spread
from mutatis.kernels.keys import derive, draw
from mutatis.kernels.noise import noise_block
from mutatis.kernels.rows import find_marked
from mutatis_plugins.operators.perturbation import (
    Chosen,
    Distribution,
    Genes,
    perturb,
    perturb_rows,
)

# A forced change fails where a gene at its bound is pushed outward, so it is drawn again.
_FORCED_DRAWS = 64


def rate_or_auto(value: Any) -> float | str:
    """A probability, or "auto" for 1/sqrt(N)."""
    if not isinstance(value, str):
        return probability(value)
    if value.lower() != "auto":
        raise InvalidSettingError('between 0 and 1, or "auto" for 1/sqrt(genes)')
    return "auto"


class Strength(NamedTuple):
    """How chosen genes change."""

    sigma_base: float = 0.0
    sigma_rel: float = 0.0
    reset_share: float = 0.0
    reset_range: tuple[float, float] | None = None


@attrs.frozen(kw_only=True)
class Perturbation(ParameterOperator):
    """A parameter operator that chooses each gene by chance, and resets it or adds normal noise.

    rate: the chance that a gene is chosen; "auto" is 1/sqrt(the genome's mutable genes).
    at_least_one: whether a genome that chance left unchanged gets one change.
    newborn_age: a gene up to this many generations old, and not a founder's, is newborn.
    newborn_sigma: a factor on the size of a newborn gene's steps.
    newborn_rate: a factor on its rate.
    """

    rate: float | str = setting(rate_or_auto, 0.05)
    at_least_one: bool = setting(flag, False)
    newborn_age: int = setting(whole(0, 2**31 - 1), 2)
    newborn_sigma: float = setting(number(0), 0.3)
    newborn_rate: float = setting(number(0), 1.0)

    @abstractmethod
    def strength(self) -> Strength:
        """How chosen genes change."""

    def gene_rate(self) -> float | str:
        """The chance that a gene is reset or moved."""
        return self.rate

    def apply(self, batch: Batch, moves: Array) -> Edits:
        tunables, genomes = list(self.tunables(batch.population)), batch.genomes
        distribution, rate, reset_range = self._terms
        rates = 1 / np.sqrt(sum(t.count(batch) for t in tunables)) if rate == "auto" else rate
        chosen = Chosen(genomes, batch.keys, rates, np.zeros(len(genomes), np.int64))
        edits, columns, rows = Edits().count(genomes, chosen.changed), [], 0
        for tunable in tunables:
            columns.append(genes := _genes(batch, tunable, reset_range))
            edits.replace(tunable.table, tunable.column, genes.children)
            rows += len(genes.values)

        per_gene = 0.5 if rate == "auto" else 0.15 + min(4 * rate, 0.9)
        cost = len(genomes) * (rows / len(batch.strengths) * per_gene + 65 * len(columns))
        spread(perturb, len(genomes), cost, columns, distribution, chosen)
        if self.at_least_one and np.count_nonzero(chosen.changed) < len(genomes):
            _force_changes(batch, tunables, columns, distribution, chosen.changed)
        return edits

    @cached_property
    def _terms(self) -> tuple[Distribution, Any, tuple[float, float] | None]:
        sigma_base, sigma_rel, reset_share, reset_range = self.strength()
        newborn = self.newborn_age, self.newborn_sigma, self.newborn_rate
        return (
            Distribution(reset_share, sigma_base, sigma_rel, *newborn),
            self.gene_rate(),
            reset_range,
        )


def _genes(batch: Batch, tunable: Tunable, reset_range: tuple[float, float] | None) -> Genes:
    population = batch.population
    table, limits = population.tables[tunable.table], population.encoding.limits[tunable.table]
    values = table.columns[tunable.column]
    if reset_range:
        start, stop = map(values.dtype.type, reset_range)
        limits = Limits(limits.low, limits.high, start, stop, *limits[4:])
    return Genes(
        table.offsets,
        values,
        None if tunable.mutable is None else tunable.mutable.view(np.uint8),
        table.columns.get("born"),
        population.generation,
        batch.strengths,
        limits,
        np.empty(len(values), values.dtype)
        if len(batch.genomes) == len(batch.strengths)
        else values.copy(),
    )


def _force_changes(
    batch: Batch,
    tunables: list[Tunable],
    columns: list[Genes],
    distribution: Distribution,
    changed: Array,
) -> None:
    """Change one gene, drawn uniformly over all the columns, in each genome that has no change."""
    places, keys = np.arange(len(changed)), batch.keys
    for _ in range(_FORCED_DRAWS):
        idle = changed[places] == 0
        places, keys = places[idle], derive(keys[idle], len(columns))
        if not len(places):
            return
        unchanged = batch.only(places)
        counts = [tunable.count(unchanged) for tunable in tunables]
        ranks, draws = draw(keys, sum(counts[1:], counts[0]))
        for tunable, genes, count in zip(tunables, columns, counts, strict=True):
            here = (ranks >= 0) & (ranks < count)
            genomes, rows = unchanged.genomes[here], ranks[here]
            if tunable.mutable is not None:
                rows = find_marked(tunable.mutable, genes.offsets, genomes, rows)
            perturb_rows(genes, distribution, draws[here], genomes, rows, noise_block())
            changed[places[here]] += rows
            ranks -= count
