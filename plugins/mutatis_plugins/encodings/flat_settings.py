"""Checks of the flat encoding's settings, which may have a value for each gene."""

from typing import Any

import numpy as np

from mutatis.extension.encoding import no_bounds
from mutatis.extension.settings import UnfitError, several, text, whole
from mutatis.kernels import Array
from mutatis.kernels.rows import read_only


def _per_gene(value: Any) -> Any:
    """One number, or a vector of them."""
    try:
        array = np.array(value)
    except ValueError:
        array = np.array(None)
    if array.dtype.kind not in "iuf" or array.ndim > 1 or np.isnan(array).any():
        raise UnfitError("one number, or one per gene")
    return read_only(array.astype(float)) if array.ndim else float(array)


def gene_bounds(value: Any) -> Any:
    """Bounds, each one number or one per gene; or none."""
    if no_bounds(value):
        return None
    expected = 'a pair [low, high] with low <= high, each one number or one per gene; or "none"'
    try:
        low, high = map(_per_gene, value)
        ordered = np.all(low <= high)
    except (TypeError, ValueError):
        ordered = np.False_
    if not ordered:
        raise UnfitError(expected)
    return low, high


def gene_scale(value: Any) -> Any:
    """A scale: one number, or one per gene."""
    scale = _per_gene(value)
    if not np.all(np.isfinite(scale) & (scale > 0)):
        raise UnfitError("finite and above 0")
    return scale


def named_shapes(value: Any) -> tuple[tuple[str, tuple[int, ...]], ...]:
    """Names with shapes."""
    try:
        return tuple((text(name), several(whole(1))(shape)) for name, shape in dict(value).items())
    except (TypeError, ValueError):
        raise UnfitError('names with shapes, as in {"w": [4, 2], "b": [4]}') from None


def gene_choice(value: Any) -> Array:
    """Some genes, by number or as a mask."""
    array = np.asarray(value)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iub"):
        raise UnfitError("a list of gene numbers, or a mask")
    return read_only(array.copy() if array.dtype == bool else np.unique(array).astype(int))


def contents(value: Any) -> Any:
    """A stand-in for settings that hold arrays, which neither compare nor hash."""
    if isinstance(value, tuple):
        return tuple(map(contents, value))
    return value.tobytes() if isinstance(value, np.ndarray) else value
