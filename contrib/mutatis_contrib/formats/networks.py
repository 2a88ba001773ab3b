"""What the formats share: each of their files holds one network."""

import math
from collections.abc import Iterable
from typing import Any, ClassVar

import attrs

from mutatis import MutatisError, Population
from mutatis.extension import Encoding, Format, Rows
from mutatis.extension.settings import setting, several, text
from mutatis_plugins.decoders.further_genes import further_genes, has_own_decoder
from mutatis_plugins.encodings.conv import Conv
from mutatis_plugins.encodings.graph import Graph
from mutatis_plugins.encodings.network import network_misfit

_USUAL_BOUND = 5.0


def bounds_for(values: Iterable[float]) -> tuple[float, float]:
    """The usual bounds, or twice the largest value, so that none could only shrink."""
    largest = max(filter(math.isfinite, map(abs, values)), default=0)
    bound = _USUAL_BOUND if largest < _USUAL_BOUND else float(math.ceil(min(2 * largest, 1e307)))
    return -bound, bound


def imported(genome: Rows, *, recurrent: bool, **settings: Any) -> Population:
    """A network from text as a float64 graph, with bounds wide enough for every value."""
    rows = [*genome["nodes"], *genome["edges"]]
    encoding = Graph(
        recurrent=recurrent,
        self_loops=recurrent,
        dtype="float64",
        bounds=bounds_for(row.get("weight", row.get("bias", 0)) for row in rows),
        **settings,
    )
    return encoding.read(genome)


def graph_misfit(encoding: Encoding) -> str | None:
    """Why an encoding's genomes have no nodes and edges, or None if they have."""
    return None if isinstance(encoding, Conv) else network_misfit(encoding)


@attrs.frozen(kw_only=True)
class NetworkFormat(Format):
    """A file that holds the standard network and no more.

    ignore: further genes to leave out, which must then play no part in what the network computes.
    """

    has_convolutions: ClassVar[bool] = False

    ignore: tuple[str, ...] = setting(several(text), ())

    def misfit(self, encoding: Encoding) -> str | None:
        if isinstance(encoding, Conv) and not self.has_convolutions:
            return "it has no convolutions; write ONNX instead"
        if genes := further_genes(encoding, self.ignore):
            table = {"name": self.name, "ignore": [*self.ignore, *genes]}
            return (
                f"it cannot hold {' or '.join(genes.values())}. Write our own format or GraphML; "
                f"or, if the network does not depend on that, save with format={table}"
            )
        if reason := graph_misfit(encoding):
            return reason
        if has_own_decoder(encoding):
            return f"it cannot hold what the encoding's decoder {encoding.decoder!r} computes"
        return None


def only_graph(population: Population, format: str) -> Population:
    """The one genome that a file is to hold, as tables of nodes and edges."""
    if len(population) != 1:
        raise MutatisError(
            f"the format {format} holds one network, but there are {len(population):,} genomes. "
            "Choose one: population[0] in Python, or --genome 0 in `mutatis convert`."
        )
    encoding: Any = population.encoding
    return encoding.as_graphs(population)  # type: ignore[no-any-return]


def genes_of(graphs: Population, index: int = 0) -> tuple[list[Any], list[Any]]:
    """A genome's nodes and edges. A mask's empty slots and spare nodes are not among them."""
    genome = graphs[index]
    encoding: Any = genome.encoding
    if not encoding.fixed_slots:
        return genome.nodes, genome.edges
    edges = [edge for edge in genome.edges if edge.enabled]
    ends, ports = {end for edge in edges for end in edge[:2]}, sum(encoding.ports)
    return [node for node in genome.nodes if node.id < ports or node.id in ends], edges


def role_of(node: int, encoding: Any) -> str:
    """Whether a node is an input, an output or hidden."""
    if node < encoding.inputs:
        return "input"
    return "output" if node < encoding.inputs + encoding.outputs else "hidden"
