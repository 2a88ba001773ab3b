"""Species: genomes compete with their like, so that a new structure has time to be tuned."""

from typing import Self

import attrs
import numpy as np

from mutatis import distance
from mutatis.extension import Niching, Outcome, Pool
from mutatis.extension.settings import number, setting, whole
from mutatis.kernels import Array

_THRESHOLD_STEP = 1.1


@attrs.frozen(kw_only=True)
class Speciation(Niching):
    """Divides the population by compatibility distance, and selects within each species.

    The best genome left founds a species of all within the threshold. A species has children in
    proportion to its members' mean rank, and the elites are taken from the species in turn.

    count: the number of species to aim at. There are never more than twice as many.
    threshold: the first limit of distance. It moves by 10% a generation, towards that count.
    disjoint, weight: the factors of `mutatis.distance`.
    """

    count: int = setting(whole(1, 10_000), 8)
    threshold: float = setting(number(0), 0.5)
    disjoint: float = setting(number(0), 1.0)
    weight: float = setting(number(0), 0.4)

    def divide(self, pool: Pool, ranking: Array) -> list[Array]:
        species: list[Array] = []
        while len(ranking) and len(species) < 2 * self.count - 1:
            left = pool.population[ranking]
            apart = distance(left, left[:1], disjoint=self.disjoint, weight=self.weight)
            species.append(ranking[apart <= self.threshold])
            ranking = ranking[apart > self.threshold]
        return species + [ranking] * bool(len(ranking))

    def learn(self, outcome: Outcome) -> Self:
        if not len(outcome.scores):
            return self
        threshold = self.threshold * _THRESHOLD_STEP ** np.sign(outcome.species - self.count)
        return attrs.evolve(self, threshold=min(max(threshold, 1e-9), 1e9))
