"""Networks without memory."""

import attrs

from mutatis import Population
from mutatis.extension import Encoding
from mutatis_plugins.decoders.diagnosis import NetworkDecoder
from mutatis_plugins.decoders.networks import CompiledNetworks
from mutatis_plugins.encodings.network import network_misfit


@attrs.frozen(kw_only=True)
class FeedForward(NetworkDecoder):
    """Batched networks in which each input row passes all the way to the outputs."""

    def misfit(self, encoding: Encoding) -> str | None:
        if getattr(encoding, "recurrent", False):
            return "it allows cycles; use the decoder 'recurrent'"
        return network_misfit(encoding) or super().misfit(encoding)

    def decode(self, population: Population) -> CompiledNetworks:
        return CompiledNetworks(population, recurrent=False)
