"""Which rows of different genomes are the same gene, and which of them count."""

from typing import NamedTuple

import numpy as np

from mutatis.genome.population import Population
from mutatis.genome.sizes import sized_tables
from mutatis.kernels.compiler import Array
from mutatis.kernels.rows import read_only

NO_FLAGS = read_only(np.empty(0, bool))
_UNBOUNDED = np.array([[-np.inf], [np.inf]])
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


class Measured(NamedTuple):
    """A column of genes, in the units that distance and diversity take it in."""

    values: Array
    bounds: Array  # Shape (2, 1), or (2, a genome's rows).
    ordered: bool  # If not, two values are either the same or different.


def compared_columns(population: Population, name: str) -> list[str]:
    """The genes of a table that tell genomes apart.

    As in NEAT, those are the edges' and not the nodes'; but a gene with a domain always counts.
    """
    schema, is_sized = population.encoding.schema[name], name in sized_tables(population)
    genes = [column for column in schema.genes if not schema.columns[column].attached]
    return genes if is_sized else [column for column in genes if column in schema.domains]


def measured(population: Population, name: str, column: str) -> Measured:
    """A gene with a domain counts from the middle of that, in units of its scale."""
    values, spec = population.tables[name][column], population.encoding.schema[name].columns[column]
    limits = population.encoding.limits.get((name, column))
    if spec.kind == "choice" or (spec.kind == "integer" and not limits):
        return Measured(read_only(values.astype(np.float64)), _UNBOUNDED, ordered=False)
    if not limits:
        return Measured(values, _UNBOUNDED.astype(values.dtype), ordered=True)
    values, inner = limits.coordinates(values), limits.in_coordinates()
    bounds = np.array((inner.low, inner.high)).reshape(2, -1)
    if limits.declared:
        values, bounds = ((x.astype(float) - inner.centre) / inner.scale for x in (values, bounds))
    # A small range of whole numbers is often at an end, which says nothing about the range.
    return Measured(read_only(values), bounds if spec.kind == "real" else _UNBOUNDED, ordered=True)
