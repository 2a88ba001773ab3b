"""Pickling that takes users' code along, if another process could not import it."""

import io
import pickle
from annotationlib import Format, get_annotations

import cloudpickle


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: object) -> object:
        try:
            return super().reducer_override(value)
        except NameError:  # An annotation names what only a type checker imports.
            value.__annotations__ = get_annotations(value, format=Format.STRING)
            return super().reducer_override(value)


def dumps(value: object) -> bytes:
    """A value as bytes, which `pickle.loads` reads."""
    file = io.BytesIO()
    _Pickler(file, pickle.HIGHEST_PROTOCOL).dump(value)
    return file.getvalue()
