"""GraphML, as networkx writes it."""

import io
import json
from typing import ClassVar

import attrs

from mutatis import Population, decode
from mutatis.extension import Encoding, Format
from mutatis_contrib.formats.networks import graph_misfit, only_graph
from mutatis_contrib.formats.networkx_decoder import NetworkxDecoder


@attrs.frozen(kw_only=True)
class Networkx(Format):
    """Writes one genome as GraphML, for `networkx.read_graphml(path, node_type=int)`.

    It has all that the networkx decoder gives, disabled edges included. The encoding and any
    trained kernels are JSON text.
    """

    suffixes: ClassVar[tuple[str, ...]] = (".graphml",)

    def misfit(self, encoding: Encoding) -> str | None:
        return graph_misfit(encoding)

    def write(self, population: Population) -> bytes:
        only_graph(population, self.name)
        (graph,) = decode(population, NetworkxDecoder(disabled=True))
        import networkx  # The decoder has said what to install, if it is missing.

        graph.graph["encoding"] = json.dumps(graph.graph["encoding"])
        for *_, cells in graph.edges(data=True):
            if "trained_kernel" in cells:
                cells["trained_kernel"] = json.dumps(cells["trained_kernel"].tolist())
        file = io.BytesIO()
        networkx.write_graphml_xml(graph, file)
        return file.getvalue()
