"""A way to write ONNX operators as formulas."""

from typing import Any

import numpy as np
from onnx import helper, numpy_helper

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
