"""`xp`: the mathematics that an activation may use, whichever library does the computing."""

import math
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from mutatis.errors import unknown

Value: TypeAlias = Any
"""A number, an array, or the stand-in for one while a function is traced.

Each has `+ - * / **` and the comparisons, whose results have `& | ~`.
"""


class Math:
    """The functions of `xp`. These compute with numpy, and a subclass replaces `apply`."""

    pi, e = math.pi, math.e

    def apply(self, name: str, *values: Value) -> Value:
        """Compute the function of this name."""
        if name in ("sigmoid", "erf", "erfc"):
            from scipy import special  # It is slow to import.

            return getattr(special, "expit" if name == "sigmoid" else name)(*values)
        return getattr(np, name)(*values)

    def abs(self, x: Value) -> Value:
        return self.apply("abs", x)

    def floor(self, x: Value) -> Value:
        return self.apply("floor", x)

    def sqrt(self, x: Value) -> Value:
        return self.apply("sqrt", x)

    def exp(self, x: Value) -> Value:
        return self.apply("exp", x)

    def expm1(self, x: Value) -> Value:
        return self.apply("expm1", x)

    def log(self, x: Value) -> Value:
        return self.apply("log", x)

    def log1p(self, x: Value) -> Value:
        return self.apply("log1p", x)

    def sin(self, x: Value) -> Value:
        return self.apply("sin", x)

    def cos(self, x: Value) -> Value:
        return self.apply("cos", x)

    def tanh(self, x: Value) -> Value:
        return self.apply("tanh", x)

    def sigmoid(self, x: Value) -> Value:
        return self.apply("sigmoid", x)

    def erf(self, x: Value) -> Value:
        return self.apply("erf", x)

    def erfc(self, x: Value) -> Value:
        return self.apply("erfc", x)

    def minimum(self, a: Value, b: Value) -> Value:
        return self.apply("minimum", a, b)

    def maximum(self, a: Value, b: Value) -> Value:
        return self.apply("maximum", a, b)

    def where(self, condition: Value, a: Value, b: Value) -> Value:
        return self.apply("where", condition, a, b)

    def clip(self, x: Value, low: Value, high: Value) -> Value:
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
