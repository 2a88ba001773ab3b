"""How large genomes are."""

import numpy as np

from mutatis.genome.population import Population
from mutatis.kernels.compiler import Array
from mutatis.kernels.rows import count_marked


def genome_sizes(population: Population, born_before: int | None = None) -> Array:
    """Each genome's enabled edges; or its rows, where there is nothing to enable.

    born_before: if it is given, rows that were born in this generation or later do not count.
    """
    tables = [table for table in population.tables.values() if "enabled" in table.columns]
    sizes = np.zeros(len(population), np.int64)
    for table in tables or population.tables.values():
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
