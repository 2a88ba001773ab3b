"""Genomes as networkx graphs. This file loads without networkx, to say what is missing."""

from typing import Any

import attrs

from mutatis import Population
from mutatis.extension import Decoder, Encoding, require_extra
from mutatis.extension.settings import flag, setting
from mutatis_contrib.formats.networks import genes_of, graph_misfit, role_of


@attrs.frozen(kw_only=True)
class NetworkxDecoder(Decoder):
    """A `networkx.DiGraph` for each genome. Nodes are ids, and every cell is an attribute.

    Nodes also have a `role`, and the graph has the `generation` and the `encoding`.

    disabled: whether disabled edges are included, which networkx's algorithms would follow.
    """

    disabled: bool = setting(flag, False)

    def misfit(self, encoding: Encoding) -> str | None:
        return graph_misfit(encoding)

    def decode(self, population: Population) -> list[Any]:
        require_extra("networkx", "the networkx bridge", "networkx")
        encoding: Any = population.encoding
        graphs = encoding.as_graphs(population)
        return [self._digraph(genome, graphs) for genome in population]

    def _digraph(self, genome: Any, graphs: Population) -> Any:
        import networkx

        graph = networkx.DiGraph(generation=genome.generation, encoding=genome.encoding.describe())
        nodes, edges = genes_of(graphs, genome.index)
        for cells in (node._asdict() for node in nodes):
            node = cells.pop("id")
            graph.add_node(node, **{"role": role_of(node, graphs.encoding)} | cells)
        for cells in (edge._asdict() for edge in edges if edge.enabled or self.disabled):
            if cells.get("kernel", 0) < 0:
                cells["trained_kernel"] = graphs.attachments[cells["kernel"]]
            graph.add_edge(cells.pop("source"), cells.pop("target"), **cells)
        return graph
