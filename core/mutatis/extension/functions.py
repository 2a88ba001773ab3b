"""What a node computes: activations and aggregations, and how a name leads to one."""

import pickle
import re
import sys
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from typing import ClassVar, Self, cast, overload

import attrs

from mutatis.errors import MutatisError, PluginError, offer
from mutatis.extension import discovery
from mutatis.extension.arithmetic import NUMPY, Math, Value
from mutatis.extension.signatures import signature_of
from mutatis.kernels.compiler import Array
from mutatis.settings import checked, number

Function = Callable[..., object]
# The functions that this process has defined, by kind and name and then by reference. A file may
# name these, and no other code.
_defined: dict[tuple[str, str], dict[str, NodeFunction]] = {}


@attrs.frozen(repr=False)
class NodeFunction:
    """A function with the name that genomes know it by."""

    kind: ClassVar[str]
    signature: ClassVar[tuple[str, ...]]  # The arguments of one that can be traced.

    function: Function = attrs.field(eq=False)
    name: str
    reference: str = attrs.field(eq=False)  # What a file stores: an installed name, or module:name.
    takes_xp: bool = attrs.field(eq=False)
    # Tells this definition from another of its name, also after a trip to a worker.
    token: str = attrs.field(factory=lambda: uuid.uuid4().hex, kw_only=True)

    @classmethod
    def define(cls, function: Function, name: str | None = None, **details: object) -> Self:
        """Name a function, so that settings and files can refer to it."""
        if not callable(function):
            raise MutatisError(f"an {cls.kind} must be a function, got {function!r:.60}.")
        if isinstance(function, cls):
            return attrs.evolve(function, name=cls._valid(name)) if name else function
        if isinstance(function, NodeFunction):
            raise MutatisError(f"the {function.kind} {function.name!r} is no {cls.kind}.")
        given = getattr(function, "__name__", "") if name is None else name
        name, module = cls._valid(given), getattr(function, "__module__", None) or "__main__"
        reference = f"{module}:{given}"
        for plugin in discovery.installed():
            if (plugin.kind, plugin.name) != (cls.kind, name):
                continue
            if plugin.target.partition(":")[0].strip() == module:
                reference = f"{plugin.distribution}:{name}" if discovery.clash(plugin) else name
            elif plugin.distribution == discovery.BUILT_IN:
                raise MutatisError(
                    f"the {cls.kind} {name!r} is built in, and files rely on what it computes. "
                    f'Give yours another name, as in {cls.kind}(function, name="my_{name}").'
                )
        defined = cls(function, name, reference, cls._takes_xp(function, name), **details)  # type: ignore[arg-type]
        namesakes = _defined.setdefault((cls.kind, name), {})
        earlier = namesakes.pop(reference, None)
        if isinstance(earlier, cls) and earlier._contents() == defined._contents():
            defined = earlier
        namesakes[reference] = defined
        return defined

    @classmethod
    def of(cls, given: str | Function) -> Self:
        """What a function, an installed name, a defined name or `module:name` stands for."""
        if not isinstance(given, str):
            return cls.define(given)
        reference = given.strip()
        module, _, bare = reference.rpartition(":")
        name, failure = bare.lower(), ""
        is_installed = any(
            (plugin.kind, plugin.name) == (cls.kind, name) and module in ("", plugin.distribution)
            for plugin in discovery.installed()
        )
        if is_installed:
            found = cls.define(discovery.find(cls.kind, reference), name)
            return attrs.evolve(found, reference=reference if module else name)
        if module:
            try:
                found = discovery.find(cls.kind, reference, may_import=discovery.importing.get())
            except MutatisError as error:
                failure = f" ({error.__cause__})" if error.__cause__ else ""
            else:
                if isinstance(found, cls) or discovery.importing.get():
                    return cls.define(found)
        namesakes = _defined.get((cls.kind, name), {})
        latest = namesakes.get(reference) or next(reversed(namesakes.values()), None)
        if isinstance(latest, cls):
            return latest
        known = {*discovery.names(cls.kind), *(n for kind, n in _defined if kind == cls.kind)}
        fix = (
            f"first import the module that marks it with @{cls.kind}; in a command, write "
            "`mutatis --import MODULE ...`"
        )
        raise UnknownFunctionError(
            f"the {cls.kind} {given!r:.80} is not installed{failure}. Install its package, or "
            f"{fix}. {offer(name, known)}"
        )

    @classmethod
    def _valid(cls, name: object) -> str:
        if not (isinstance(name, str) and re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,59}", name)):
            raise MutatisError(
                f"files store an {cls.kind} by name, so it needs one of up to 60 letters, digits "
                f'and underscores; got {name!r:.80}. Write {cls.kind}(function, name="mine").'
            )
        return name.lower()

    @classmethod
    def _takes_xp(cls, function: Function, name: str) -> bool:
        try:
            signature = signature_of(function)
        except ValueError:  # Some compiled functions do not say.
            return False
        counts = [1, len(cls.signature)]
        for count in reversed(counts) if "xp" in signature.parameters else counts:
            with suppress(TypeError):
                signature.bind(*range(count))
                return count > 1
        raise PluginError(
            f"the {cls.kind} {name!r} takes {signature}. It must take "
            f"({', '.join(cls.signature)}), or one argument."
        )

    def _contents(self) -> dict[str, object]:
        return attrs.asdict(self, recurse=False) | {"token": None}

    def __reduce__(self) -> tuple[object, ...]:
        """By name where a worker can import it, and else with its code."""
        module = sys.modules.get(getattr(self.function, "__module__", "__main__"))
        attribute = getattr(self.function, "__name__", "")
        if getattr(module, attribute, None) is self and module is not sys.modules["__main__"]:
            return _imported, (self.function.__module__, attribute)
        from mutatis.extension.pickling import dumps  # cloudpickle is slow to import.

        return _unpacked, (type(self), dumps(attrs.asdict(self, recurse=False)))

    def __repr__(self) -> str:
        return f"<{self.kind} {self.name}>"


class UnknownFunctionError(MutatisError):
    """A name stands for no activation or aggregation."""


def _imported(module: str, attribute: str) -> NodeFunction:
    __import__(module)
    found: NodeFunction = getattr(sys.modules[module], attribute)
    return found


@lru_cache(maxsize=256)
def _unpacked(cls: type[NodeFunction], packed: bytes) -> NodeFunction:
    function = cls(**pickle.loads(packed))
    _defined.setdefault((cls.kind, function.name), {}).setdefault(function.reference, function)
    return function


@attrs.frozen(repr=False)
class Activation(NodeFunction):
    """What `@activation` gives. Call it on a number or an array."""

    kind: ClassVar[str] = "activation"
    signature: ClassVar[tuple[str, ...]] = ("x", "xp")

    def __call__[T: (float, Array, Value)](self, x: T, xp: Math = NUMPY) -> T:
        return cast(T, self.function(x, xp) if self.takes_xp else self.function(x))


@attrs.frozen(repr=False)
class Aggregation(NodeFunction):
    """What `@aggregation` gives. Call it on a list of a node's weighted inputs."""

    kind: ClassVar[str] = "aggregation"
    signature: ClassVar[tuple[str, ...]] = ("total", "term", "xp")

    start: float | None = attrs.field(default=None, eq=False)
    finish: Function | None = attrs.field(default=None, eq=False)

    def __call__[T: (float, Array, Value)](self, terms: Sequence[T], xp: Math = NUMPY) -> T:
        return cast(T, self._fold(terms, xp))

    def _fold(self, terms: Sequence[object], xp: Math) -> object:
        if not self.takes_xp:
            return self.function(list(terms))
        if not len(terms):
            return self.start or 0.0
        total, *rest = terms if self.start is None else (self.start, *terms)
        for term in rest:
            total = self.function(total, term, xp)
        return self.finish(total, len(terms), xp) if self.finish else total


@overload
def activation(function: Function, /, *, name: str | None = None) -> Activation: ...
@overload
def activation(*, name: str | None = None) -> Callable[[Function], Activation]: ...
def activation(
    function: Function | None = None, /, *, name: str | None = None
) -> Activation | Callable[[Function], Activation]:
    """Make `function(x, xp)` an activation, under its own name or under `name`.

    Written with arithmetic and the functions of `xp`, it is compiled, and can be exported. Any
    other function of one number runs as plain Python.
    """
    define = partial(Activation.define, name=name)
    return define if function is None else define(function)


@overload
def aggregation(
    function: Function,
    /,
    *,
    name: str | None = None,
    start: float | None = None,
    finish: Function | None = None,
) -> Aggregation: ...
@overload
def aggregation(
    *, name: str | None = None, start: float | None = None, finish: Function | None = None
) -> Callable[[Function], Aggregation]: ...
def aggregation(
    function: Function | None = None,
    /,
    *,
    name: str | None = None,
    start: float | None = None,
    finish: Function | None = None,
) -> Aggregation | Callable[[Function], Aggregation]:
    """Make the fold `function(total, term, xp)` an aggregation of a node's weighted inputs.

    The total begins as `start`, or else as the first term, and `finish(total, count, xp)` may
    follow. With no terms the result is `start`, or 0. A function of one list runs as plain Python.
    """
    if start is not None:
        start = checked("aggregation", "start", number(), start)
    define = partial(Aggregation.define, name=name, start=start, finish=finish)
    return define if function is None else define(function)
