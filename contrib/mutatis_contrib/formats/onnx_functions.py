"""The activations and aggregations as ONNX operators, and a way to write those as formulas.

They keep to operators that ONNX Runtime has for float64 too.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from mutatis import MutatisError

_MOST_BYTES = 2**31 - 2**20  # Protobuf's limit, less room for the operators.


class Writer:
    """Collects a model's operators. `write("Add", x, 1.0)` adds one, and names its result.

    An operand is such a name, or a constant. Real constants take the model's dtype.
    """

    def __init__(self, dtype: str) -> None:
        self.dtype, self._bytes = np.dtype(dtype), 0
        self.element = helper.np_dtype_to_tensor_dtype(self.dtype)
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def __call__(self, operator: str, *operands: Any, results: int = 1, **attributes: Any) -> str:
        inputs = [each if isinstance(each, str) else self._constant(each) for each in operands]
        names = [f"{operator.lower()}_{len(self.nodes)}_{result}" for result in range(results)]
        self.nodes.append(helper.make_node(operator, inputs, names, **attributes))
        return names[0]

    def give(self, value: str, name: str) -> None:
        """Make a value one of the model's results."""
        self.nodes.append(helper.make_node("Identity", [value], [name]))

    def require_room(self, numbers: int) -> None:
        """Refuse a constant that would take the model past ONNX's size."""
        if self._bytes + numbers * self.dtype.itemsize > _MOST_BYTES:
            raise MutatisError("an ONNX file cannot hold this network: its matrices pass 2 GiB.")

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        self.require_room(array.size)
        array = array.astype(self.dtype if array.dtype.kind == "f" else np.int64)
        self._bytes += array.nbytes
        self.constants.append(numpy_helper.from_array(array, f"constant_{len(self.constants)}"))
        return str(self.constants[-1].name)


def _clip(write: Writer, x: str, limit: float) -> str:
    return write("Clip", x, -limit, limit)


def _below_zero(write: Writer, x: str, negative: str) -> str:
    return write("Where", write("Less", x, 0.0), negative, x)


def _leaky(slope: float) -> Callable[[Writer, str], str]:
    return lambda write, x: write("Max", x, write("Mul", x, slope))


def _elu(write: Writer, x: str, alpha: float = 1.0) -> str:
    return _below_zero(write, x, write("Mul", write("Sub", write("Exp", x), 1.0), alpha))


def _gelu(write: Writer, x: str) -> str:
    # ONNX Runtime has Erf for float32 alone.
    narrow = write("Cast", write("Div", x, math.sqrt(2)), to=TensorProto.FLOAT)
    error = write("Cast", write("Erf", narrow), to=write.element)
    return write("Mul", write("Mul", x, 0.5), write("Add", error, 1.0))


def _gauss(write: Writer, x: str, factor: float = 1.0) -> str:
    return write("Exp", write("Mul", write("Mul", x, x), -factor))


def _fivefold(write: Writer, x: str) -> str:
    return _clip(write, write("Mul", x, 5.0), 60.0)


ACTIVATIONS: dict[str, Callable[[Writer, str], str]] = {
    "identity": lambda _, x: x,
    "tanh": lambda write, x: write("Tanh", x),
    "sigmoid": lambda write, x: write("Sigmoid", x),
    "relu": lambda write, x: write("Relu", x),
    "leaky_relu": _leaky(0.01),
    "gelu": _gelu,
    "elu": _elu,
    "selu": lambda write, x: write("Mul", _elu(write, x, 1.6732632423543772), 1.0507009873554805),
    "clamped": lambda write, x: _clip(write, x, 1.0),
    "abs": lambda write, x: write("Abs", x),
    "hat": lambda write, x: write("Relu", write("Sub", 1.0, write("Abs", x))),
    "square": lambda write, x: write("Mul", x, x),
    "cube": lambda write, x: write("Mul", write("Mul", x, x), x),
    "neat_sigmoid": lambda write, x: write("Sigmoid", write("Mul", x, 5.0)),
    "neat_tanh": lambda write, x: write("Tanh", write("Mul", x, 2.5)),
    "neat_sin": lambda write, x: write("Sin", _fivefold(write, x)),
    "neat_gauss": lambda write, x: _gauss(write, _clip(write, x, 3.4), 5.0),
    "neat_lelu": _leaky(0.005),
    "neat_softplus": lambda write, x: write(
        "Mul", write("Log", write("Add", write("Exp", _fivefold(write, x)), 1.0)), 0.2
    ),
    "neat_inv": lambda write, x: write("Where", write("Equal", x, 0.0), x, write("Div", 1.0, x)),
    "neat_log": lambda write, x: write("Log", write("Max", x, 1e-7)),
    "neat_exp": lambda write, x: write("Exp", _clip(write, x, 60.0)),
    "sin": lambda write, x: write("Sin", x),
    "gauss": _gauss,
    "sharpneat_leaky_relu": _leaky(0.001),
}


def _median(write: Writer, terms: str, count: int) -> str:
    ranked = write("TopK", terms, [count], results=2, axis=1)
    middle = write("Gather", ranked, [(count - 1) // 2, count // 2], axis=1)
    return write("ReduceMean", middle, axes=[1])


# Each reduces (rows, count) to (rows, 1); count is never 0. Sums are done as matrix products.
AGGREGATIONS: dict[str, Callable[[Writer, str, int], str]] = {
    "product": lambda write, terms, _: write("ReduceProd", terms, axes=[1]),
    "max": lambda write, terms, _: write("ReduceMax", terms, axes=[1]),
    "min": lambda write, terms, _: write("ReduceMin", terms, axes=[1]),
    "maxabs": lambda write, terms, _: write(
        "GatherElements", terms, write("ArgMax", write("Abs", terms), axis=1), axis=1
    ),
    "mean": lambda write, terms, _: write("ReduceMean", terms, axes=[1]),
    "median": _median,
}
