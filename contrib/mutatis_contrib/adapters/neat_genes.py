"""The genes that neat-python reads, and that users may assign to."""

from functools import cached_property
from operator import attrgetter
from typing import Any, NamedTuple

import neat


class DefaultNodeGene(neat.genes.DefaultNodeGene):  # type: ignore[misc]
    """neat-python's node gene, which may also say when it was `born` and if it is `frozen`."""


class DefaultConnectionGene(neat.genes.DefaultConnectionGene):  # type: ignore[misc]
    """neat-python's connection gene, which may also say if it is `frozen`."""

    def __init__(self, key: tuple[int, int], innovation: int | None = None) -> None:
        self.key = key

    @cached_property
    def innovation(self) -> int:
        """The same for the same ends in any genome, and higher for a connection of a newer node."""
        return _innovation(self.key)


type Nodes = dict[int, DefaultNodeGene]
type Connections = dict[tuple[int, int], DefaultConnectionGene]
type Cells = dict[str, Any]
# Three int64 for each connection: its ends' keys, and the generation that made it. On the genes,
# the generations would cost much more.
type Births = bytes
cells_of = attrgetter("__dict__")


class Genes(NamedTuple):
    """The attributes that a genome's genes had at one time. Its key serves in messages."""

    nodes: list[Cells]
    connections: list[Cells]
    generation: int
    key: object
    births: Births

    @classmethod
    def of(cls, genome: Any) -> Genes:
        """A copy of the genes of our genome, or of neat-python's."""
        nodes = [*map(dict.copy, map(cells_of, genome.nodes.values()))]
        connections = [*map(dict.copy, map(cells_of, genome.connections.values()))]
        generation, births = getattr(genome, "_generation", 0), getattr(genome, "_births", b"")
        return cls(nodes, connections, generation, genome.key, births)


def distance(self: Any, other: Any, config: Any) -> float:
    """neat-python's distance, with no call for each gene. Connections match by their ends."""
    settings = config.__dict__
    apart: float = settings["compatibility_disjoint_coefficient"]
    unlike: float = settings["compatibility_weight_coefficient"]
    total, ours, theirs = 0.0, self.nodes, other.nodes
    if (ours or theirs) and settings.get("compatibility_include_node_genes", True):
        shared, difference = 0, 0.0
        for key in ours:
            if key in theirs:
                one, two = ours[key], theirs[key]
                shared += 2
                difference += abs(one.bias - two.bias)
                if one.response != two.response:
                    difference += abs(one.response - two.response)
                if one.time_constant != two.time_constant:
                    difference += abs(one.time_constant - two.time_constant)
                if one.activation != two.activation:
                    difference += 1.0
                if one.aggregation != two.aggregation:
                    difference += 1.0
        size, others = len(ours), len(theirs)
        total = unlike * difference + apart * (size + others - shared)
        total /= size if size > others else others
    ours, theirs = self.connections, other.connections
    if not (ours or theirs):
        return total
    shared, difference = 0, 0.0
    for key, one in ours.items():  # Tuples are hashed afresh for each look-up, so there is one.
        if (two := theirs.get(key)) is not None:
            shared += 2
            difference += abs(one.weight - two.weight)
            if one.enabled != two.enabled:
                difference += settings.get("compatibility_enable_penalty", 1.0)
    size, others = len(ours), len(theirs)
    difference = unlike * difference + apart * (size + others - shared)
    if (beyond := settings.get("compatibility_excess_coefficient", "auto")) != "auto":
        difference += (float(beyond) - apart) * _count_excess(ours, theirs)
    total += difference / (size if size > others else others)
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
        self.key, self.weight, self.enabled = state[1]["_key"], state[1]["_weight"], True
        self.__class__ = DefaultConnectionGene
