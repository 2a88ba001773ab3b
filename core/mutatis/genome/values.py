"""The rule that every value obeys: it is finite, and lies within its column's limits."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mutatis.errors import Violation
from mutatis.genome.population import Population, successors
from mutatis.kernels.compiler import Array, at, by_type, inline, kernel
from mutatis.kernels.memory import array_at
from mutatis.kernels.rows import nth_of_equals, read_only
from mutatis.kernels.threads import spread
from mutatis.kernels.workspace import DATA, TABLE, Workspace, size

# How far past a bound, relative to its size, a value may lie and still count as rounded.
_ROUNDING = 2 * float(np.finfo(np.float32).eps)
_MOST_LISTED = 20  # Of one genome's column, so that refusing a large array is quick.


def tunable_columns(population: Population) -> Iterator[tuple[str, str]]:
    """The (table, column) of every tunable value."""
    for name, schema in population.encoding.schema.items():
        for column in schema.tunables:
            yield name, column


def clip_values(population: Population, *, only_rounding: bool) -> Population:
    """Pull finite values inside the bounds: all of them, or those outside by rounding alone."""
    for name, column, rows in population.derived(_strays):
        table, limits = population.tables[name], population.encoding.limits[name, column]
        if limits.kind == "choice" or (only_rounding and limits.kind == "integer"):
            continue
        old = table[column][rows]
        new = limits.clip(old, table.locate(rows)[1])
        near = np.isclose(old, new, rtol=_ROUNDING, atol=0) if only_rounding else True
        values = table[column].copy()
        values[rows] = np.where(np.isfinite(old) & near, new, old)
        population = population.replace({name: table.replace({column: values})})
    return population


def with_values(
    population: Population, table: str, column: str, values: Array, generation: Array
) -> Population | None:
    """The same genomes with other values in a tunable column, and no need of a full check.

    It gives None unless their bounds alone show them to be legal; `Encoding.encode` is then the
    way. The arrays are not copied, and become read-only.
    """
    encoding, old = population.encoding, population.tables[table]
    if not (
        population._checked
        and not encoding.has_value_rules
        and column in encoding.schema[table].tunables
        and values.dtype == (usual := old.columns[column]).dtype
        and values.shape == usual.shape
        and generation.shape == population.generation.shape
    ):
        return None
    for name, own, low, high, width in encoding.bounded_columns:
        is_it = own == column and name == table
        if is_it and not _all_inside(read_only(values), width, low, high, 0, len(values) // width):
            return None
    return successors(population, generation, {table: old.replace({column: values})})


def value_violations(population: Population) -> list[Violation]:
    """Every value that is not finite, or lies outside its bounds."""
    violations = []
    for name, column, rows in population.derived(_strays):
        table, limits = population.tables[name], population.encoding.limits[name, column]
        domain = population.encoding.schema[name].domains.get(column)
        listed = rows[nth_of_equals(table.locate(rows)[0]) < _MOST_LISTED]
        for value, genome, row in zip(table[column][listed], *table.locate(listed), strict=True):
            rule, message = "finite", f"{column} is {value}, but values must be finite"
            if domain and np.isfinite(value):
                rule, message = "domain", f"{column} {value!s} is outside its domain, {domain}"
                if limits.kind != "choice":
                    message += "; widen that, or encode with clip=True"
            elif np.isfinite(value):
                low, high = (b[row] if np.ndim(b) else b for b in (limits.low, limits.high))
                rule = "bounds"
                message = (
                    f"{column} {value!s} is outside the bounds [{low!s}, {high!s}]; "
                    "widen `bounds`, or encode with clip=True"
                )
            locus = population[genome].locus(name, row)
            violations.append(Violation(int(genome), locus, rule, message))
    return violations


def _strays(population: Population) -> list[tuple[str, str, Array]]:
    """The (table, column, rows) of the values that are outside their bounds, or are NaN."""
    strays = []
    for name, column, low, high, width in population.encoding.bounded_columns:
        table = population.tables[name]
        values = table.columns[column]
        if low.ndim and np.count_nonzero(table.sizes != width):
            continue  # Bounds per row fit only genomes of that length; the encoding reports others.
        count = len(values)
        if not all(spread(_all_inside, count // width, count * 0.07, values, width, low, high)):
            grid = values.reshape(-1, width)
            strays.append((name, column, np.flatnonzero(~((low <= grid) & (grid <= high)))))
    return strays


@kernel
def _all_inside(values: Array, width: int, low: Any, high: Any, start: int, stop: int) -> Any:
    if width == 1:  # One long loop, which vectorises.
        return _inside(values[start:stop], at(low, 0), at(high, 0))
    inside = True
    for genome in range(start, stop):
        inside &= _inside(values[genome * width : (genome + 1) * width], low, high)
    return inside


@inline
def outside_bounds(genome: Workspace, constants: Any, _: int, __: int) -> Any:
    """The same rule for the driver, on one column of the genome in hand."""
    column, kind, low, high = constants
    rows = size(genome, genome[column + TABLE])
    return not _inside(array_at(genome[column + DATA], kind, (rows,)), low, high)


@inline
def _inside(values: Array, low: Any, high: Any) -> Any:
    inside = _as_wide_as(values, 0)  # Counting in such lanes is quicker than `and`.
    for row in range(len(values)):
        fits = (at(low, row) <= at(values, row)) & (at(values, row) <= at(high, row))
        inside = _as_wide_as(values, inside + fits)
    return inside == _as_wide_as(values, len(values))


@by_type
def _as_wide_as(values: Any, number: Any) -> Any:
    whole = np.int32 if values.dtype.bitwidth == 32 else np.int64
    return lambda values, number: whole(number)
