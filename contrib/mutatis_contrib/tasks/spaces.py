"""Gymnasium's spaces as a network's inputs and outputs."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from mutatis import MutatisError
from mutatis.kernels import Array

_UNBOUNDED = 1e18  # Environments write "no bound" as infinity, or as their type's largest value.
_LARGEST_WHOLE = 2.0**53


def require_flat(space: spaces.Space[Any], role: str) -> None:
    """Refuse a space whose values do not fit a fixed number of inputs or outputs."""
    for part in _parts(space):
        require_flat(part, role)
    try:
        if space.is_np_flattenable and spaces.flatdim(space):
            return
        cause = "has no fixed size"
    except NotImplementedError:
        cause = "is not one that Gymnasium can flatten"
    raise MutatisError(
        f"gymnasium: {role} include {space!s:.80}, which {cause}, but a network has fixed numbers "
        "of inputs and outputs. In task.wrappers, name a wrapper that turns it into a Box."
    )


def _parts(space: spaces.Space[Any]) -> Sequence[spaces.Space[Any]]:
    if isinstance(space, spaces.Dict):
        return list(space.values())
    return space.spaces if isinstance(space, spaces.Tuple | spaces.OneOf) else ()


def _ends(box: spaces.Box) -> tuple[Array, Array]:
    """A box's lows and highs, which are infinite where it has no bound."""
    low, high = (np.ravel(end).astype(float) for end in (box.low, box.high))
    return np.where(low > -_UNBOUNDED, low, -np.inf), np.where(high < _UNBOUNDED, high, np.inf)


class Inputs(NamedTuple):
    """For each input, its usual middle and half-width, and whether it is a real number."""

    middle: Array
    half: Array
    real: Array

    @classmethod
    def of(cls, space: spaces.Space[Any]) -> Inputs:
        """What a space tells of its flattened values, before any have been seen."""
        if isinstance(space, spaces.Dict | spaces.Tuple):
            return cls(*map(np.concatenate, zip(*map(cls.of, _parts(space)), strict=True)))
        box = spaces.flatten_space(space)
        assert isinstance(box, spaces.Box)
        low, high = _ends(box)
        real = np.full(len(low), np.issubdtype(box.dtype, np.floating))
        # Wide bounds on real numbers, such as speeds, are extremes, and say little of usual values.
        telling = (low < high) & (high - low < np.where(real, 2, 2e6))
        # One-hot inputs stay 0 and 1, so that each weight acts in one state only.
        telling &= not isinstance(space, spaces.Discrete | spaces.MultiDiscrete)
        low, high = np.where(telling, low, -1), np.where(telling, high, 1)
        return cls((low + high) / 2, (high - low) / 2, real)


class Actions(ABC):
    """Turns rows of `outputs` numbers into actions of a space."""

    outputs: int
    bounded: bool = False  # Whether outputs between -1 and 1 serve it best.
    unlimited: bool = False  # Whether some actions need outputs of any size.

    @abstractmethod
    def __call__(self, rows: Array) -> Any:
        """A sequence with an action for each row."""


def actions_of(space: spaces.Space[Any]) -> Actions:
    """The reading of a network's outputs as actions of this space."""
    for kind, reader in _READERS.items():
        if isinstance(space, kind):
            return reader(space)
    return _Custom(space)


class _Box(Actions):
    def __init__(self, space: spaces.Box) -> None:
        self._shape = -1, *space.shape
        self._dtype: np.dtype[Any] = np.dtype(space.dtype)
        low, high = _ends(space)
        below, above = np.isfinite(low), np.isfinite(high)
        # An open side is taken to lie 2 from the other, so that -1 or 1 still meets the real one.
        start = np.where(below, low, np.where(above, high - 2, -1))
        self._half = np.where(below & above, high - start, 2) / 2
        self._middle = start + self._half
        largest = float(np.finfo(self._dtype).max) if self._dtype.kind == "f" else _LARGEST_WHOLE
        self._low, self._high = (
            np.ravel(end).astype(float).clip(-largest, largest) for end in (space.low, space.high)
        )
        self.outputs, self.bounded = len(low), bool((below & above).all())
        self.unlimited = not self.bounded

    def __call__(self, rows: Array) -> Array:
        actions = rows * self._half
        actions += self._middle
        np.maximum(actions, self._low, out=actions)
        np.minimum(actions, self._high, out=actions)
        if self._dtype.kind != "f":
            actions = actions.round()
        return np.asarray(actions, self._dtype).reshape(self._shape)


class _Discrete(Actions):
    def __init__(self, space: spaces.Discrete) -> None:
        self.outputs, self._start = int(space.n), int(space.start)

    def __call__(self, rows: Array) -> list[int]:
        largest: list[int] = rows.argmax(axis=1).tolist()
        return [self._start + place for place in largest] if self._start else largest


class _MultiBinary(Actions):
    def __init__(self, space: spaces.MultiBinary) -> None:
        self.outputs, self._shape = spaces.flatdim(space), space.shape

    def __call__(self, rows: Array) -> Array:
        return (rows > 0).astype(np.int8).reshape(-1, *self._shape)


class _Composite(Actions):
    """Each part reads its own outputs, one part after another."""

    def __init__(self, parts: Sequence[spaces.Space[Any]]) -> None:
        self._parts = [actions_of(part) for part in parts]
        *self._cuts, self.outputs = np.cumsum([part.outputs for part in self._parts]).tolist()
        self.bounded = all(part.bounded for part in self._parts)
        self.unlimited = any(part.unlimited for part in self._parts)

    def _read(self, rows: Array) -> list[tuple[Any, ...]]:
        own = zip(self._parts, np.hsplit(rows, self._cuts), strict=True)
        return list(zip(*(part(columns) for part, columns in own), strict=True))


class _Tuple(_Composite):
    def __init__(self, space: spaces.Tuple[Any]) -> None:
        super().__init__(space.spaces)

    def __call__(self, rows: Array) -> list[tuple[Any, ...]]:
        return self._read(rows)


class _Dict(_Composite):
    def __init__(self, space: spaces.Dict) -> None:
        super().__init__(_parts(space))
        self._keys = list(space.keys())

    def __call__(self, rows: Array) -> list[dict[str, Any]]:
        return [dict(zip(self._keys, parts, strict=True)) for parts in self._read(rows)]


class _MultiDiscrete(_Composite):
    def __init__(self, space: spaces.MultiDiscrete) -> None:
        super().__init__([spaces.Discrete(count) for count in space.nvec.flat])
        self._space = space

    def __call__(self, rows: Array) -> Array:
        chosen = np.array(self._read(rows), self._space.dtype).reshape(-1, *self._space.shape)
        chosen += self._space.start
        return chosen


class _OneOf(_Composite):
    def __init__(self, space: spaces.OneOf[Any]) -> None:
        super().__init__([spaces.Discrete(len(space.spaces)), *space.spaces])

    def __call__(self, rows: Array) -> list[tuple[int, Any]]:
        return [(chosen, parts[chosen]) for chosen, *parts in self._read(rows)]


class _Text(_Composite):
    """A choice of character for each place. Past the least length, the end is a choice too."""

    def __init__(self, space: spaces.Text) -> None:
        self._characters = [*sorted(space.character_set), ""]
        counts = len(self._characters) - (np.arange(space.max_length) < space.min_length)
        super().__init__([spaces.Discrete(count) for count in counts])

    def __call__(self, rows: Array) -> list[str]:
        texts = (map(self._characters.__getitem__, chosen) for chosen in self._read(rows))
        return ["".join(takewhile(bool, text)) for text in texts]


class _Custom(_Box):
    """A space whose author has taught Gymnasium to flatten and unflatten it."""

    def __init__(self, space: spaces.Space[Any]) -> None:
        box = spaces.flatten_space(space)
        assert isinstance(box, spaces.Box)
        super().__init__(box)
        self._space = space

    def __call__(self, rows: Array) -> Any:
        return [spaces.unflatten(self._space, row) for row in super().__call__(rows)]


_READERS: dict[type, Callable[[Any], Actions]] = {
    spaces.Box: _Box,
    spaces.Discrete: _Discrete,
    spaces.MultiBinary: _MultiBinary,
    spaces.MultiDiscrete: _MultiDiscrete,
    spaces.Tuple: _Tuple,
    spaces.Dict: _Dict,
    spaces.OneOf: _OneOf,
    spaces.Text: _Text,
}
