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
    if coordinate <= domain[LEAST_COORDINATE] or coordinate >= domain[MOST_COORDINATE]:
        end = coordinate >= domain[MOST_COORDINATE]
        if domain[FORM] != CHOICE:  # The exponential of a bound's logarithm can miss the bound.
            return domain[LEAST + end]
        coordinate = domain[LEAST_COORDINATE + end]
    if domain[FORM] == LOGARITHMIC:
        return min(max(exponential(coordinate), domain[LEAST]), domain[MOST])
    if domain[FORM] == LINEAR:
        return coordinate
    nearest = np.floor(coordinate + 0.5)
    return domain[CODES + int(nearest)] if domain[FORM] == CHOICE else nearest
