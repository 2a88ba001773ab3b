"""Genomes as torch modules. This file loads without torch, so that it can say what is missing."""

from typing import Any

import attrs

from mutatis import Population
from mutatis.extension import Encoding, require_extra
from mutatis.extension.settings import setting
from mutatis_plugins.decoders.further_genes import StandardDecoder
from mutatis_plugins.encodings.conv import Conv
from mutatis_plugins.encodings.network import network_misfit


@attrs.frozen(kw_only=True)
class TorchDecoder(StandardDecoder):
    """An ordinary `nn.Module` for each convolutional or feed-forward genome.

    After training them, `to_population()` on the result gives the genomes with what was learnt.

    device: where the modules live, such as "cpu" or "cuda".
    """

    device: str = setting(str, "cpu")

    def misfit(self, encoding: Encoding) -> str | None:
        if getattr(encoding, "recurrent", False):
            return "it allows cycles; use the decoder 'recurrent'"
        reason = None if isinstance(encoding, Conv) else network_misfit(encoding)
        return reason or super().misfit(encoding)

    def decode(self, population: Population) -> Any:
        require_extra("torch", "the torch decoder", "torch")
        from mutatis_contrib.adapters.torch_population import Modules

        return Modules(population, self.device)
