"""Any mutator as a pyribs emitter."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from mutatis import MutatisError, Mutator, Population, Records, StepLike, controller_of, founders
from mutatis.extension import Encoding, Pool, require_extra
from mutatis.extension.settings import checked, whole
from mutatis.kernels import Array
from mutatis_contrib.adapters.members import (
    bounds_of,
    digest_of,
    encoding_of,
    from_rows,
    gather,
    is_vector,
    to_rows,
    width_of,
)
from mutatis_contrib.adapters.steering import (
    CHILDREN_A_GENERATION,
    Bred,
    ControlLike,
    Search,
    Steering,
    pool_of,
)

require_extra("pyribs", "the pyribs adapter", "ribs")

from ribs.emitters import EmitterBase  # noqa: E402

__all__ = ["Emitter", "gather"]


class Emitter(EmitterBase):  # type: ignore[misc]
    """Emits children of the archive's elites, and founders while it is empty.

    archive: with a flat encoding, one of its length; otherwise, with `solution_dim=1` and
        `solution_dtype=object`.
    mutator: any step or plan. A crossover takes its mates from the archive.
    start: an encoding, or genomes to start from.
    seed: a whole number or a Generator. The archive's own seed chooses the elites.
    control: the controller of the step size; by default the preset's, and "none" for none.
    """

    def __init__(
        self,
        archive: Any,
        mutator: StepLike,
        start: Encoding | Population,
        *,
        seed: int | np.random.Generator,
        batch_size: int = 64,
        control: ControlLike = None,
    ) -> None:
        self._start, self._mutator = start, Mutator(mutator)
        self._encoding = encoding_of(start)
        self._needs_mates = self._mutator.needs_mates(self._encoding)
        self._is_flat, width = is_vector(self._encoding), width_of(self._encoding)
        kind = np.dtype(archive.dtypes["solution"]).kind
        if archive.solution_dim not in (width, (width,)) or kind != ("f" if self._is_flat else "O"):
            raise MutatisError(
                f"this {self._encoding.name} encoding needs an archive with solution_dim={width} "
                f"and solution_dtype={'float' if self._is_flat else 'object'}; it has "
                f"{archive.solution_dim} and {archive.dtypes['solution']}."
            )
        low = high = None
        if is_vector(self._encoding):  # Bounds must round inward to the archive's type.
            dtype = np.dtype(archive.dtypes["solution"])
            self._encoding = attrs.evolve(self._encoding, dtype=dtype)
            low, high = bounds_of(self._encoding)
        super().__init__(
            archive, solution_dim=width, bounds=None, lower_bounds=low, upper_bounds=high
        )
        self.batch_size: int = checked("Emitter", "batch_size", whole(1), batch_size)
        self.records: Records | None = None  # Of the last children.
        self._rng, self._batches = np.random.default_rng(seed), 0
        controller = controller_of(self._mutator, control)
        self._steering = Steering(self._mutator, controller) if controller else None
        self._bred: Bred | None = None
        self._search: Search | None = None
        self._level = 0
        # By the digest of an elite's genes: the strength that made it, and its children so far.
        self._lines: dict[bytes, tuple[float, int]] = {}

    def ask(self) -> Array:
        """The next `batch_size` solutions."""
        if self.archive.empty:
            first = founders(self._start, self._mutator, self.batch_size, self._rng)
            return to_rows(from_rows(self._encoding, to_rows(first))).copy()
        self._batches += 1
        found = self._searched()
        elites = self.archive.sample_elites(self.batch_size - len(found))
        parents, mates = from_rows(self._encoding, elites["solution"]), None
        if self._needs_mates:
            mates = from_rows(self._encoding, self.archive.sample_elites(len(parents))["solution"])
        # Vectors carry no generation for schedules to read.
        generation = self._batches if self._is_flat else None
        if self._steering is None:
            offspring = self._mutator.mutate(parents, self._rng, mates=mates, generation=generation)
        else:
            pool = self._pool(parents, elites)
            self._bred = self._steering.breed(parents, mates, pool, self._rng, generation)
            offspring = self._bred.offspring
        self.records = offspring.records
        return np.vstack([to_rows(offspring.children), *found])

    def tell(
        self,
        solution: Array,
        objective: Array,
        measures: Array,
        add_info: Mapping[str, Array],
        **fields: Array,
    ) -> None:
        """Let the controller learn from what the archive made of the last solutions."""
        if self._steering is None or self._bred is None:
            return
        (bred, self._bred), status = (self._bred, None), np.asarray(add_info["status"])
        count, strengths = len(bred.pool.scores), bred.offspring.records.strengths
        # A child succeeds if it enters the archive, wherever it lands.
        gains = np.where(status[:count] > 0, 1.0, -1.0)
        self._steering.learn(bred, gains, np.ones(count, bool))
        for child in np.flatnonzero(status[:count]).tolist():
            self._lines[digest_of(solution[child])] = strengths.item(child), 0
        if len(self._lines) > 2 * len(self.archive):
            kept = (digest_of(row) for row in self.archive.data("solution"))
            self._lines = {key: self._lines[key] for key in kept if key in self._lines}
        if self._search and len(status) > count:
            self._tell_search(
                self._search, status[count:], add_info.get("value", objective)[count:]
            )

    def _pool(self, parents: Population, elites: Mapping[str, Array]) -> Pool:
        """Few elites breed in any one batch, so an elite's age is told by its children so far."""
        keys = [digest_of(row) for row in elites["solution"]]
        lines = [self._lines.get(key, (1.0, 0)) for key in keys]
        self._lines |= {key: (own, n + 1) for key, (own, n) in zip(keys, lines, strict=True)}
        strengths, children = np.array(lines).T
        return pool_of(parents, elites["objective"], strengths, children // CHILDREN_A_GENERATION)

    def _searched(self) -> Sequence[Array]:
        """Solutions from the controller's own search, which starts at a random elite."""
        if not (self._steering and self._steering.wants_a_search):
            return ()
        most = self.batch_size // 2
        if self._search is None or self._search.is_over or self._search.is_waiting:
            elite = from_rows(self._encoding, self.archive.sample_elites(1)["solution"])
            self._search, self._level = (
                self._steering.search(Pool.of(elite, [0]), most, self._rng),
                0,
            )
        return list(to_rows(self._search.take(most)))

    def _tell_search(self, search: Search, status: Array, value: Array) -> None:
        """Rank as CMA-ME does: new cells first, and then by the gain over the cell's elite.

        The level rises for as long as the archive gains, so the search stalls once it does not.
        """
        ranks = np.lexsort([value, status]).argsort()
        self._level += int(status.any())
        search.tell((self._level + ranks / len(ranks)).tolist())
