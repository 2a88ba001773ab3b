"""Outside knowledge for operators: values for each genome, or for all."""

from collections.abc import Iterator, Mapping
from typing import Any

import attrs
import numpy as np

from mutatis.errors import MutatisError, offer
from mutatis.kernels.compiler import Array
from mutatis.kernels.rows import read_only


@attrs.frozen(eq=False)
class Shared:
    """Marks an array or a list in a context as one value for all genomes."""

    value: object


class Context(Mapping[str, Any]):
    """What the caller of `mutate` passed as `context`.

    An item is one value for all, or an array with a value for each genome of the batch's
    population, which `batch.genomes` indexes.
    """

    __slots__ = ("_each", "_shared")

    def __init__(self, shared: dict[str, object], each: dict[str, Array]) -> None:
        self._shared, self._each = shared, each

    @staticmethod
    def read(given: Mapping[str, object] | None, count: int) -> Context:
        """The context for `count` parents. Arrays and lists have a value for each of them."""
        if given is None:
            return NO_CONTEXT
        if not isinstance(given, Mapping):
            raise MutatisError(
                f'context must map names to values, as in {{"fitness": scores}}; got {given!r:.60}.'
            )
        shared, each = {}, {}
        for name, value in given.items():
            if not (isinstance(value, list) or getattr(value, "ndim", 0) > 0):
                shared[name] = value.value if isinstance(value, Shared) else value
                continue
            try:
                each[name] = read_only(np.array(value))
            except ValueError:  # Its items differ in shape.
                each[name] = np.fromiter(value, object)  # type: ignore[call-overload]
            if len(each[name]) != count:
                raise MutatisError(
                    f"the context {name!r} has {len(each[name]):,} values for {count:,} parents. "
                    "Give one for each, or wrap it in mutatis.Shared if it is one value for all."
                )
        return Context(shared, each)

    @staticmethod
    def concatenate(parts: list[Context]) -> Context:
        """The contexts of several batches from one call, end to end."""
        each = {name: np.concatenate([p._each[name] for p in parts]) for name in parts[0]._each}
        return Context(parts[0]._shared, each)

    def of(self, genome: int) -> dict[str, Any]:
        """One genome's values."""
        return self._shared | {name: values[genome] for name, values in self._each.items()}

    def take(self, genomes: Array | slice | list[int]) -> Context:
        """The context of these genomes, in this order."""
        if not self._each:
            return self
        return Context(self._shared, {name: own[genomes] for name, own in self._each.items()})

    def with_mates(self, mates: Array) -> Context:
        """With each genome's mate's value too, under a name that starts with `mate_`."""
        theirs = {f"mate_{name}": own[mates] for name, own in self._each.items()}
        return Context(self._shared, theirs | self._each) if theirs else self

    def __getitem__(self, name: str) -> Any:
        if name not in self:
            raise KeyError(f"the context has no {name!r}; pass it to mutate. {offer(name, self)}")
        return self._each[name] if name in self._each else self._shared[name]

    def __contains__(self, name: object) -> bool:
        return name in self._each or name in self._shared

    def get(self, name: str, default: Any = None) -> Any:
        return self._each[name] if name in self._each else self._shared.get(name, default)

    def __iter__(self) -> Iterator[str]:
        return iter([*self._shared, *self._each])

    def __len__(self) -> int:
        return len(self._shared) + len(self._each)

    def __repr__(self) -> str:
        return f"<Context of {', '.join(self) or 'nothing'}>"


NO_CONTEXT = Context({}, {})
