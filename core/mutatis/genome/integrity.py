"""The rules that follow from a schema alone: unique keys, sound references, and known codes."""

from collections.abc import Iterator

import numpy as np

from mutatis.errors import Violation
from mutatis.genome.population import Population
from mutatis.genome.schema import Column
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
        for column, spec in schema.columns.items():
            is_free = (name, column) not in population.encoding.limits
            if is_free and (wrong := meaningless(spec, table[column])) is not None:
                rule, must = ("label", "a known one") if spec.labels else ("finite", "finite")
                yield from row_violations(
                    population, name, wrong, rule, f"its {column} must be {must}"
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


def meaningless(column: Column, cells: Array) -> Array | None:
    """Which cells are not finite, or are the code of no label; None if there are none."""
    if column.labels:
        sound = cells.view(f"u{cells.itemsize}") < len(column.labels)
    elif cells.dtype.kind == "f":
        sound = np.isfinite(cells)
    else:
        return None
    return None if np.count_nonzero(sound) == len(sound) else ~sound


def row_violations(
    population: Population, table: str, broken: Array, rule: str, message: str
) -> Iterator[Violation]:
    """A violation for each marked row of a table."""
    for genome, row in zip(*population.tables[table].locate(broken.nonzero()[0]), strict=True):
        yield Violation(int(genome), population[genome].locus(table, row), rule, message)
