"""What a task may ask of networks, whichever encoding and decoder they come from."""

from collections.abc import Callable, Iterable, Iterator
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from mutatis.errors import MutatisError
from mutatis.kernels.compiler import Array


@runtime_checkable
class Network(Protocol):
    """One network. A subclass has to write `step`, and `reset` too if it has a memory."""

    def step(self, inputs: ArrayLike) -> Array:
        """One row of inputs to one row of outputs. It may remember earlier steps."""
        raise NotImplementedError(f"{type(self).__name__} must define step(inputs).")

    def reset(self) -> None:
        """Forget earlier steps."""
        return

    def __call__(self, inputs: ArrayLike) -> Array:
        """Inputs (rows, inputs) to (rows, outputs), or one row to one, from a blank state."""
        rows = np.asarray(inputs)
        self.reset()
        outputs = np.array([np.array(self.step(row)) for row in np.atleast_2d(rows)])
        self.reset()
        return outputs[0] if rows.ndim == 1 else outputs


@runtime_checkable
class Networks(Protocol):
    """A population's networks, which run all together or one at a time."""

    def step(self, inputs: ArrayLike) -> Array:
        """Inputs (genomes, inputs), or one row for all, to (genomes, outputs)."""

    def reset(self) -> None:
        """Forget earlier steps."""

    def __call__(self, inputs: ArrayLike) -> Array:
        """Inputs (rows, inputs), or (genomes, rows, inputs), to (genomes, rows, outputs)."""

    def __len__(self) -> int: ...
    def __getitem__(self, index: int) -> Network: ...
    def __iter__(self) -> Iterator[Network]: ...


def as_networks(
    phenotypes: Networks | Iterable[Network | Callable[[Array], ArrayLike]],
) -> Networks:
    """Give a decoder's results the calls of `Networks`.

    Each is an object with `step`, and with `reset` if it has a memory, or else a function from one
    row of inputs to one row of outputs.
    """
    if hasattr(phenotypes, "step"):
        return phenotypes  # type: ignore[return-value]
    return _NetworkList([_as_network(each) for each in phenotypes])


def _as_network(phenotype: object) -> Network:
    if Network in type(phenotype).__mro__:
        return phenotype  # type: ignore[return-value]
    step = getattr(phenotype, "step", phenotype)
    if not callable(step):
        raise MutatisError(
            f"networks are needed, but the decoder gave a {type(phenotype).__name__}. Each must "
            "have step(inputs), or be a function from one row of inputs to one of outputs."
        )
    return _Adapted(step, getattr(phenotype, "reset", None))


class _Adapted(Network):
    def __init__(
        self, step: Callable[[Array], ArrayLike], reset: Callable[[], object] | None
    ) -> None:
        self._step, self._reset = step, reset

    def step(self, inputs: ArrayLike) -> Array:
        # A copy, since the function may hand out its own state.
        return np.array(self._step(np.asarray(inputs)), ndmin=1)

    def reset(self) -> None:
        if self._reset:
            self._reset()


class _NetworkList:
    def __init__(self, networks: list[Network]) -> None:
        self._networks = networks

    def step(self, inputs: ArrayLike) -> Array:
        return np.array([network.step(own) for network, own in self._dealt(inputs, 2)])

    def reset(self) -> None:
        for network in self._networks:
            network.reset()

    def __call__(self, inputs: ArrayLike) -> Array:
        return np.array([network(own) for network, own in self._dealt(inputs, 3)])

    def _dealt(self, inputs: ArrayLike, axes: int) -> Iterable[tuple[Network, Array]]:
        """Each network with its inputs: its own if they have this many axes, and else all."""
        array = np.asarray(inputs)
        if not 0 < array.ndim <= axes or (array.ndim == axes and len(array) != len(self)):
            raise MutatisError(
                f"inputs of the shape {array.shape} do not fit {len(self)} networks."
            )
        return zip(self, array if array.ndim == axes else [array] * len(self), strict=True)

    def __len__(self) -> int:
        return len(self._networks)

    def __getitem__(self, index: int) -> Network:
        return self._networks[index]

    def __iter__(self) -> Iterator[Network]:
        return iter(self._networks)
