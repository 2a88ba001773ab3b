"""The parts of the loop that another library's loop, or one of your own, has to do too."""

from collections.abc import Mapping

import numpy as np

from mutatis.errors import MutatisError
from mutatis.evolution.founding import first_population, fitted
from mutatis.evolution.settings import LoopSettings
from mutatis.extension.encoding import Encoding
from mutatis.extension.strategy import Controller
from mutatis.genome.population import Population
from mutatis.mutation.mutator import Mutator
from mutatis.mutation.plan import loop_defaults
from mutatis.settings import build


def founders(
    start: Encoding | Population, mutator: Mutator, count: int, rng: np.random.Generator
) -> Population:
    """A first population of `count` genomes, which keep to the mutator's constraints.

    From an encoding they are random. Genomes that you give come first, and mutated copies of them
    make up the number.
    """
    constraints = mutator.rules.constraints
    if isinstance(start, Population):
        if not 0 < len(start) <= count:
            raise MutatisError(
                f"cannot start with {count:,} genomes from {len(start):,}. "
                + ("Give fewer, or ask for more." if len(start) else "Give at least one.")
            )
        start = fitted(start, constraints, "those of the start")
    return first_population(start, mutator, count, rng, constraints=constraints)


def controller_of(
    mutator: Mutator, control: Controller | str | Mapping[str, object] | None = None
) -> Controller | None:
    """The controller that `control` names, or else the one that the mutator's preset brings."""
    given = loop_defaults(mutator).get("control") if control is None else control
    return build(LoopSettings, "control", {"control": given}).control
