"""The legality check, which a population has to pass only once."""

import numpy as np

from mutatis.errors import IllegalGenomeError, Violation
from mutatis.genome.population import Population, as_population, known_legal
from mutatis.genome.view import Genome
from mutatis.kernels.compiler import Array


def check(population: Population | Genome) -> list[Violation]:
    """Every rule that the population's genomes break; an empty list if all are legal."""
    population = as_population(population, "population")
    return check_changes(population, np.arange(len(population)), values_only=False)


def check_changes(population: Population, genomes: Array, *, values_only: bool) -> list[Violation]:
    """Check a population that was legal until these genomes, or only their values, changed."""
    violations = population.encoding.check(population, genomes, values_only=values_only)
    known_legal(population, not violations)
    return sorted(violations, key=lambda violation: violation.genome)


def require_legal(population: Population, context: str) -> Population:
    """Return the population if it is legal, and otherwise raise with every violation."""
    if not population._checked and (violations := check(population)):
        raise IllegalGenomeError(context, violations)
    return population
