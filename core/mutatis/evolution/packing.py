"""Values as plain data with arrays beside it, so that a checkpoint needs no pickle."""

import math
import sys
from collections.abc import Callable, Mapping
from typing import Any

import attrs
import numpy as np

from mutatis.errors import MutatisError, PluginError
from mutatis.evolution import state
from mutatis.extension.strategy import Strategy
from mutatis.files.genomes import to_arrays
from mutatis.genome.population import Population
from mutatis.kernels.compiler import Array

# The loop's own records go by a bare name, which holds wherever their classes move.
_OWN = {
    cls.__name__: cls
    for cls in (state.Champion, state.Members, state.NoiseLevel, state.PlayOff, state.Watch)
}


class _UnsavableError(TypeError):
    pass


def pack(value: Any, name: str, arrays: dict[str, Array]) -> Any:
    """A value as JSON holds it. Its arrays are put in `arrays`, under names that start so."""
    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        arrays[name] = np.asarray(value)
        return {"array" if isinstance(value, np.ndarray) else "scalar": name}
    if value is None or type(value) in (bool, int, str):
        return value
    if type(value) is float:
        return value if math.isfinite(value) else {"float": str(value)}
    if isinstance(value, Population):
        arrays |= {f"{name}/{part}": array for part, array in to_arrays(value).items()}
        return {"population": name}
    cls = type(value)
    if cls in (list, tuple, dict):
        items = [*map(list, value.items())] if cls is dict else value
        packed = [pack(item, f"{name}/{place}", arrays) for place, item in enumerate(items)]
        return packed if cls is list else {cls.__name__: packed}
    path = cls.__name__ if _OWN.get(cls.__name__) is cls else f"{cls.__module__}:{cls.__qualname__}"
    if _record_class(path) is not cls:
        raise _UnsavableError(cls.__name__)
    return {
        "record": path,
        "fields": {k: pack(v, f"{name}/{k}", arrays) for k, v in _fields(value).items()},
    }


def unpack(packed: Any, arrays: Mapping[str, Array], read: Callable[[str], Population]) -> Any:
    """The reverse of `pack`. It imports nothing."""
    if isinstance(packed, list):
        return [unpack(item, arrays, read) for item in packed]
    match packed:
        case {"array": name}:
            return arrays[name]
        case {"scalar": name}:
            return arrays[name][()]
        case {"float": text}:
            return float(text)
        case {"population": name}:
            return read(name)
        case {"tuple": items}:
            return tuple(unpack(items, arrays, read))
        case {"dict": items}:
            return dict(unpack(items, arrays, read))
        case {"record": path, "fields": fields}:
            if (cls := _record_class(path)) is None:
                raise MutatisError(
                    f"it holds a {path:.80}, which is not imported. Import it first."
                )
            return cls(**{key: unpack(value, arrays, read) for key, value in fields.items()})
    return packed


def pack_strategy(strategy: Strategy, name: str, arrays: dict[str, Array]) -> dict[str, Any]:
    """All of its fields, since it may learn in any. A function is a setting, and stays out."""
    packed = {}
    for key, value in _fields(strategy).items():
        try:
            if not callable(value):
                packed[key] = pack(value, f"{name}/{key}", arrays)
        except _UnsavableError as error:
            raise PluginError(
                f"{strategy.blame} keeps a {error} in `{key}`, which a checkpoint cannot hold. "
                "Keep state in numbers, text, arrays, populations, and lists, tuples and "
                "dictionaries of those; and draw from the generator that the loop passes."
            ) from None
    return packed


def require_savable(strategy: Strategy) -> None:
    """Refuse a strategy that could not be resumed as it is."""
    pack_strategy(strategy, "", {})
    cls = type(strategy)
    fields = attrs.fields_dict(cls)
    strays = [
        name
        for name in getattr(strategy, "__dict__", ())
        if name not in fields and not hasattr(cls, name)
    ]
    if strays := strays + [name for name, field in fields.items() if not field.init]:
        raise PluginError(
            f"{strategy.blame} keeps `{strays[0]}` where a checkpoint cannot restore it. Make the "
            "class @attrs.frozen, and declare that field with mutatis.extension.state."
        )


def _fields(record: Any) -> dict[str, Any]:
    if isinstance(record, tuple):
        return record._asdict()  # type: ignore[attr-defined, no-any-return]
    return {f.alias: getattr(record, f.name) for f in attrs.fields(type(record)) if f.init}


def _record_class(path: str) -> Any:
    """The named tuple or attrs class of this name, if its module is imported."""
    module, _, name = path.rpartition(":")
    found = getattr(sys.modules.get(module), "__dict__", {}).get(name) if module else _OWN.get(name)
    is_record = isinstance(found, type) and (
        attrs.has(found) or (issubclass(found, tuple) and hasattr(found, "_fields"))
    )
    return found if is_record else None
