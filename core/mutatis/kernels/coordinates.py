"""A gene's coordinate, in which its steps are taken: its logarithm, or its place among options."""

from typing import Any

import numpy as np
from numpy import float64

from mutatis.kernels.compiler import helper, inline
from mutatis.kernels.pointers import Cells, cells_at
from mutatis.kernels.powers import exponential, logarithm
from mutatis.kernels.workspace import DOMAIN, Workspace

# The numbers at a column's DOMAIN. A choice's codes follow them, and then each code's place.
(
    FORM,
    DRAWN,  # 1 if a new row draws the gene, 0 if it takes the default, -1 if it has no domain.
    LEAST,
    MOST,
    LEAST_COORDINATE,
    MOST_COORDINATE,
    INIT_LOW,
    INIT_HIGH,
    SCALE,
    CENTRE,
    CODES,
) = range(11)
LINEAR, LOGARITHMIC, WHOLE, CHOICE = range(4)


@inline
def domain_of(genome: Workspace, column: int) -> Cells:
    """The numbers that describe a column's domain."""
    return cells_at(genome[column + DOMAIN], float64, 1 << 40)


@helper
def coordinate_of(domain: Cells, value: float) -> Any:
    """Where a stored value lies. A code that is not among the options lies at -1."""
    if domain[FORM] == CHOICE:
        return domain[CODES + int(domain[MOST_COORDINATE] + 1 + value)]
    return logarithm(value) if domain[FORM] == LOGARITHMIC else value


@helper
def value_at(domain: Cells, coordinate: float) -> Any:
    """The value that is nearest to a coordinate."""
    start, stop = domain[LEAST_COORDINATE], domain[MOST_COORDINATE]
    if domain[FORM] == LINEAR:
        return start if coordinate <= start else stop if coordinate >= stop else coordinate
    if domain[FORM] == LOGARITHMIC:
        return from_logarithm(coordinate, start, stop, domain[LEAST], domain[MOST])
    nearest = nearest_whole(coordinate, start, stop)
    return domain[CODES + int(nearest)] if domain[FORM] == CHOICE else nearest


@helper
def to_coordinates(domain: Cells, numbers: Cells, count: int) -> None:
    """`coordinate_of`, in place. Logarithms have a loop of their own, which vectorises."""
    for i in range(count if domain[FORM] == LOGARITHMIC else 0):
        numbers[i] = logarithm(numbers[i])
    for i in range(0 if domain[FORM] == LOGARITHMIC else count):
        numbers[i] = coordinate_of(domain, numbers[i])


@helper
def to_values(domain: Cells, numbers: Cells, count: int) -> None:
    """The same for `value_at`."""
    start, stop = domain[LEAST_COORDINATE], domain[MOST_COORDINATE]
    low, high = domain[LEAST], domain[MOST]
    for i in range(count if domain[FORM] == LOGARITHMIC else 0):
        numbers[i] = from_logarithm(numbers[i], start, stop, low, high)
    for i in range(0 if domain[FORM] == LOGARITHMIC else count):
        numbers[i] = value_at(domain, numbers[i])


@inline
def from_logarithm(coordinate: float, start: Any, stop: Any, low: Any, high: Any) -> Any:
    """The value from `low` to `high`, whose logarithms are `start` and `stop`, at a coordinate."""
    value = min(max(exponential(coordinate), low), high)
    # The exponential of a bound's logarithm can miss the bound by a hair.
    return low if coordinate <= start else high if coordinate >= stop else value


@inline
def nearest_whole(coordinate: float, start: Any, stop: Any) -> Any:
    """The whole number from `start` to `stop` that is nearest to a coordinate."""
    return min(max(np.floor(coordinate + 0.5), start), stop)
