"""A column's limits: what its domain, or the encoding's bounds, come to in its own type."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mutatis.errors import MutatisError
from mutatis.genome.domains import Choice, Integer, Real
from mutatis.genome.schema import Column
from mutatis.kernels.compiler import Array, at, kernel
from mutatis.kernels.coordinates import from_logarithm, nearest_whole
from mutatis.kernels.powers import logarithms
from mutatis.kernels.rows import read_only

type Numbers = float | Array
"""One number, or an array with one for each row of a genome."""
_NO_CODES = np.empty(0, np.int64)


class Limits(NamedTuple):
    """Where a column's values may lie, and how they are drawn and moved.

    `low` and `high` are stored values. The next four are in *coordinates*, which are what steps
    are taken in: a gene's logarithm with `log`, its place among the `options`, or else its value.
    Each has the shape () for one number, or else has one number for each row of a genome.
    """

    low: Array
    high: Array
    init_low: Array
    init_high: Array
    scale: Array
    centre: Array  # A fresh value is this, plus the scale times one from the starting range.
    is_linear: bool = True  # Whether values are their own coordinates.
    log: bool = False
    options: Array | None = None  # For a choice, the codes that may be drawn.
    declared: bool = False  # Whether they come from a domain, and not from the encoding's bounds.

    @property
    def kind(self) -> str:
        """Which of "real", "integer" and "choice" the column is."""
        if self.low.dtype.kind == "f":
            return "real"
        return "integer" if self.options is None else "choice"

    def clip(self, values: Numbers, rows: Array | None = None) -> Array:
        """Values within the bounds of their rows; a NaN stays, for the check to report."""
        low, high = self.low, self.high
        if low.ndim and rows is not None:
            low, high = low[rows], high[rows]
        clipped: Array = np.minimum(np.maximum(values, low), high)
        return clipped

    def write(self, column: Array, places: Array, values: ArrayLike, rows: Array) -> None:
        """Set `column[places]` to values, or to one for all, as `clip` would leave them."""
        if self.options is None:
            given = np.array(values, np.float64, ndmin=1)
            _write_clipped(column, places, given, rows, self.low, self.high)
        else:  # No option is nearest to a wrong code, so that stays for the check to report.
            column[places] = values

    def draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> Array:
        """Starting values for (genomes, rows), end to end."""
        return self.quantiles(rng.random(shape, self.scale.dtype)).ravel()

    def quantiles(self, shares: Array) -> Array:
        """The starting values that uniform numbers stand for."""
        spread = (self.init_low * (1 - shares) + self.init_high * shares) * self.scale
        return self.values_at(spread + self.centre)

    def coordinates(self, values: Array) -> Array:
        """Where stored values lie. A code that is not among the options lies at -1."""
        if self.options is not None:
            places = np.full(int(self.high) + 1, -1.0)
            places[self.options] = np.arange(len(self.options))
            return places.take(values)
        if self.log:
            return logarithms(values)
        return values if self.is_linear else values.astype(np.float64)

    def in_coordinates(self) -> Limits:
        """The limits of the coordinates."""
        if self.is_linear:
            return self
        if self.options is None:
            low, high = self.coordinates(np.array([self.low, self.high]))
        else:
            low, high = np.float64(0), np.float64(len(self.options) - 1)
        return self._replace(low=low, high=high, is_linear=True, log=False, options=None)

    def values_at(self, coordinates: Array) -> Array:
        """The stored values that are nearest to coordinates."""
        if self.is_linear:
            return self.clip(coordinates).astype(self.low.dtype, copy=False)
        nowhere = np.full(coordinates.size, np.nan)
        values = self.restore(coordinates.ravel(), nowhere, np.empty(len(nowhere), self.low.dtype))
        return values.reshape(coordinates.shape)

    def restore(self, moved: Array, coordinates: Array, values: Array) -> Array:
        """A column after its coordinates moved. A cell that did not move keeps its very bits."""
        if self.is_linear:
            return moved
        new, old = (read_only(np.asarray(each, np.float64).view()) for each in (moved, coordinates))
        inner, values = self.in_coordinates(), values.copy()
        if self.log:
            _restore_logs(new, old, inner.low, inner.high, self.low, self.high, values)
        else:
            codes = _NO_CODES if self.options is None else self.options
            _restore_whole(new, old, inner.low, inner.high, codes, values)
        return values


def round_inward(low: Any, high: Any, dtype: Any) -> tuple[Any, Any]:
    """The widest bounds that the dtype can hold within the given ones."""
    if np.dtype(dtype).kind != "f":
        least, most = max(np.iinfo(dtype).min, -(2**52)), min(np.iinfo(dtype).max, 2**52)
        low, high = np.clip([np.ceil(low), np.floor(high)], least, most).astype(dtype)
        return low, high
    largest = np.finfo(dtype).max
    exact = np.clip(np.array(np.broadcast_arrays(low, high), np.float64), -largest, largest)
    held = exact.astype(dtype)
    with np.errstate(over="ignore"):
        return (
            np.where(held[0] < exact[0], np.nextafter(held[0], largest), held[0])[()],
            np.where(held[1] > exact[1], np.nextafter(held[1], -largest), held[1])[()],
        )


def bounded_limits(
    dtype: Any, bounds: tuple[Any, Any], init_range: Any, scale: Any, centre: Any
) -> Limits:
    """The limits of a tunable column that has no domain, and so follows the encoding's settings."""
    low, high = round_inward(*bounds, dtype)
    if np.any(low > high):
        raise MutatisError(f"no {low.dtype} lies within the bounds; widen them.")
    if init_range and np.any((init_range[1] < low) | (init_range[0] > high)):
        raise MutatisError(
            f"init_range {list(init_range)} lies outside the bounds. Move it, or widen them."
        )
    usual, (least, most) = (low <= -1) & (high >= 1), round_inward(-np.inf, np.inf, dtype)
    # A range bounded on one side only starts next to that bound.
    start, stop = init_range or (
        np.where(usual, -1.0, np.where(low == least, np.minimum(high, 1) - 2.0, low)),
        np.where(usual, 1.0, np.where(high == most, np.maximum(low, -1.0) + 2, high)),
    )
    if low.dtype.kind != "f":
        start, stop = np.ceil(max(start, low)) - 0.5, np.floor(min(stop, high)) + 0.5
    real = low.dtype if low.dtype.kind == "f" else np.float64
    fresh: list[Any] = [np.array(each, real)[()] for each in (start, stop, scale, centre)]
    return Limits(low, high, *fresh)._replace(is_linear=low.dtype.kind == "f")


def domain_limits(column: Column) -> Limits:
    """The limits of a column that has a domain."""
    domain, stored = column.domain, np.dtype(column.dtype).type
    if isinstance(domain, Choice):
        codes = np.array([column.code(option) for option in domain.options])
        ends = stored(0), stored(len(column.labels) - 1)
        return _spanning(ends, -0.5, len(codes) - 0.5, None, np.float64)._replace(options=codes)
    assert domain is not None
    low, high = round_inward(domain.low, domain.high, stored)
    if isinstance(domain, Integer):  # Each number stands for the unit around it.
        return _spanning((low, high), int(low) - 0.5, int(high) + 0.5, None, np.float64)
    assert isinstance(domain, Real)
    if low > high:
        raise MutatisError(f'no {low.dtype} lies within {domain}. Widen it, or use "float64".')
    if domain.log:
        start, stop = logarithms(np.array([low, high])).tolist()
        return _spanning((low, high), start, stop, domain.scale, np.float64)._replace(
            is_linear=False, log=True
        )
    return _spanning((low, high), float(low), float(high), domain.scale, stored)


def _spanning(
    ends: tuple[Any, Any], start: float, stop: float, scale: float | None, real: Any
) -> Limits:
    """Limits whose fresh values are uniform between two coordinates."""
    half = stop / 2 - start / 2
    scale = scale or half or 1.0
    fresh = -half / scale, half / scale, scale, start / 2 + stop / 2
    limits = Limits(*ends, *map(real, fresh))
    return limits._replace(is_linear=ends[0].dtype.kind == "f", declared=True)


@kernel
def _write_clipped(
    column: Array, places: Array, values: Array, rows: Array, low: Any, high: Any
) -> None:
    for i in range(len(places)):
        value, least, most = at(values, i * (len(values) > 1)), at(low, rows[i]), at(high, rows[i])
        column[places[i]] = least if value < least else most if value > most else value


@kernel
def _restore_logs(
    moved: Array, old: Array, start: Any, stop: Any, low: Any, high: Any, values: Array
) -> None:
    for i in range(len(values)):
        value = from_logarithm(moved[i], start, stop, low, high)
        values[i] = value if moved[i] != old[i] else values[i]


@kernel
def _restore_whole(
    moved: Array, old: Array, start: Any, stop: Any, codes: Array, values: Array
) -> None:
    for i in range(len(values)):
        nearest = np.int64(nearest_whole(moved[i], start, stop))
        if moved[i] != old[i]:
            values[i] = at(codes, nearest) if len(codes) else nearest
