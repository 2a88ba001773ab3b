"""The rules that follow from a schema alone: keys are unique, and references lead somewhere."""

from collections.abc import Iterator

import numpy as np

from mutatis.errors import Violation
from mutatis.genome.population import Population
from mutatis.kernels.compiler import Array


def integrity_violations(population: Population) -> Iterator[Violation]:
    """Every row that breaks one."""
    schemas = population.encoding.schema
    for name, schema in schemas.items():
        table, owners = population.tables[name], population.tables[name].owners()
        for column, referred in schema.references.items():
            strays = (table[column] < 0) | (
                table[column] >= population.tables[referred].sizes[owners]
            )
            row = schemas[referred].row
            yield from row_violations(
                population, name, strays, f"missing-{row}", f"its {column} is no {row}"
            )
        if schema.key and len(table):
            rising = np.zeros(len(table) - 1, bool)
            for keys in (table[column] for column in reversed(schema.key)):
                rising = (keys[1:] > keys[:-1]) | ((keys[1:] == keys[:-1]) & rising)
            repeated = np.append(False, ~rising & (owners[1:] == owners[:-1]))
            message = "its key is taken already, or is out of order"
            yield from row_violations(
                population, name, repeated, f"duplicate-{schema.row}", message
            )


def row_violations(
    population: Population, table: str, broken: Array, rule: str, message: str
) -> Iterator[Violation]:
    """A violation for each marked row of a table."""
    for genome, row in zip(*population.tables[table].locate(broken.nonzero()[0]), strict=True):
        yield Violation(int(genome), population[genome].locus(table, row), rule, message)
