"""A model's tensors by name, each value once."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from mutatis import MutatisError
from mutatis.kernels import Array


class Tensors(NamedTuple):
    """The tensors that are no view of another; each name's owner; and the owners not trained."""

    own: dict[str, Any]
    owners: dict[str, str]
    untrained: set[str]


def tensors_of(model: Any) -> Tensors:
    """Read a torch module, or a dictionary. Nested names are joined with dots."""
    if not (isinstance(model, Mapping) or hasattr(model, "state_dict")):
        raise MutatisError(
            f"a model must be a torch module or a dictionary of arrays, got {model!r:.60}."
        )
    state = flattened(model if isinstance(model, Mapping) else model.state_dict(keep_vars=True))
    for name, tensor in state.items():
        if hasattr(tensor, "materialize"):
            raise MutatisError(f"{name!r} belongs to a lazy layer. Run the model once first.")
    owners = _owners(state)
    own = {name: tensor for name, tensor in state.items() if owners[name] == name}
    trained = {owners[name] for name, t in state.items() if getattr(t, "requires_grad", False)}
    return Tensors(own, owners, set() if isinstance(model, Mapping) else own.keys() - trained)


def flattened(state: Mapping[Any, Any]) -> dict[str, Any]:
    """The leaves of nested dictionaries, and of lists of arrays or of dictionaries."""
    leaves: dict[str, Any] = {}
    for name, leaf in _leaves("", state):
        if name in leaves:
            raise MutatisError(f"two tensors of the model have the name {name!r}. Rename one.")
        leaves[name] = leaf
    return leaves


def _leaves(prefix: str, branch: Any) -> Iterator[tuple[str, Any]]:
    for key, item in branch.items() if isinstance(branch, Mapping) else enumerate(branch):
        if _is_branch(item):
            yield from _leaves(f"{prefix}{key}.", item)
        else:
            yield f"{prefix}{key}", item


def _is_branch(item: Any) -> bool:
    if isinstance(item, list | tuple):
        return any(getattr(each, "ndim", 0) or _is_branch(each) for each in item)
    return isinstance(item, Mapping)


class _Memory(NamedTuple):
    """Where a tensor's values lie, in bytes."""

    name: str
    device: str
    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @classmethod
    def of(cls, name: str, tensor: Any) -> _Memory | None:
        if isinstance(tensor, np.ndarray):
            return cls(name, "cpu", tensor.ctypes.data, tensor.shape, tensor.strides)
        if hasattr(tensor, "data_ptr") and not (tensor.is_sparse or tensor.is_meta):
            strides = tuple(stride * tensor.element_size() for stride in tensor.stride())
            return cls(name, str(tensor.device), tensor.data_ptr(), tuple(tensor.shape), strides)
        return None

    def end(self, pick: Any) -> int:
        """The address of the first or the last value, for `min` or `max`."""
        reaches = zip(self.shape, self.strides, strict=True)
        return self.address + int(sum(pick(0, (size - 1) * stride) for size, stride in reaches))

    def addresses(self) -> Array:
        steps = zip(np.indices(self.shape, sparse=True), self.strides, strict=True)
        return np.ravel(sum((index * stride for index, stride in steps), np.int64(self.address)))


def _owners(state: Mapping[str, Any]) -> dict[str, str]:
    """For each name, that of the tensor that holds its values: the largest, and then the first."""
    owners = {name: name for name in state}
    places = [p for item in state.items() if (p := _Memory.of(*item)) and math.prod(p.shape)]
    places.sort(key=lambda place: -math.prod(place.shape))
    first, last = (np.array([place.end(pick) for place in places]) for pick in (min, max))
    for index, place in enumerate(places):
        for near in np.flatnonzero((first[:index] <= last[index]) & (first[index] <= last[:index])):
            other = places[near]
            if other.device != place.device or owners[other.name] != other.name:
                continue
            same = other[1:] == place[1:]
            shared = np.array(True) if same else np.isin(place.addresses(), other.addresses())
            if shared.all():
                owners[place.name] = other.name
                break
            if shared.any():
                raise MutatisError(
                    f"{other.name!r} and {place.name!r} share some of their memory, so a genome "
                    "cannot hold both. Give each a copy, or add the tensor that they are parts of."
                )
    return owners
