"""ONNX models. This file loads without onnx, so that it can say what is missing."""

from typing import ClassVar

import attrs

from mutatis import Population
from mutatis.extension import require_extra
from mutatis_contrib.formats.networks import NetworkFormat, only_graph


@attrs.frozen(kw_only=True)
class Onnx(NetworkFormat):
    """Writes one network as an ONNX model from `inputs` to `outputs`, in the genome's dtype.

    A recurrent model makes one step: it also takes `state`, at first 0, and gives `next_state`.
    """

    suffixes: ClassVar[tuple[str, ...]] = (".onnx",)
    has_convolutions: ClassVar[bool] = True

    def write(self, population: Population) -> bytes:
        require_extra("onnx", "the onnx format", "onnx")
        from mutatis_contrib.formats.onnx_networks import model_of

        return model_of(only_graph(population, self.name))
