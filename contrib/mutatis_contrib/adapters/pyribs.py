"""Any mutator as a pyribs emitter."""

from typing import Any

import attrs
import numpy as np

from mutatis import MutatisError, Mutator, Population
from mutatis.extension import Encoding
from mutatis.extension.extras import require_extra
from mutatis.extension.settings import checked, whole
from mutatis.kernels import Array
from mutatis.mutation.mutator import StepLike
from mutatis.mutation.records import Records
from mutatis_contrib.adapters.members import (
    bounds_of,
    encoding_of,
    founders,
    from_rows,
    gather,
    is_vector,
    to_rows,
    width_of,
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
    """

    def __init__(
        self,
        archive: Any,
        mutator: StepLike,
        start: Encoding | Population,
        *,
        seed: int | np.random.Generator,
        batch_size: int = 64,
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

    def ask(self) -> Array:
        """The next `batch_size` solutions."""
        if self.archive.empty:
            first = founders(self._start, self._mutator, self.batch_size, self._rng)
            return to_rows(from_rows(self._encoding, to_rows(first))).copy()
        self._batches += 1
        offspring = self._mutator.mutate(
            self._elites(),
            self._rng,
            mates=self._elites() if self._needs_mates else None,
            # Vectors carry no generation for schedules to read.
            generation=self._batches if self._is_flat else None,
        )
        self.records = offspring.records
        return to_rows(offspring.children).copy()

    def _elites(self) -> Population:
        return from_rows(self._encoding, self.archive.sample_elites(self.batch_size)["solution"])
