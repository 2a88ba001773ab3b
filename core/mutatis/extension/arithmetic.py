"""`xp`: the mathematics that an activation may use, whichever library does the computing."""

import math
from typing import TYPE_CHECKING, Protocol, cast

import numpy as np

from mutatis.errors import unknown


class Value(Protocol):
    """What an activation computes with: a number, an array, or the stand-in for one in a trace.

    It has `+ - * / // % **` and the comparisons, whose results have `& | ~`.
    """

    def __add__(self, other: Operand, /) -> Value: ...
    def __radd__(self, other: Operand, /) -> Value: ...
    def __sub__(self, other: Operand, /) -> Value: ...
    def __rsub__(self, other: Operand, /) -> Value: ...
    def __mul__(self, other: Operand, /) -> Value: ...
    def __rmul__(self, other: Operand, /) -> Value: ...
    def __truediv__(self, other: Operand, /) -> Value: ...
    def __rtruediv__(self, other: Operand, /) -> Value: ...
    def __pow__(self, other: Operand, /) -> Value: ...
    def __rpow__(self, other: Operand, /) -> Value: ...
    def __floordiv__(self, other: Operand, /) -> Value: ...
    def __mod__(self, other: Operand, /) -> Value: ...
    def __lt__(self, other: Operand, /) -> Value: ...
    def __le__(self, other: Operand, /) -> Value: ...
    def __gt__(self, other: Operand, /) -> Value: ...
    def __ge__(self, other: Operand, /) -> Value: ...
    def __and__(self, other: Operand, /) -> Value: ...
    def __or__(self, other: Operand, /) -> Value: ...
    def __eq__(self, other: Operand, /) -> Value: ...  # type: ignore[override]
    def __ne__(self, other: Operand, /) -> Value: ...  # type: ignore[override]
    def __neg__(self) -> Value: ...
    def __pos__(self) -> Value: ...
    def __abs__(self) -> Value: ...
    def __invert__(self) -> Value: ...


type Operand = Value | float
"""A `Value`, or a constant."""


class Math:
    """The functions of `xp`. These compute with numpy, and a subclass replaces `apply`."""

    pi, e = math.pi, math.e

    def apply(self, name: str, *values: Operand) -> Value:
        """Compute the function of this name."""
        if name in ("sigmoid", "erf", "erfc"):
            from scipy import special  # It is slow to import.

            return cast(Value, getattr(special, "expit" if name == "sigmoid" else name)(*values))
        return cast(Value, getattr(np, name)(*values))

    def abs(self, x: Operand) -> Value:
        return self.apply("abs", x)

    def floor(self, x: Operand) -> Value:
        return self.apply("floor", x)

    def sqrt(self, x: Operand) -> Value:
        return self.apply("sqrt", x)

    def exp(self, x: Operand) -> Value:
        return self.apply("exp", x)

    def expm1(self, x: Operand) -> Value:
        return self.apply("expm1", x)

    def log(self, x: Operand) -> Value:
        return self.apply("log", x)

    def log1p(self, x: Operand) -> Value:
        return self.apply("log1p", x)

    def sin(self, x: Operand) -> Value:
        return self.apply("sin", x)

    def cos(self, x: Operand) -> Value:
        return self.apply("cos", x)

    def tanh(self, x: Operand) -> Value:
        return self.apply("tanh", x)

    def sigmoid(self, x: Operand) -> Value:
        return self.apply("sigmoid", x)

    def erf(self, x: Operand) -> Value:
        return self.apply("erf", x)

    def erfc(self, x: Operand) -> Value:
        return self.apply("erfc", x)

    def minimum(self, a: Operand, b: Operand) -> Value:
        return self.apply("minimum", a, b)

    def maximum(self, a: Operand, b: Operand) -> Value:
        return self.apply("maximum", a, b)

    def where(self, condition: Operand, a: Operand, b: Operand) -> Value:
        return self.apply("where", condition, a, b)

    def clip(self, x: Operand, low: Operand, high: Operand) -> Value:
        return self.maximum(self.minimum(x, high), low)

    def sign(self, x: Value) -> Value:
        return self.where(x > 0, 1.0, self.where(x < 0, -1.0, x * 0))

    def square(self, x: Value) -> Value:
        return x * x

    if not TYPE_CHECKING:  # Or a type checker would take any misspelling for a function.

        def __getattr__(self, name):
            offered = (each for each in vars(Math) if not each.startswith("_") and each != "apply")
            raise AttributeError(unknown("function of xp", name, offered))


NUMPY = Math()
