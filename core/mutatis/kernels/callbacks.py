"""Compiled functions that a kernel calls by address, so that it need not be compiled with them."""

from collections.abc import Callable
from typing import Any

from numba.core.ccallback import CFunc

from mutatis.kernels.cache import KernelCache
from mutatis.kernels.compiler import kernel

_loaded: list[object] = []  # An address does not keep its machine code alive.


def c_function(function: Callable[..., Any], signature: Any) -> int:
    """Compile a function as C would call it, keep it on disk, and give its address."""
    options = {"error_model": "numpy", "_nrt": False}
    compiled: Any = CFunc(function, (signature.args, signature.return_type), {}, options)
    compiled._cache = KernelCache(kernel(function))
    compiled.compile()
    _loaded.append(compiled)
    return int(compiled.address)
