"""The genes that neat-python reads, and that users may assign to."""

from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import neat


class DefaultNodeGene(neat.genes.DefaultNodeGene):  # type: ignore[misc]
    """neat-python's node gene, which also keeps what Mutatis knows of the node."""

    born, frozen = 0, False


class DefaultConnectionGene(neat.genes.DefaultConnectionGene):  # type: ignore[misc]
    """neat-python's connection gene, which also keeps what Mutatis knows of the edge."""

    born, frozen, enabled = 0, False, True

    def __init__(self, key: tuple[int, int], innovation: int | None = None) -> None:
        self.key = key

    @cached_property
    def innovation(self) -> int:
        """The same for the same ends in any genome, and higher for a connection of a newer node."""
        return _innovation(self.key)


Nodes: TypeAlias = dict[int, DefaultNodeGene]
Connections: TypeAlias = dict[tuple[int, int], DefaultConnectionGene]
Cells: TypeAlias = dict[str, Any]


class Genes(NamedTuple):
    """The attributes that a genome's genes had at one time. Its key serves in messages."""

    nodes: list[Cells]
    connections: list[Cells]
    generation: int
    key: object

    @classmethod
    def of(cls, genome: Any) -> "Genes":
        """A copy of the genes of our genome, or of neat-python's."""
        nodes, connections = (
            list(map(dict, map(vars, genes.values())))
            for genes in (genome.nodes, genome.connections)
        )
        return cls(nodes, connections, getattr(genome, "_generation", 0), genome.key)

    def are_those_of(self, genome: Any) -> bool:
        """Whether the genome has these genes still."""
        return (
            [*map(vars, genome.nodes.values())] == self.nodes
            and [*map(vars, genome.connections.values())] == self.connections
            and getattr(genome, "_generation", 0) == self.generation
        )


def distance(first: Any, second: Any, config: Any) -> float:
    """neat-python's distance, with no call for each gene. Connections match by their ends."""
    apart, unlike = (
        config.compatibility_disjoint_coefficient,
        config.compatibility_weight_coefficient,
    )
    total = 0.0
    ours, theirs = first.nodes, second.nodes
    if (ours or theirs) and getattr(config, "compatibility_include_node_genes", True):
        shared, difference = 0, 0.0
        for key, node in ours.items():
            if key in theirs:
                other, shared = theirs[key], shared + 1
                difference += (
                    abs(node.bias - other.bias)
                    + abs(node.response - other.response)
                    + abs(node.time_constant - other.time_constant)
                    + (node.activation != other.activation)
                    + (node.aggregation != other.aggregation)
                )
        one, two = len(ours), len(theirs)
        total = (unlike * difference + apart * (one + two - 2 * shared)) / (
            one if one > two else two
        )
    ours, theirs = first.connections, second.connections
    if ours or theirs:
        shared, difference = 0, 0.0
        for key, edge in ours.items():
            if (other := theirs.get(key)) is not None:
                shared += 1
                difference += abs(edge.weight - other.weight)
                if edge.enabled != other.enabled:
                    difference += getattr(config, "compatibility_enable_penalty", 1.0)
        one, two = len(ours), len(theirs)
        difference = unlike * difference + apart * (one + two - 2 * shared)
        if (beyond := getattr(config, "compatibility_excess_coefficient", "auto")) != "auto":
            difference += (float(beyond) - apart) * _count_excess(ours, theirs)
        total += difference / (one if one > two else two)
    return total


def _count_excess(first: Connections, second: Connections) -> int:
    """How many connections are newer than any of the other genome's."""
    numbers = [list(map(_innovation, keys)) for keys in (first, second)]
    last = min(max(own, default=0) for own in numbers)
    return sum(number > last for own in numbers for number in own)


def _innovation(key: tuple[int, int]) -> int:
    """Szudzik's pairing, which orders pairs by their larger member."""
    source, target = (2 * end if end >= 0 else -2 * end - 1 for end in key)
    return 1 + (target**2 + source if source < target else source**2 + source + target)


# Users have pickled pruned copies of Mutatis 0.1's genomes, which hold genes of these classes.


class NodeGene:
    def __new__(cls, key: int, *values: object) -> Any:
        gene, names = DefaultNodeGene(key), ("bias", "response", "activation", "aggregation")
        gene.__dict__.update(zip((*names, "time_constant"), values, strict=True))
        return gene


class ConnectionGene(DefaultConnectionGene):
    def __setstate__(self, state: tuple[None, Cells]) -> None:
        self.key, self.weight = state[1]["_key"], state[1]["_weight"]
        self.__class__ = DefaultConnectionGene
