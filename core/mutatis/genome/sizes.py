"""How large genomes are."""

import numpy as np

from mutatis.genome.population import Population
from mutatis.kernels.compiler import Array
from mutatis.kernels.rows import count_marked


def sized_tables(population: Population) -> list[str]:
    """The tables whose rows make up a genome's size: those that can be disabled, or else all."""
    tables = population.tables
    return [name for name, table in tables.items() if "enabled" in table.columns] or list(tables)


def genome_sizes(population: Population, born_before: int | None = None) -> Array:
    """Each genome's enabled edges; or its rows, where there is nothing to enable.

    born_before: if it is given, rows that were born in this generation or later do not count.
    """
    sizes = np.zeros(len(population), np.int64)
    for name in sized_tables(population):
        table = population.tables[name]
        counted = table.columns.get("enabled")
        if born_before is not None and "born" in table.columns:
            settled = table["born"] < max(born_before, 1)  # Founders' rows are never new.
            counted = settled if counted is None else counted & settled
        sizes += (
            table.sizes
            if counted is None
            else count_marked(counted, table.offsets, np.arange(len(sizes)))
        )
    return sizes


def mean_size(population: Population) -> float:
    """Enabled edges per genome; or genes, where there is nothing to enable."""
    tables = [population.tables[name] for name in sized_tables(population)]
    rows = [np.count_nonzero(t["enabled"]) if "enabled" in t.columns else len(t) for t in tables]
    return int(sum(rows)) / len(population)
