"""The base class of tasks."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import attrs

from mutatis.extension.component import Component
from mutatis.genome.population import Population
from mutatis.kernels.compiler import Array


@attrs.frozen(kw_only=True)
class Task(Component, ABC):
    """Scores genomes, and may bring an experiment of its own."""

    kind: ClassVar[str] = "task"
    plain_python: ClassVar[bool] = True  # False if it spreads over threads by itself.

    @abstractmethod
    def evaluate(self, population: Population, seeds: Array) -> Array | tuple[Array, Population]:
        """One fitness per genome, and with them the genomes, if scoring trained them.

        Any randomness comes from that genome's seed.
        """

    def confirm(self, candidate: Population, target: float, seed: int) -> tuple[bool, int]:
        """Whether one genome that has reached the target solves the task, and at what further cost.

        The cost is in evaluations. Write this where one score proves little, as on one episode.
        """
        return True, 0

    def report(self, champion: Population, evaluations: int, seed: int) -> Mapping[str, float]:
        """Further figures for the end of a run, such as a score on data that it never saw."""
        return {}

    def goal(self) -> Mapping[str, Any]:
        """The loop settings that belong to the task: `direction`, `target` and `noisy`."""
        return {}

    def experiment(self) -> Mapping[str, Any]:
        """What `mutatis run NAME` runs, in the form of an experiment file."""
        return {}
