"""The base class of tasks."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np

from mutatis.extension.applicable import Applicable
from mutatis.extension.decoder import Decoder, decode
from mutatis.extension.encoding import Encoding
from mutatis.genome.population import Population, concatenate
from mutatis.kernels.compiler import Array


def _decoder(given: object) -> Decoder | None:
    return None if given is None else Decoder.of(given)


class Scores(NamedTuple):
    """What a task may give in place of a bare fitness. Its parts have an entry for each genome.

    population: the genomes, if scoring trained them.
    timesteps: the steps that each evaluation took, for the loop's budget of that name.
    details: a row of numbers for `Task.remember`.
    inputs: the last rows that any of the networks was given, for the diagnosis.
    """

    fitness: Array
    population: Population | None = None
    timesteps: Array | None = None
    details: Array | None = None
    inputs: Array | None = None

    @staticmethod
    def join(parts: Sequence[tuple[Population, Scores]]) -> Scores:
        """The scores of several populations, in order. What a part lacks is filled with zeros."""
        if len(parts) == 1:
            return parts[0][1]

        def column(cells: list[Array | None]) -> Array | None:
            like = next((own for own in cells if own is not None), None)
            if like is None:
                return None
            blanks = (np.zeros((len(asked), *like.shape[1:]), like.dtype) for asked, _ in parts)
            return np.concatenate(
                [b if own is None else own for own, b in zip(cells, blanks, strict=True)]
            )

        trains = any(own.population for _, own in parts)
        return Scores(
            np.concatenate([own.fitness for _, own in parts]),
            concatenate(own.population or asked for asked, own in parts) if trains else None,
            column([own.timesteps for _, own in parts]),
            column([own.details for _, own in parts]),
            parts[-1][1].inputs,
        )


@attrs.frozen(kw_only=True)
class Task(Applicable, ABC):
    """Scores genomes, and may bring an experiment of its own."""

    kind: ClassVar[str] = "task"
    plain_python: ClassVar[bool] = True  # False if it spreads over threads by itself.

    @abstractmethod
    def evaluate(
        self, population: Population, seeds: Array
    ) -> Array | tuple[Array, Population] | Scores:
        """One fitness per genome, and with them the genomes, if scoring trained them.

        Any randomness comes from that genome's seed.
        """

    @property
    def cost(self) -> int:
        """What scoring one genome counts for in a budget, such as the episodes that it plays."""
        return 1

    def remember(self, memory: Array | None, details: Array) -> Array:
        """The task's memory after a generation whose `Scores` had these details, in order."""
        raise NotImplementedError(f"{self.blame} gives details, so it must define remember.")

    def calibrate(self, encoding: Encoding, memory: Array) -> Encoding:
        """The encoding in which genomes are scored under this memory, as with an input scale.

        It must have the same tables. A champion keeps the one that it earned its score in.
        """
        return encoding

    def confirm(self, candidate: Population, target: float, seed: int) -> tuple[bool, int]:
        """Whether one genome that has reached the target solves the task, and at what further cost.

        The cost is in evaluations. Write this for a further test that the fitness leaves out.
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


@attrs.frozen(kw_only=True)
class DecodingTask(Task, ABC):
    """A task whose user may choose the decoder. It calls `self.decode`.

    decoder: a decoder's name, or a table with a name and settings; by default the encoding's own.
    """

    decoder: Decoder | None = attrs.field(default=None, converter=_decoder)

    def decode(self, population: Population) -> Any:
        """The phenotypes, by the chosen decoder."""
        return decode(population, self.decoder)

    def require_fit(self, encoding: Encoding) -> None:
        if self.decoder:
            self.decoder.require_fit(encoding)
        super().require_fit(encoding)

    def describe(self, *, brief: bool = False) -> dict[str, Any]:
        chosen = {"decoder": self.decoder.describe(brief=brief)} if self.decoder else {}
        return super().describe(brief=brief) | chosen
