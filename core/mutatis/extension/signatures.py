"""Reading the signatures of users' functions."""

import inspect
from annotationlib import Format
from collections.abc import Callable


def signature_of(function: Callable[..., object]) -> inspect.Signature:
    """A function's signature, even if its annotations name what only a type checker imports."""
    return inspect.signature(function, annotation_format=Format.FORWARDREF)
