"""What the built-in parameter operators share: their settings, and how they reach the kernel."""

from abc import abstractmethod
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np

from mutatis.extension import Batch, Edits, Limits
from mutatis.extension.parameter import ParameterOperator, Tunable
from mutatis.extension.settings import (
    InvalidSettingError,
    flag,
    number,
    probability,
    setting,
    whole,
)
from mutatis.kernels import Array, spread
from mutatis.kernels.keys import derive, draw
from mutatis.kernels.noise import noise_block
from mutatis.kernels.rows import find_marked, read_only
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

    A whole number's step is rounded, and is at least 1. A choice takes another option.

    rate: the chance that a gene is chosen; "auto" is 1/sqrt(the genome's mutable genes).
    at_least_one: whether a genome that chance left unchanged gets one change.
    newborn_age: a gene up to this many generations old, and not a founder's, is newborn.
    newborn_sigma: a factor on the size of a newborn gene's steps.
    newborn_rate: a factor on its rate.
    """

    kinds: ClassVar[tuple[str, ...]] = ("real", "integer", "choice")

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

    def rates(self, batch: Batch, tunables: list[Tunable]) -> float | Array:
        """That chance as a number, or as one for each genome."""
        rate = self._terms[1]
        return 1 / np.sqrt(sum(t.count(batch) for t in tunables)) if rate == "auto" else rate

    def in_domain(self, distribution: Distribution, limits: Limits) -> Distribution:
        """The distribution for a gene with a domain, whose 0 says nothing of its usual size."""
        sigma = distribution.sigma_base + distribution.sigma_rel
        return distribution._replace(sigma_base=sigma, sigma_rel=0.0)

    def apply(self, batch: Batch, moves: Array) -> Edits:
        tunables, genomes = list(self.tunables(batch.population)), batch.genomes
        (usual, _, reset_range), rates = self._terms, self.rates(batch, tunables)
        chosen = Chosen(genomes, batch.keys, rates, np.zeros(len(genomes), np.int64))
        columns, rows = [], 0
        for tunable in tunables:
            genes, limits = _genes(batch, tunable, reset_range), tunable.limits
            columns.append((genes, self.in_domain(usual, limits) if limits.declared else usual))
            rows += len(genes.values)

        per_gene = 0.15 + min(4 * rates, 0.9) if isinstance(rates, float) else 0.5
        cost = len(genomes) * (rows / len(batch.strengths) * per_gene + 65 * len(columns))
        spread(perturb, len(genomes), cost, columns, chosen)
        if self.at_least_one and np.count_nonzero(chosen.changed) < len(genomes):
            _force_changes(batch, tunables, columns, chosen.changed)
        edits = Edits().count(genomes, chosen.changed)
        for tunable, (genes, _) in zip(tunables, columns, strict=True):
            tunable.move(edits, batch, genes.values, genes.children)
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
    population, limits, ordered = batch.population, tunable.limits, None
    table = population.tables[tunable.table]
    values = table.columns[tunable.column]
    if not limits.is_linear:
        ordered = {"integer": True, "choice": False}.get(limits.kind)
        values, limits = read_only(limits.coordinates(values)), limits.in_coordinates()
    if reset_range and not limits.declared:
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
        ordered,
        np.empty(len(values), values.dtype)
        if len(batch.genomes) == len(batch.strengths)
        else values.copy(),
    )


def _force_changes(
    batch: Batch,
    tunables: list[Tunable],
    columns: list[tuple[Genes, Distribution]],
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
        for tunable, (genes, distribution), count in zip(tunables, columns, counts, strict=True):
            here = (ranks >= 0) & (ranks < count)
            genomes, rows = unchanged.genomes[here], ranks[here]
            if tunable.mutable is not None:
                rows = find_marked(tunable.mutable, genes.offsets, genomes, rows)
            perturb_rows(genes, distribution, draws[here], genomes, rows, noise_block())
            changed[places[here]] += rows
            ranks -= count
