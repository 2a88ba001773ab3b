"""Each activation and aggregation as machine code at an address, made when a node first has it.

The networks' kernels call through a table of these addresses. So they are compiled once for all
functions, and a user's own runs exactly as a built-in one does. Every function is
`void f(real *values, int64 count)`: an activation works in place, and an aggregation leaves its
result in the first value.
"""

import ctypes
import math
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

import numba
import numpy as np

from mutatis.extension import Activation, Aggregation
from mutatis.kernels import Array
from mutatis.kernels.lowlevel import c_function
from mutatis_plugins.activations import primitives
from mutatis_plugins.activations.aggregations import median
from mutatis_plugins.activations.codes import IDENTITY, SUM, TANH, Functions
from mutatis_plugins.activations.printing import ARITHMETIC, Language, indented
from mutatis_plugins.activations.tracing import UntraceableError, fold_of, formula_of

FIRST_AGGREGATION = 256  # Its place in a table of addresses, after every activation.
_IN_FLOAT64 = ("log", "log1p", "sin", "cos", "erf", "erfc")
_NUMBA = Language(
    ARITHMETIC
    | {"logical_and": "{} & {}", "logical_or": "{} | {}", "logical_not": "not {}"}
    | {name: f"real(math.{name}(np.float64({{}})))" for name in _IN_FLOAT64}
    | {"power": "real(math.pow(np.float64({}), np.float64({})))"}
    | {"sqrt": "math.sqrt({})", "floor": "np.floor({})"},
    lambda constant: f"real({constant!r})",
)
_CALLBACK = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64)


class AddressTable:
    """Where the functions of some networks are, by code. An entry is 0 until it is filled."""

    def __init__(self, functions: Functions, dtype: np.dtype[Any]) -> None:
        self._functions, self._dtype = functions, dtype
        self.addresses = _shared_table(functions, dtype)
        self.failures: list[BaseException] = []  # Of plain Python, which cannot raise in a kernel.
        self._callbacks: list[object] = []

    def fill(self, activations: Array, aggregations: Array) -> None:
        """Make sure, once, of the functions that have these codes. It replaces `addresses`."""
        # Plain Python reports its failures to this table, so its addresses are not shared.
        shared, self.addresses = self.addresses, self.addresses.copy()
        for first, codes, function_of in (
            (0, activations, self._functions.activation),
            (FIRST_AGGREGATION, aggregations, self._functions.aggregation),
        ):
            for code in np.bincount(codes).nonzero()[0].tolist():
                place, function = first + code, function_of(code)
                if not self.addresses[place]:
                    try:
                        self.addresses[place] = shared[place] = _compiled(
                            _source(function), self._dtype
                        )
                    except UntraceableError:
                        self.addresses[place] = self._in_python(function)

    def raise_failure(self) -> None:
        """Raise what a function in plain Python raised, since the last time."""
        if self.failures:
            failure = self.failures[0]
            self.failures.clear()
            raise failure

    def _in_python(self, function: Activation | Aggregation) -> int:
        failures, real = self.failures, np.ctypeslib.as_ctypes_type(self._dtype)
        pointer = ctypes.POINTER(real)

        def call(address: int, count: int) -> None:
            values: Any = ctypes.cast(address, pointer)
            try:
                if failures:
                    values[0] = math.nan
                elif isinstance(function, Aggregation):
                    values[0] = function(values[:count])
                else:
                    for lane in range(count):
                        values[lane] = function(values[lane])
            except BaseException as error:
                error.add_note(f"Raised by the {function.kind} {function.name!r}.")
                failures.append(error)

        self._callbacks.append(callback := _CALLBACK(call))
        return ctypes.cast(callback, ctypes.c_void_p).value or 0


@lru_cache(maxsize=64)
def _shared_table(functions: Functions, dtype: np.dtype[Any]) -> Array:
    table = np.zeros(2 * FIRST_AGGREGATION, np.uintp)
    table[[IDENTITY, TANH, FIRST_AGGREGATION + SUM]] = 1  # The kernels do these without a call.
    return table


def _source(function: Activation | Aggregation) -> str:
    if isinstance(function, Activation):
        body = ["x = values[lane]", *_NUMBA.spell(formula_of(function), "values[lane] = {}")]
        # One step has one lane, and setting up the vectorised loop would double its cost.
        lines = ["if size == 1:", *indented(["lane = 0", *body, "return"])]
        lines += ["for lane in range(size):", *indented(body)]
    elif function == median:
        lines = ["values[0] = median(values, size)"]
    else:
        fold = fold_of(function)
        first = "values[0]" if fold.start is None else f"real({fold.start!r})"
        body = [
            f"total, count = {first}, real(size)",
            f"for place in range({int(fold.start is None)}, size):",
            *indented(["term = values[place]", *_NUMBA.spell(fold.step, "total = {}")]),
            *_NUMBA.spell(fold.finish, "values[0] = {}"),
        ]
        lines = ["if size:", *indented(body), "else:", f"    values[0] = {fold.start or 0.0!r}"]
    return "\n".join(["def node_function(values, size):", *indented(lines)])


@cache
def _compiled(source: str, dtype: np.dtype[Any]) -> int:
    """The source is ours alone: a formula holds operations and numbers, and no text of a user's."""
    names: dict[str, Any] = vars(primitives) | {"np": np, "real": dtype.type}
    names |= {"inf": math.inf, "nan": math.nan}
    exec(source, names)
    function: Callable[..., None] = names["node_function"]
    return c_function(
        function, numba.void(numba.types.CPointer(numba.from_dtype(dtype)), numba.int64)
    )
