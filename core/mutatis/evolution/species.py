"""Species: genomes compete with their like, so that a new structure has time to be tuned."""

from typing import ClassVar

import attrs
import numpy as np

from mutatis.evolution.distance import distances
from mutatis.genome.population import Population
from mutatis.kernels.compiler import Array
from mutatis.settings import number, setting, whole

_THRESHOLD_STEP = 1.1


@attrs.frozen(kw_only=True)
class Speciation:
    """Divides the population by compatibility distance, and selects within each species.

    The best genome left founds a species of all within the threshold. A species has children in
    proportion to its members' mean rank, and the elites are taken from the species in turn.

    count: the number of species to aim at. There are never more than twice as many.
    threshold: the first limit of distance. It moves by 10% a generation, towards that count.
    disjoint, weight: the factors of `mutatis.distance`.
    """

    name: ClassVar[str] = "species"

    count: int = setting(whole(1, 10_000), 8)
    threshold: float = setting(number(0), 0.5)
    disjoint: float = setting(number(0), 1.0)
    weight: float = setting(number(0), 0.4)

    def divide(self, population: Population, ranking: Array) -> list[Array]:
        """Each species' members, best first, from these genomes in that order."""
        species: list[Array] = []
        while len(ranking) and len(species) < 2 * self.count - 1:
            founder = np.full(len(ranking), ranking[0])
            apart = distances(population, ranking, population, founder, self.disjoint, self.weight)
            species.append(ranking[apart <= self.threshold])
            ranking = ranking[apart > self.threshold]
        return species + [ranking] * bool(len(ranking))

    def update(self, found: int) -> "Speciation":
        """The rule after a generation with this many species."""
        threshold = self.threshold * _THRESHOLD_STEP ** np.sign(found - self.count)
        return attrs.evolve(self, threshold=min(max(threshold, 1e-9), 1e9))


def in_turn(species: list[Array]) -> Array:
    """The best of each species, then the second of each, and so on."""
    places = np.concatenate([np.arange(len(members)) for members in species])
    return np.concatenate(species)[places.argsort(kind="stable")]


def allot(species: list[Array], scores: Array, children: int) -> list[int]:
    """Each species' number of children. They add up exactly."""
    ordered = np.sort(scores[np.concatenate(species)])
    ranks = [ordered.searchsorted(scores[members], "right").mean() for members in species]
    ends = np.rint(np.cumsum([0, *ranks]) / sum(ranks) * children).astype(int)
    return np.diff(ends).tolist()  # type: ignore[no-any-return]
