"""The five hooks. All work on genomes passes through them, a batch at a time.

    source ─encode→ Population ─candidates→ moves ─draw→ apply ─check→ children ─decode→ network

The base classes in `mutatis.extension` implement them, so authors write plain methods.
"""

from typing import TYPE_CHECKING, Protocol

import pluggy

if TYPE_CHECKING:
    from mutatis.errors import Violation
    from mutatis.genome.batch import Batch, Candidates
    from mutatis.genome.edits import Edits
    from mutatis.genome.population import Population
    from mutatis.kernels import Array

hookspec = pluggy.HookspecMarker("mutatis")
hookimpl = pluggy.HookimplMarker("mutatis")
"""Marks a method as the implementation of a hook."""


class Named(Protocol):
    """The component that a call is for: an encoding, a format, an operator or a decoder."""

    @property
    def name(self) -> str: ...


@hookspec(firstresult=True)
def mutatis_encode(reader: Named, source: object, clip: bool) -> Population | None:
    """Turn an array, plain genomes or a foreign file into a population."""


@hookspec(firstresult=True)
def mutatis_candidates(operator: Named, batch: Batch) -> Candidates | None:
    """Count one operator's legal moves on each genome of the batch."""


@hookspec(firstresult=True)
def mutatis_apply(operator: Named, batch: Batch, moves: Array) -> Edits | None:
    """Say what the chosen moves change, given one move per genome of the batch."""


@hookspec
def mutatis_check(
    population: Population, genomes: Array, values_only: bool
) -> list[Violation] | None:
    """List every rule that these genomes break."""


@hookspec(firstresult=True)
def mutatis_decode(decoder: Named, population: Population) -> object:
    """Turn a population into networks, arrays or another phenotype; or into a foreign file."""
