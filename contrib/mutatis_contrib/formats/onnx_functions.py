"""Traced activations and aggregations as ONNX operators.

They keep to operators that ONNX Runtime has for float64 too.
"""

import math
from functools import partial

from onnx import TensorProto

from mutatis.extension import Activation, Aggregation
from mutatis_contrib.formats.onnx_writer import Writer
from mutatis_plugins.activations.aggregations import median
from mutatis_plugins.activations.tracing import Operand, fold_of, formula_of

# Any other operator's name is the operation's, with a capital.
_OPERATORS = {
    "subtract": "Sub",
    "multiply": "Mul",
    "divide": "Div",
    "negative": "Neg",
    "power": "Pow",
    "minimum": "Min",
    "maximum": "Max",
    "less_equal": "LessOrEqual",
    "logical_and": "And",
    "logical_or": "Or",
    "logical_not": "Not",
}
_REDUCTIONS = {"multiply": "ReduceProd", "minimum": "ReduceMin", "maximum": "ReduceMax"}


def activate(write: Writer, activation: Activation, values: str) -> str:
    """Apply an activation."""
    return str(formula_of(activation).evaluate(partial(_apply, write), values))


def aggregate(write: Writer, aggregation: Aggregation, terms: str, count: int) -> str:
    """Reduce (rows, count) to (rows, 1). The count is never 0."""
    if aggregation == median:
        ranked = write("TopK", terms, [count], results=2, axis=1)
        middle = write("Gather", ranked, [(count - 1) // 2, count // 2], axis=1)
        return write("ReduceMean", middle, axes=[1])
    fold, apply = fold_of(aggregation), partial(_apply, write)
    if fold.reduction == "add":
        parts = [write("ReduceSum", terms, [1])]
    elif fold.reduction:
        parts = [write(_REDUCTIONS[fold.reduction], terms, axes=[1])]
    else:
        parts = [write("Gather", terms, [place], axis=1) for place in range(count)]

    def filled(value: float) -> str:
        return write("Expand", value, write("Shape", parts[0]))

    total, *rest = parts if fold.start is None else [filled(fold.start), *parts]
    for term in rest:
        total = fold.step.evaluate(apply, total, term)
    counts = filled(float(count)) if fold.finish.reads("count") else None
    return str(fold.finish.evaluate(apply, total, counts))


def _apply(write: Writer, operation: str, *operands: Operand) -> str:
    match operation, operands:
        case "maximum", (x, 0.0):
            return write("Relu", x)
        case "not_equal", _:
            return write("Not", write("Equal", *operands))
        case "expm1", (x,):
            return write("Sub", write("Exp", x), 1.0)
        case "log1p", (x,):
            return write("Log", write("Add", x, 1.0))
        case "cos", (x,) if write.dtype == "float64":
            return write("Sin", write("Add", x, math.pi / 2))
        case "erfc", (x,):
            return write("Sub", 1.0, _apply(write, "erf", x))
        case "erf", (x,) if write.dtype == "float64":  # It has float32's precision.
            narrow = write("Cast", x, to=TensorProto.FLOAT)
            return write("Cast", write("Erf", narrow), to=write.element)
    return write(_OPERATORS.get(operation, operation.capitalize()), *operands)
