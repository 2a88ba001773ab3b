"""Networks with memory."""

import attrs

from mutatis import Population
from mutatis.extension import Encoding
from mutatis_plugins.decoders.diagnosis import NetworkDecoder
from mutatis_plugins.decoders.networks import CompiledNetworks
from mutatis_plugins.encodings.network import network_misfit


@attrs.frozen(kw_only=True)
class Recurrent(NetworkDecoder):
    """Batched networks whose nodes start at 0 and update together, from the last step's values."""

    def misfit(self, encoding: Encoding) -> str | None:
        return network_misfit(encoding) or super().misfit(encoding)

    def decode(self, population: Population) -> CompiledNetworks:
        return CompiledNetworks(population, recurrent=True)
