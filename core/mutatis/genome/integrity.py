"""The rules that follow from a schema alone: unique keys, sound references, and known codes."""

from collections.abc import Iterator

import numpy as np

from mutatis.errors import Violation
from mutatis.genome.population import Population
from mutatis.genome.schema import Column
from mutatis.kernels.compiler import Array, at, kernel
from mutatis.kernels.pointers import cells


def integrity_violations(population: Population, genomes: Array) -> Iterator[Violation]:
    """Every row that breaks one, in these genomes at least."""
    limits = population.encoding.limits
    for name, schema in population.encoding.schema.items():
        if schema.references or schema.key:
            yield from _key_violations(population, name, genomes)
        for column, spec in schema.columns.items():
            is_free, values = (name, column) not in limits, population.tables[name].columns[column]
            if is_free and (wrong := meaningless(spec, values)) is not None:
                rule, must = ("label", "a known one") if spec.labels else ("finite", "finite")
                message = f"its {column} must be {must}"
                yield from row_violations(population, name, wrong, rule, message)


def _key_violations(population: Population, name: str, genomes: Array) -> Iterator[Violation]:
    schemas, table = population.encoding.schema, population.tables[name]
    key, row, broken = schemas[name].key, schemas[name].row, np.zeros(len(table), bool)
    for column, referred in schemas[name].references.items():
        ends, other = population.tables[referred].offsets, schemas[referred].row
        if _flag_strays(table.offsets, table[column], ends, genomes, broken):
            message = f"its {column} is not a {other} of the genome"
            yield from row_violations(population, name, broken, f"missing-{other}", message)
            broken.fill(False)
    if key and _flag_repeats(table.offsets, table[key[0]], table[key[-1]], genomes, broken):
        message = f"another {row} has this {' and '.join(key)}, or it is out of order; keep one"
        yield from row_violations(population, name, broken, f"duplicate-{row}", message)


@kernel
def _flag_strays(offsets: Array, rows: Array, ends: Array, genomes: Array, broken: Array) -> bool:
    """Flag the references to rows that the genome does not have. Returns whether there are any."""
    found = np.uint8(0)
    for genome in genomes:
        start, count = offsets[genome], np.uint64(ends[genome + 1] - ends[genome])
        for row in range(start, offsets[genome + 1]):
            cells(broken, 0)[row] = flag = np.uint8(np.uint64(np.int64(at(rows, row))) >= count)
            found = np.uint8(found | flag)
    return bool(found)


@kernel
def _flag_repeats(
    offsets: Array, major: Array, minor: Array, genomes: Array, broken: Array
) -> bool:
    """The same for rows whose keys do not rise."""
    found = np.uint8(0)
    for genome in genomes:
        for row in range(offsets[genome] + 1, offsets[genome + 1]):
            own, last = at(major, row), at(major, row - 1)
            flag = np.uint8((own < last) | ((own == last) & (at(minor, row) <= at(minor, row - 1))))
            cells(broken, 0)[row], found = flag, np.uint8(found | flag)
    return bool(found)


def meaningless(column: Column, values: Array) -> Array | None:
    """Which cells are not finite, or are the code of no label; None if there are none."""
    if column.labels:
        sound = values.view(f"u{values.itemsize}") < len(column.labels)
    elif values.dtype.kind == "f":
        sound = np.isfinite(values)
    else:
        return None
    return None if np.count_nonzero(sound) == len(sound) else ~sound


def row_violations(
    population: Population, table: str, broken: Array, rule: str, message: str
) -> Iterator[Violation]:
    """A violation for each marked row of a table."""
    for genome, row in zip(*population.tables[table].locate(broken.nonzero()[0]), strict=True):
        yield Violation(int(genome), population[genome].locus(table, row), rule, message)
