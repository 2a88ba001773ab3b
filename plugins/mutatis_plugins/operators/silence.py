"""When an edge of weight 0 has no effect."""

import numpy as np

from mutatis import Population
from mutatis.extension import Encoding
from mutatis.kernels import Array
from mutatis_plugins.activations.codes import SUM


def summing(population: Population) -> Array:
    """Mark the nodes that sum their inputs. To a product or a maximum, a further 0 matters."""
    return np.equal(population.tables["nodes"]["aggregation"], SUM)


def silence_misfit(encoding: Encoding) -> str | None:
    """Why no edge of this encoding can be silent, or None if one can."""
    limits = encoding.limits["edges", "weight"]
    if np.all((limits.low <= 0) & (limits.high >= 0)):
        return None
    return "its bounds do not allow a weight of 0; widen them"
