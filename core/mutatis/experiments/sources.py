"""Digests of users' code and of the values that it holds, to tell when old scores are void."""

import hashlib
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from types import FunctionType, MethodType, ModuleType

import attrs
import numpy as np

from mutatis.extension import discovery, modules
from mutatis.kernels.fingerprint import read_code
from mutatis.settings import is_path
from mutatis.storage import MOST_NESTING

Sources = dict[str, str]
_PLAIN = (str, bytes, int, float, complex, type(None), np.generic)
_MOST_BYTES = 64 << 20  # A larger array, which may lie on a disk, is sampled.


def sources_of(named: Mapping[str, object]) -> Sources:
    """A digest for each of the user's functions, modules, values and files that these reach."""
    found: Sources = {}
    waiting, met = list(named.items()), {}
    for name, value in waiting:
        if (digest := _data_digest(value)) is not None:
            # An empty container, or None, is where a function keeps a cache or a count.
            if value is not None and not (isinstance(value, list | dict | set) and not value):
                found[name] = digest
        elif id(value) not in met:
            met[id(value)] = value
            found |= _own_digests(name, value)
            waiting += [(f"{name}.{part}", each) for part, each in _parts(value)]
    return found


def first_change(old: Mapping[str, str], new: Mapping[str, str]) -> str | None:
    """The name of something that is no longer what it was."""
    return next((name for name in old if old[name] != new.get(name)), None)


def variables(before: Mapping[str, str], after: Mapping[str, str]) -> list[str]:
    """The values that running has changed, such as a count of calls, and so are not code."""
    watched = (name for name in before if not name.startswith(("file ", "module ")))
    return [name for name in watched if before[name] != after.get(name)]


def _data_digest(value: object, depth: int = 0) -> str | None:
    """The digest of numbers, text, arrays and containers of only those."""
    if isinstance(value, _PLAIN):
        return _digest(repr(value).encode())
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        sample = value.flat[:: value.nbytes // _MOST_BYTES] if value.nbytes > _MOST_BYTES else value
        return _digest(repr((value.dtype, value.shape)).encode() + sample.tobytes())
    if type(value).__module__ == "torch" and hasattr(value, "numpy"):
        with suppress(TypeError, RuntimeError):
            return _data_digest(value.numpy(force=True))
    if not isinstance(value, list | tuple | dict | set | frozenset) or depth > MOST_NESTING:
        return None
    if isinstance(value, list | tuple) and set(map(type, value)) <= {int, float, str}:
        return _digest(repr(value).encode())
    digests = []
    for item in value.items() if isinstance(value, dict) else value:
        if (digest := _data_digest(item, depth + 1)) is None:
            return None
        digests.append(digest)
    return _digest(
        "".join(sorted(digests) if isinstance(value, set | frozenset) else digests).encode()
    )


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:12]


def _own_digests(name: str, value: object) -> Sources:
    if isinstance(value, ModuleType):
        is_own = value.__name__ != "__main__" and modules.is_users(value.__name__)
        return {f"module {value.__name__}": modules.source_digest(value)} if is_own else {}
    if isinstance(value, FunctionType) and modules.is_users(value.__module__):
        return {name: read_code(value.__code__)[0][:12]}
    if isinstance(value, type | FunctionType) and not modules.is_users(value.__module__):
        package = value.__module__.partition(".")[0]
        plugins = [plugin for plugin in discovery.installed() if plugin.package == package]
        found = {p.distribution: p.version for p in plugins if p.distribution != discovery.BUILT_IN}
        return found | ({name: value.__qualname__} if isinstance(value, FunctionType) else {})
    fields = _fields(value)
    files = {field.alias: getattr(value, field.name) for field in fields if is_path(field)}
    return {f"file {key}": modules.file_digest(str(path)) for key, path in files.items() if path}


def _fields(value: object) -> tuple[attrs.Attribute[object], ...]:
    return getattr(type(value), "__attrs_attrs__", ())


def _parts(value: object) -> Iterator[tuple[object, object]]:
    """What an object uses, as far as it belongs to the user."""
    if isinstance(value, FunctionType | type):
        if modules.is_users(value.__module__):
            yield "module", sys.modules.get(value.__module__)
            yield from _used_by(value) if isinstance(value, FunctionType) else _members(value)
        elif isinstance(value, FunctionType):
            yield "wrapped", getattr(value, "__wrapped__", None)
    elif isinstance(value, MethodType):
        yield from enumerate((value.__self__, value.__func__))
    elif isinstance(value, partial):
        yield from enumerate((value.func, value.args, value.keywords))
    elif isinstance(value, list | tuple | dict):
        yield from enumerate(value.values() if isinstance(value, dict) else value)
    elif isinstance(value, property):
        yield "get", value.fget
    elif not isinstance(value, ModuleType):
        yield "class", type(value)
        own = getattr(value, "__dict__", {})
        if attrs.has(type(value)):  # Its plain settings are compared as settings.
            fields = [field for field in _fields(value) if field.init]
            own = {field.name: getattr(value, field.name, None) for field in fields}
            if hasattr(value, "describe"):
                own = {key: each for key, each in own.items() if _data_digest(each) is None}
        elif not modules.is_users(type(value).__module__):
            own = {"wrapped": getattr(value, "__wrapped__", None)} if callable(value) else {}
        yield from own.items()


def _members(own: type) -> Iterator[tuple[object, object]]:
    yield from enumerate(own.__bases__)
    for name, member in vars(own).items():
        if not name.startswith(("__", "_abc_")) or name == "__call__":
            yield name, member


def _used_by(function: FunctionType) -> Iterator[tuple[object, object]]:
    _, global_names, names = read_code(function.__code__)
    yield "defaults", (function.__defaults__, function.__kwdefaults__)
    for name in global_names:
        yield name, (value := function.__globals__.get(name))
        if isinstance(value, ModuleType) and modules.is_users(value.__name__):
            yield from ((f"{name}.{each}", vars(value).get(each)) for each in names)
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # The variable has no value yet.
            yield name, cell.cell_contents
