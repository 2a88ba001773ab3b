"""What a check is given, and how it fails."""

from typing import Any, NamedTuple

import numpy as np

from mutatis.genome.population import Population


class Case(NamedTuple):
    """A component, the genome to try it on, two others for mate and company, and a seed."""

    component: Any
    family: Population
    seed: int

    @property
    def genome(self) -> Population:
        return self.family[:1]

    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)


class FaultError(Exception):
    """The component lacks the property that is being checked."""


def expect(holds: Any, fault: str) -> None:
    """Fail a check with this explanation, unless it holds."""
    if not holds:
        raise FaultError(fault)
