"""Getting parents and mates ready for any kind of breeding."""

from typing import Any

import numpy as np

from mutatis.errors import MutatisError
from mutatis.genome.legality import require_legal
from mutatis.genome.population import (
    LAST_GENERATION,
    Population,
    as_population,
    require_same_encoding,
    successors,
)
from mutatis.genome.view import Genome
from mutatis.kernels.compiler import Array
from mutatis.settings import checked, number, whole

_GENERATION = whole(0, LAST_GENERATION - 1)
_SEVERAL = np.ndarray, list, tuple
STRONGEST = 1e30
_ONE, _ONES = np.array(1, np.int32), np.ones(256)
_STRENGTH = number(0, STRONGEST)


def next_generation(parents: Population, generation: int | None) -> Population:
    """The parents, with the generation that their children will have."""
    if generation is None:
        return successors(parents, parents.generation + _ONE)
    generation = checked("mutate", "generation", _GENERATION, generation)
    return successors(parents, np.full(len(parents), generation, np.int32))


def pair_up(parents: Population, mates: Population | Genome) -> tuple[Population, Array]:
    """A legal mate for each parent, and its index among those given."""
    mates = as_population(mates, "mates")
    require_same_encoding(parents, mates, "parents and mates")
    require_legal(mates, "cannot cross with illegal mates")
    if len(mates) == len(parents):
        return mates, np.arange(len(parents))
    if len(mates) != 1:
        raise MutatisError(
            f"got {len(mates)} mates for {len(parents)} parents. Give one each, or one for all."
        )
    mate_of = np.zeros(len(parents), np.int64)
    return mates[mate_of], mate_of


def strengths_of(strength: Any, parents: Population) -> Array:
    """Each child's factor on the size of parameter steps, from one for all or one each."""
    if (
        type(strength) is float
        and strength == 1
        and (count := len(parents.generation)) <= len(_ONES)
    ):
        return _ONES[:count].copy()
    if not isinstance(strength, _SEVERAL):
        return np.array([checked("mutate", "strength", _STRENGTH, strength)]).repeat(len(parents))
    given = np.asarray(strength)
    if given.shape != (len(parents),) or given.dtype.kind not in "iuf":
        raise MutatisError(
            f"mutate: strength must be one number, or one for each of the {len(parents)} parents; "
            f"got {given.dtype} of shape {given.shape}."
        )
    for place in (given.argmin(), given.argmax()) if len(given) else ():  # Either finds a NaN.
        if not 0 <= given.item(place) <= STRONGEST:
            checked("mutate", "strength", _STRENGTH, given.item(place))
    return given.astype(float)
