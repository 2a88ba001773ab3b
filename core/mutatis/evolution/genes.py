"""Which rows of different genomes are the same gene, and which of them count."""

import numpy as np

from mutatis.genome.population import Population
from mutatis.kernels.compiler import Array
from mutatis.kernels.rows import read_only

NO_FLAGS = read_only(np.empty(0, bool))
NO_KEYS = read_only(np.empty((2, 0), np.int64))


def gene_keys(population: Population, name: str) -> Array:
    """Shape (2, rows): each row's key in ids, in the order that rows are sorted by.

    It is empty for a table with no key, whose genes are known by their places.
    """
    schemas, table = population.encoding.schema, population.tables[name]
    if not schemas[name].key:
        return NO_KEYS
    keys = np.zeros((2, len(table)), np.int64)
    for row, column in zip(keys, schemas[name].key, strict=False):
        referred = schemas[name].references.get(column)
        if referred and schemas[referred].key:
            other = population.tables[referred]
            starts = other.offsets[:-1].repeat(table.sizes)
            row[:] = other[schemas[referred].key[0]][starts + table[column]]
        else:
            row[:] = table[column]
    return read_only(keys)


def sized_tables(population: Population) -> list[str]:
    """The tables whose rows make up a genome's size: those that can be disabled, or else all."""
    tables = population.tables
    return [name for name, table in tables.items() if "enabled" in table.columns] or list(tables)


def mean_size(population: Population) -> float:
    """Enabled edges per genome; or genes, where there is nothing to enable."""
    tables = [population.tables[name] for name in sized_tables(population)]
    rows = [np.count_nonzero(t["enabled"]) if "enabled" in t.columns else len(t) for t in tables]
    return int(sum(rows)) / len(population)
