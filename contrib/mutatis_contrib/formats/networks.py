"""What the formats share: each of their files holds one network."""

import math
from collections.abc import Iterable
from typing import Any

from mutatis import MutatisError, Population
from mutatis.extension import Encoding
from mutatis.genome.plain import Rows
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


def plain_network_misfit(encoding: Encoding) -> str | None:
    """Why a file of rows of numbers to rows of numbers would not compute what these genomes do."""
    if isinstance(encoding, Conv):
        return "it has no convolutions; write ONNX instead"
    return network_misfit(encoding) or export_misfit(encoding)


def export_misfit(encoding: Encoding) -> str | None:
    """What a file that holds only the standard network would lose of these genomes, if anything."""
    if genes := further_genes(encoding):
        return f"it cannot hold the {' or the '.join(genes)}. Our .json and GraphML can"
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
    if not genome.encoding.fixed_slots:
        return genome.nodes, genome.edges
    edges = [edge for edge in genome.edges if edge.enabled]
    ends, ports = {end for edge in edges for end in edge[:2]}, sum(genome.encoding.ports)
    return [node for node in genome.nodes if node.id < ports or node.id in ends], edges


def role_of(node: int, encoding: Any) -> str:
    """Whether a node is an input, an output or hidden."""
    if node < encoding.inputs:
        return "input"
    return "output" if node < encoding.inputs + encoding.outputs else "hidden"
