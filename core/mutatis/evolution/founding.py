"""Founders, immigrants and migrants, which all keep the run's frozen genes and constraints."""

import logging
from collections.abc import Sequence

import numpy as np

from mutatis import log
from mutatis.errors import MutatisError, counted
from mutatis.extension.constraint import Constraint
from mutatis.extension.encoding import Encoding
from mutatis.genome.legality import check, require_legal
from mutatis.genome.population import Population, concatenate
from mutatis.kernels.compiler import Array
from mutatis.mutation.mutator import Mutator

_MOST_DRAWS = 100


def first_population(
    start: Encoding | Population,
    plan: Mutator | None,
    count: int,
    rng: np.random.Generator,
    *,
    constraints: Sequence[Constraint] = (),
    generation: int | None = None,
) -> Population:
    """Random founders; or the genomes given, which mutated copies bring up to `count`."""
    if isinstance(start, Encoding):
        return immigrants(start, count, rng, constraints, generation or 0)
    copies = start[np.arange(count - len(start)) % len(start)]
    if plan is not None:
        mates = start[rng.integers(len(start), size=len(copies))]
        equal = np.zeros(len(copies))  # None has been scored yet.
        context = dict.fromkeys(("fitness", "mate_fitness", "score", "mate_score"), equal)
        copies = plan.mutate(
            copies, rng, mates=mates, generation=generation, context=context
        ).children
    return concatenate([start, copies])


def immigrants(
    start: Encoding | Population,
    count: int,
    rng: np.random.Generator,
    constraints: Sequence[Constraint],
    generation: int,
) -> Population:
    """Random genomes.

    A fresh structure would lack the start's frozen genes, and no constraint on moves has seen it.
    So where there are any, they have the structure of the start, with fresh values.
    """
    encoding = start if isinstance(start, Encoding) else Encoding.of(start.encoding)
    templates = (
        start
        if isinstance(start, Population) and (constraints or encoding.has_frozen(start))
        else None
    )

    def drawn(wanted: int) -> Population:
        if templates is None:
            return _pruned(encoding.create(wanted, rng), constraints, rng)
        like = templates[rng.integers(len(templates), size=wanted)]
        fresh = encoding.redraw(like, rng)
        illegal = np.unique([violation.genome for violation in check(fresh)]).astype(np.int64)
        return fresh.overwritten(illegal, like[illegal]) if len(illegal) else fresh

    founders = drawn(count)
    for _ in range(_MOST_DRAWS if constraints else 0):
        if not len(violating := _breaking(founders, constraints)):
            break
        founders = founders.overwritten(violating, drawn(len(violating)))
    if len(violating := _breaking(founders, constraints)):
        if templates is None:
            _refuse(founders, constraints, "the encoding's random founders")
        else:
            founders = founders.overwritten(violating, templates[violating % len(templates)])
    return founders.replace(generation=np.full(count, generation, np.int32))


def fitted(genomes: Population, constraints: Sequence[Constraint], role: str) -> Population:
    """Genomes from outside the run, pruned where they break a constraint."""
    if not len(violating := _breaking(genomes, constraints)):
        return genomes
    genomes = _pruned(genomes, constraints, np.random.default_rng(0))
    _refuse(genomes, constraints, role)
    log.event(logging.WARNING, "genomes_pruned_to_fit_the_constraints", count=len(violating))
    return genomes


def require_frozen_genes(genomes: Population, start: Encoding | Population) -> None:
    """Refuse migrants that do not have the frozen genes of any genome of the start."""
    if isinstance(start, Population) and Encoding.of(start.encoding).has_frozen(start):
        known = set(_frozen_genes(start))
        for index, genes in enumerate(_frozen_genes(genomes)):
            if genes not in known:
                raise MutatisError(
                    f"migrant {index} does not have the frozen genes that this run started with. "
                    "Take migrants from runs with the same start."
                )


def _frozen_genes(population: Population) -> list[tuple[object, ...]]:
    marks = {name: _frozen_rows(population, name) for name in population.tables}
    return [
        tuple(
            (name, *(genome.cell(name, column, int(row)) for column in table.columns))
            for name, table in population.tables.items()
            for row in marks[name][
                slice(*table.offsets[genome.index : genome.index + 2])
            ].nonzero()[0]
        )
        for genome in population
    ]


def _frozen_rows(population: Population, name: str) -> Array:
    table, encoding = population.tables[name], population.encoding
    if "frozen" in table.columns:
        return table["frozen"]
    mutable, expressed = encoding.mutable(population, name), encoding.expressed(population, name)
    if mutable is None:
        return np.zeros(len(table), bool)
    return ~mutable if expressed is None else expressed & ~mutable


def _breaking(population: Population, constraints: Sequence[Constraint]) -> Array:
    broken = np.zeros(len(population), bool)
    for constraint in constraints:
        if (excess := constraint.overshoot(population)) is not None:
            broken |= excess > 0
    return broken.nonzero()[0]


def _pruned(
    population: Population, constraints: Sequence[Constraint], rng: np.random.Generator
) -> Population:
    for constraint in constraints:
        if len(violating := _breaking(population, [constraint])):
            repaired = constraint.repair(population[violating], rng)
            require_legal(repaired, f"{constraint.blame} made illegal genomes in `repair`")
            population = population.overwritten(violating, repaired)
    return population


def _refuse(population: Population, constraints: Sequence[Constraint], role: str) -> None:
    for constraint in constraints:
        if len(violating := _breaking(population, [constraint])):
            raise MutatisError(
                f"{counted(len(violating), 'genome')} among {role} cannot be pruned to fit the "
                f"constraint {constraint.name!r}. Loosen it, or start from genomes that keep it."
            )
