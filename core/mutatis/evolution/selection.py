"""Ranking, and the choice of parents and mates."""

from collections.abc import Callable

import attrs
import numpy as np

from mutatis.errors import PluginError
from mutatis.extension.generation import Pool
from mutatis.extension.strategy import Niching, Selector, Strategy
from mutatis.kernels.compiler import Array

# select(scores, count, rng): the indices of `count` parents. Scores are finite; more is better.
type Select = Callable[[Array, int, np.random.Generator], Array]


@attrs.frozen
class FunctionSelector(Selector):
    """A plain function as a selector."""

    function: Select

    @property
    def blame(self) -> str:
        return "select"

    def select(self, scores: Array, count: int, rng: np.random.Generator) -> Array:
        return self.function(scores, count, rng)


def indices_from(author: Strategy, given: object, limit: int, count: int | None = None) -> Array:
    """What a strategy returned, if that is `count` indices below `limit`."""
    chosen = np.asarray(given)
    if (
        chosen.ndim != 1
        or count not in (None, len(chosen))
        or (len(chosen) and chosen.dtype.kind not in "iu")
    ):
        wanted = "a list of" if count is None else count
        raise PluginError(f"{author.blame} must return {wanted} indices, got {chosen!r:.60}.")
    indices = chosen.astype(np.int64, copy=False)
    unsigned = indices.view(np.uint64)  # So a negative one is too large.
    if len(chosen) and unsigned.item(unsigned.argmax()) >= limit:
        raise PluginError(f"{author.blame} must return indices below {limit}, got {chosen!r:.60}.")
    return indices


def divide(niching: Niching | None, pool: Pool) -> list[Array]:
    """The members whose score is finite, by species, each of them best first."""
    finite = pool.ranking[: np.count_nonzero(np.isfinite(pool.scores))]
    if niching is None or not len(finite):
        return [finite]
    species = [indices_from(niching, own, len(pool.scores)) for own in niching.divide(pool, finite)]
    if not (
        species
        and all(map(len, species))
        and np.array_equal(np.sort(np.concatenate(species)), np.sort(finite))
    ):
        raise PluginError(f"{niching.blame} must put each genome that it is given in one species.")
    return species


def in_turn(species: list[Array]) -> Array:
    """The best of each species, then the second of each, and so on."""
    if len(species) == 1:
        return species[0]
    places = np.concatenate([np.arange(len(members)) for members in species])
    return np.concatenate(species)[places.argsort(kind="stable")]


def couples(
    selector: Selector, scores: Array, count: int, rng: np.random.Generator, *, mated: bool
) -> Array:
    """Shape (1 or 2, count): parents, and their mates, as places in `scores`."""
    wanted = count * (1 + mated)
    chosen = indices_from(selector, selector.select(scores, wanted, rng), len(scores), wanted)
    if not mated:
        return chosen[None]
    parents, mates = chosen.reshape(2, count)
    # A genome has nothing to learn from itself, so it takes any other.
    others = parents + 1 + (rng.random(count) * (len(scores) - 1)).astype(np.int64)
    return np.array([parents, np.where(parents == mates, others % len(scores), mates)])
