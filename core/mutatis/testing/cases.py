"""What a check is given, and how it fails."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from mutatis.genome.context import Shared
from mutatis.genome.population import Population


class Case(NamedTuple):
    """A component, a genome with two others for mate and company, a seed, and a context."""

    component: Any
    family: Population
    seed: int
    given: Mapping[str, object]

    @property
    def context(self) -> dict[str, object]:
        """What the loop gives operators, and what the caller of the audit added."""
        ours, theirs = self.rng().normal(size=2).tolist()
        usual = {"fitness": ours, "score": ours, "mate_fitness": theirs, "mate_score": theirs}
        return {name: Shared(value) for name, value in {**usual, **self.given}.items()}

    @property
    def genome(self) -> Population:
        return self.family[:1]

    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)


class FaultError(Exception):
    """The component lacks the property that is being checked."""


class BlockedError(Exception):
    """A check cannot be made on this case, because of a fault that another check reports."""


def expect(holds: Any, fault: str) -> None:
    """Fail a check with this explanation, unless it holds."""
    if not holds:
        raise FaultError(fault)
