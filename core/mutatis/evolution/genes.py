"""Which rows of different genomes are the same gene, and which of them count."""

from typing import NamedTuple

import numpy as np
from numpy import int64

from mutatis.extension.encoding import Encoding
from mutatis.genome.limits import Limits
from mutatis.genome.population import Population
from mutatis.genome.sizes import sized_tables
from mutatis.genome.table import Table
from mutatis.kernels.compiler import Array, kernel
from mutatis.kernels.pointers import cells
from mutatis.kernels.rows import read_only

_UNBOUNDED = np.array([[-np.inf], [np.inf]])
_NO_KEYS, _NO_ROWS = read_only(np.empty((2, 0), int64)), np.empty(0, int64)
_SIGNED = ord("i")


def gene_keys(population: Population, name: str) -> Array:
    """Shape (2, rows): each row's key in ids, in the order that rows are sorted by.

    It is empty for a table with no key, whose genes are known by their places.
    """
    schemas, table = population.encoding.schema, population.tables[name]
    if not (key := schemas[name].key):
        return _NO_KEYS
    keys = np.zeros((2, len(table)), int64)
    for place, column in enumerate(key):
        keys[place] = table.columns[column]
        referred = schemas[name].references.get(column)
        if referred and schemas[referred].key:
            other = population.tables[referred]
            ids = other.columns[schemas[referred].key[0]]
            _look_up(keys, place, table.offsets, other.offsets, ids)
    return read_only(keys)


@kernel
def _look_up(keys: Array, place: int, offsets: Array, starts: Array, ids: Array) -> None:
    """Turn references into the ids that they name."""
    own = cells(keys, place)
    for genome in range(len(offsets) - 1):
        start, size = starts[genome], starts[genome + 1] - starts[genome]
        for row in range(offsets[genome], offsets[genome + 1]):
            if not 0 <= own[row] < size:
                raise IndexError("a row refers to one that its genome does not have")
            own[row] = ids[np.uint64(start + own[row])]


class Measure(NamedTuple):
    """How distance and diversity take a column of genes.

    A gene with a domain counts from the middle of that, in units of its scale.
    """

    column: str
    tunable: str | None  # The name by which parameter operators know it.
    is_compared: bool  # Whether it counts in distance.
    is_ordered: bool  # If not, two values are either the same or different.
    bounds: Array  # Shape (2, 1), or (2, a genome's rows).
    limits: Limits | None  # Those that convert its values, if they need that.

    def values(self, table: Table) -> Array:
        values = table.columns[self.column]
        if not self.is_ordered:
            return read_only(values.astype(np.float64))
        if self.limits is None:
            return values
        return read_only(_in_units(self.limits.coordinates(values), self.limits))


def measures(population: Population) -> dict[str, list[Measure]]:
    """For each table, the columns that are tunable or that tell genomes apart."""
    encoding = Encoding.of(population.encoding)
    return encoding.blueprint.cached(_measures, _measures, encoding)


def _measures(encoding: Encoding) -> dict[str, list[Measure]]:
    found, sized = {}, sized_tables(encoding.schema)
    for name, schema in encoding.schema.items():
        # As in NEAT, the edges' genes count and not the nodes'; but one with a domain always does.
        compared = [
            column
            for column in schema.genes
            if not schema.columns[column].attached and (name in sized or column in schema.domains)
        ]
        found[name] = [
            Measure(c, schema.tunables.get(c), c in compared, *_scale(encoding, name, c))
            for c in dict.fromkeys([*schema.tunables, *compared])
        ]
    return found


def _scale(encoding: Encoding, table: str, column: str) -> tuple[bool, Array, Limits | None]:
    spec, limits = encoding.schema[table].columns[column], encoding.limits.get((table, column))
    if spec.kind == "choice" or (spec.kind == "integer" and not limits):
        return False, _UNBOUNDED, None
    if not limits:
        return True, _UNBOUNDED.astype(spec.dtype), None
    inner = limits.in_coordinates()
    bounds = _in_units(np.array((inner.low, inner.high)).reshape(2, -1), limits)
    # A small range of whole numbers is often at an end, which says nothing about the range.
    bounds = bounds if spec.kind == "real" else _UNBOUNDED
    return True, bounds, None if limits.is_linear and not limits.declared else limits


def _in_units(coordinates: Array, limits: Limits) -> Array:
    if not limits.declared:
        return coordinates
    inner = limits.in_coordinates()
    scaled: Array = (coordinates.astype(float) - inner.centre) / inner.scale
    return scaled
