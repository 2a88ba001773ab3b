"""Checks of the flat encoding's settings, which may have a value for each gene."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from mutatis.extension.settings import (
    InvalidSettingError,
    domains,
    no_bounds,
    number,
    optional_bounds,
    several,
    text,
    whole,
)
from mutatis.kernels import Array
from mutatis.kernels.lowlevel import read_only

MOST_GENES = 2**31 - 1
LARGEST_SCALE = 1e30
_MOST_AXES = 32


def first_text(value: Any) -> str | None:
    """Any text in nested lists. In an array, every item would take the longest text's memory."""
    if not isinstance(value, list | tuple):
        return value if isinstance(value, str) else None
    if {str, list, tuple}.isdisjoint(map(type, value)):
        return None
    return next((found for found in map(first_text, value) if found is not None), None)


def _array(value: Any) -> Array:
    try:
        return np.array(value if first_text(value) is None else None)
    except ValueError:
        return np.array(None)


def _per_gene(value: Any) -> Any:
    """One number, or a vector of them."""
    array = _array(value)
    if array.dtype.kind not in "iuf" or array.ndim > 1 or np.isnan(array).any():
        raise InvalidSettingError("one number, or one per gene")
    return read_only(array.astype(float)) if array.ndim else float(array)


def count_or_domains(value: Any) -> Any:
    """A number of genes, or their names with a domain each."""
    if isinstance(value, Mapping):
        return domains(value)
    if not isinstance(value, str | int | float | np.number):
        raise InvalidSettingError('a number, or names with domains, as in {"n": mt.Integer(1, 8)}')
    return whole(1, MOST_GENES)(value)


class DefaultBounds(tuple[float, float]):
    """Bounds that nobody stated, which give way to a host's."""


def gene_bounds(value: Any) -> Any:
    """Bounds, each one number or one per gene; or none; or names with a pair each."""
    if isinstance(value, DefaultBounds):
        return value
    if isinstance(value, Mapping):
        return optional_bounds(value)
    if no_bounds(value):
        return None
    expected = 'a pair [low, high] with low <= high, each one number or one per gene; or "none"'
    try:
        low, high = map(_per_gene, value)
        ordered = np.all(low <= high)
    except TypeError, ValueError:
        ordered = np.False_
    if not ordered:
        raise InvalidSettingError(expected)
    return low, high


def _by_tensor(value: Any, check: Callable[[Any], Any]) -> tuple[Any, ...] | None:
    """Tensors' names with a checked number each; None if the value has another form."""
    pairs = tuple(value.items()) if isinstance(value, Mapping) else value
    if isinstance(pairs, tuple) and all(isinstance(p, tuple) and len(p) == 2 for p in pairs):
        return tuple((text(name), check(number()(each))) for name, each in pairs)
    return None


def gene_scale(value: Any) -> Any:
    """A scale: one number, one per gene, or tensors' names with a number each."""
    if (named := _by_tensor(value, gene_scale)) is not None:
        return named or 1.0
    scale = _per_gene(value)
    if not np.all((scale > 0) & (scale <= LARGEST_SCALE)):
        raise InvalidSettingError(f"above 0, and at most {LARGEST_SCALE:g}")
    return scale


def gene_centre(value: Any) -> Any:
    """A centre, in any of the forms of a scale."""
    if (named := _by_tensor(value, gene_centre)) is not None:
        return named or 0.0
    centre = _per_gene(value)
    if not np.all(abs(centre) <= LARGEST_SCALE):
        raise InvalidSettingError(f"at most {LARGEST_SCALE:g} in size")
    return centre


def named_shapes(value: Any) -> tuple[tuple[str, tuple[int, ...]], ...]:
    """Names with shapes."""
    try:
        sides = several(whole(1, MOST_GENES))
        shapes = tuple((text(name), sides(shape)) for name, shape in dict(value).items())
    except TypeError, ValueError:
        raise InvalidSettingError('names with shapes, as in {"w": [4, 2], "b": [4]}') from None
    if any(len(shape) > _MOST_AXES for _, shape in shapes):
        raise InvalidSettingError(f"shapes of at most {_MOST_AXES} axes")
    return shapes


def gene_choice(value: Any) -> Any:
    """Some genes, by number or as a mask; or the names of some tensors."""
    items = [value] if isinstance(value, str) else value
    if isinstance(items, list | tuple) and items and all(isinstance(i, str) for i in items):
        return tuple(dict.fromkeys(items))
    array = _array(value)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iub"):
        raise InvalidSettingError("a list of gene numbers or of tensors' names, or a mask")
    return read_only(array.copy() if array.dtype == bool else np.unique(array).astype(int))


def contents(value: Any) -> Any:
    """A stand-in for settings that hold arrays, which neither compare nor hash."""
    if isinstance(value, tuple):
        return tuple(map(contents, value))
    return value.tobytes() if isinstance(value, np.ndarray) else value
