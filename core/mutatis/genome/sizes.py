"""How large genomes are."""

from collections.abc import Mapping

import numpy as np

from mutatis.genome.population import LAST_GENERATION, Population
from mutatis.genome.schema import Schema
from mutatis.kernels.compiler import Array, kernel
from mutatis.kernels.pointers import cells
from mutatis.kernels.rows import read_only

NO_FLAGS, NO_BIRTHS = read_only(np.empty(0, bool)), read_only(np.empty(0, np.int32))


def sized_tables(schemas: Mapping[str, Schema]) -> list[str]:
    """The tables whose rows make up a genome's size: those that can be disabled, or else all."""
    return [name for name, schema in schemas.items() if "enabled" in schema.columns] or [*schemas]


def genome_sizes(population: Population, born_before: int | None = None) -> Array:
    """Each genome's enabled edges; or its rows, where there is nothing to enable.

    born_before: if it is given, rows that were born in this generation or later do not count.
    """
    sizes = np.zeros(len(population.generation), np.int64)
    # Founders' rows are never new.
    limit = LAST_GENERATION + 1 if born_before is None else max(born_before, 1)
    for name in sized_tables(population.encoding.schema):
        table = population.tables[name]
        enabled, born = table.columns.get("enabled", NO_FLAGS), table.columns.get("born", NO_BIRTHS)
        _add_sizes(table.offsets, enabled, born, limit, sizes)
    return sizes


@kernel
def _add_sizes(offsets: Array, enabled: Array, born: Array, limit: int, sizes: Array) -> None:
    for genome in range(len(sizes)):
        rows = cells(offsets, genome)
        count = rows[1] - rows[0]
        for row in range(rows[0], rows[1] if len(enabled) or len(born) else 0):
            is_on = not len(enabled) or enabled[np.uint64(row)]
            count -= 1 - (is_on & (not len(born) or born[np.uint64(row)] < limit))
        sizes[genome] += count


def mean_size(population: Population) -> float:
    """The mean of `genome_sizes`."""
    rows = 0
    for name in sized_tables(population.encoding.schema):
        table = population.tables[name]
        rows += (
            int(np.count_nonzero(table["enabled"])) if "enabled" in table.columns else len(table)
        )
    return rows / len(population)
