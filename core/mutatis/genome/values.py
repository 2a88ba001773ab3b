"""Tunable values: their limits, which of them may change, and the rule that they obey."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mutatis.errors import Violation
from mutatis.kernels.compiler import Array, at, by_type, inline, kernel
from mutatis.kernels.rows import nth_of_equals
from mutatis.kernels.threads import spread

if TYPE_CHECKING:
    from mutatis.genome.population import Population

# How far past a bound, relative to its size, a value may lie and still count as rounded.
_ROUNDING = 2 * float(np.finfo(np.float32).eps)
_MOST_LISTED = 20  # Of one genome's column, so that refusing a large array is quick.


class Limits(NamedTuple):
    """A table's limits, in the encoding's dtype. Each is one number, or one per row of a genome."""

    low: Any
    high: Any
    init_low: Any
    init_high: Any
    scale: Any
    centre: Any  # A fresh value is this, plus the scale times one from the starting range.

    def clip(self, values: Array, rows: Array | None = None) -> Array:
        """Values within the bounds of their rows; a NaN stays, for the check to report."""
        low, high = self.low, self.high
        if low.ndim and rows is not None:
            low, high = low[rows], high[rows]
        clipped: Array = np.minimum(np.maximum(values, low), high)
        return clipped

    def write(self, column: Array, places: Array, values: Any, rows: Array) -> None:
        """Set `column[places]` to values, or to one for all, as `clip` would leave them."""
        given = np.array(values, np.float64, ndmin=1)
        _write_clipped(column, places, given, rows, self.low, self.high)

    def draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> Array:
        """Starting values for (genomes, rows), end to end."""
        values = rng.random(shape, self.low.dtype)
        values = (self.init_low * (1 - values) + self.init_high * values) * self.scale
        return self.clip(values + self.centre).ravel()


def round_inward(low: Any, high: Any, dtype: Any) -> tuple[Any, Any]:
    """The widest bounds that the dtype can hold within the given ones."""
    largest = np.finfo(dtype).max
    exact = np.clip(np.array(np.broadcast_arrays(low, high), np.float64), -largest, largest)
    held = exact.astype(dtype)
    with np.errstate(over="ignore"):
        return (
            np.where(held[0] < exact[0], np.nextafter(held[0], largest), held[0])[()],
            np.where(held[1] > exact[1], np.nextafter(held[1], -largest), held[1])[()],
        )


def tunable_columns(population: Population) -> Iterator[tuple[str, str]]:
    """The (table, column) of every tunable value."""
    for name, schema in population.encoding.schema.items():
        for column in schema.tunables:
            yield name, column


def clip_values(population: Population, *, only_rounding: bool) -> Population:
    """Pull finite values inside the bounds: all of them, or those outside by rounding alone."""
    for name, column, rows in population.derived(_strays):
        table, limits = population.tables[name], population.encoding.limits[name]
        old = table[column][rows]
        new = limits.clip(old, table.locate(rows)[1])
        near = np.isclose(old, new, rtol=_ROUNDING, atol=0) if only_rounding else True
        values = table[column].copy()
        values[rows] = np.where(np.isfinite(old) & near, new, old)
        population = population.replace({name: table.replace({column: values})})
    return population


def value_violations(population: Population) -> list[Violation]:
    """Every tunable value that is not finite, or lies outside its bounds."""
    violations = []
    for name, column, rows in population.derived(_strays):
        table, limits = population.tables[name], population.encoding.limits[name]
        listed = rows[nth_of_equals(table.locate(rows)[0]) < _MOST_LISTED]
        for value, genome, row in zip(table[column][listed], *table.locate(listed), strict=True):
            rule, message = "finite", f"{column} is {value}, but values must be finite"
            if np.isfinite(value):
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
    for name, column, low, high, width in population.encoding.tunable_bounds:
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
def _write_clipped(
    column: Array, places: Array, values: Array, rows: Array, low: Any, high: Any
) -> None:
    for i in range(len(places)):
        value, least, most = at(values, i * (len(values) > 1)), at(low, rows[i]), at(high, rows[i])
        column[places[i]] = least if value < least else most if value > most else value


@kernel
def _all_inside(values: Array, width: int, low: Any, high: Any, start: int, stop: int) -> Any:
    if width == 1:  # One long loop, which vectorises.
        return _inside(values[start:stop], at(low, 0), at(high, 0))
    inside = True
    for genome in range(start, stop):
        inside &= _inside(values[genome * width : (genome + 1) * width], low, high)
    return inside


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
