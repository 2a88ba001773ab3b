"""Step control in pymoo, which never tells a mutation how its children did.

It keeps the individuals that it has made, and reads their objectives in the next generation.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mutatis import Mutator, Population, Records
from mutatis.extension import Controller, Encoding, Pool
from mutatis.kernels import Array
from mutatis_contrib.adapters.members import digest_of, from_rows, mates_among, to_rows
from mutatis_contrib.adapters.steering import Bred, Search, Steering, pool_of

_STRENGTH = "mutatis_strength"  # In an individual's data.
_INFEASIBLE = -1e18  # A score below that of any feasible individual.


class Control:
    """Makes children for one run of one algorithm, under a controller."""

    def __init__(self, mutator: Mutator, controller: Controller, algorithm: Any) -> None:
        self._algorithm, self._mutator = algorithm, mutator
        self._steering, self._generation = Steering(mutator, controller), algorithm.n_gen
        self._chance = algorithm.random_state
        self._search: Search | None = None
        self._searchers: list[Any] = []
        self._bred: list[tuple[Bred, Sequence[Any], Sequence[Any]]] = []

    def serves(self, algorithm: Any) -> bool:
        """Whether this is still its run. An algorithm that is set up again gets a new generator."""
        return algorithm.random_state is self._chance

    def mutate(
        self,
        people: Sequence[Any],
        parents: Population,
        rng: np.random.Generator,
        generation: int | None,
    ) -> Records:
        """Turn individuals, whose genomes are these parents, into children."""
        encoding = Encoding.of(parents.encoding)
        if self._algorithm.n_gen != self._generation:
            self._generation = self._algorithm.n_gen
            self._learn()
        found = self._searched(encoding, len(people) // 2, rng)
        self._searchers += people[: len(found)]
        others, parents = people[len(found) :], parents[len(found) :]

        # After a crossover a child has no one parent. Any member that survived serves as a model.
        models = rng.choice(self._algorithm.pop, len(others)).tolist()
        mates = mates_among(parents, self._mutator, rng)
        bred = self._steering.breed(parents, mates, self._pool(encoding, models), rng, generation)
        self._bred.append((bred, others, models))
        children, records = bred.offspring.children, bred.offspring.records
        for child, strength in zip(others, records.strengths.tolist(), strict=True):
            child.data[_STRENGTH] = strength
        for child, row in zip(people, (*found, *to_rows(children)), strict=True):
            child.X = row.copy()
        return records

    def _searched(self, encoding: Encoding, most: int, rng: np.random.Generator) -> Sequence[Any]:
        """Rows from the controller's own search. One centre cannot cover a front of objectives."""
        if not self._steering.wants_a_search or self._algorithm.problem.n_obj > 1:
            return ()
        if self._search is None or self._search.is_over:
            self._search = self._steering.search(
                self._pool(encoding, self._algorithm.pop), most, rng
            )
        return list(to_rows(self._search.take(most)))

    def _learn(self) -> None:
        for bred, children, models in self._bred:
            scored = np.array([bool(child.evaluated) for child in children])
            pairs = zip(children, models, strict=True)
            gains = [_gain(child, model) if child.evaluated else 0.0 for child, model in pairs]
            self._steering.learn(bred, np.array(gains), scored)
        if self._search and self._searchers:
            # pymoo does not evaluate a child that equals another individual.
            known = [each for each in (*self._algorithm.pop, *self._searchers) if each.evaluated]
            scores = {digest_of(each.X): _score(each) for each in known}
            self._search.tell([scores.get(digest_of(each.X), np.nan) for each in self._searchers])
        self._bred, self._searchers = [], []

    def _pool(self, encoding: Encoding, members: Sequence[Any]) -> Pool:
        now = self._generation
        scores, strengths, ages = np.array(
            [
                (_score(m), m.data.get(_STRENGTH, 1), now - 1 - m.data.get("n_gen", 1))
                for m in members
            ]
        ).T
        return pool_of(from_rows(encoding, [m.X for m in members]), scores, strengths, ages)


def _score(member: Any) -> float:
    return -float(member.F[0]) if member.feas else _INFEASIBLE * (1 + float(member.cv))


def _gain(child: Any, model: Any) -> float:
    """With several objectives, 1 if the child dominates the model, and otherwise -1 or 0."""
    if len(child.F) == 1 or not (child.feas and model.feas):
        return _score(child) - _score(model)
    lead: Array = model.F - child.F
    return float((lead > 0).any()) - float((lead < 0).any())
