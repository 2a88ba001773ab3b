"""A genome type for neat-python, whose children Mutatis makes."""

import random
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from mutatis import MutatisError, Mutator, Population, Record
from mutatis.extension.extras import require_extra
from mutatis_contrib.adapters.members import Member
from mutatis_contrib.adapters.neat_settings import encoding_for, mutator_for
from mutatis_contrib.adapters.orders import Order, OrderBook
from mutatis_contrib.formats.neat_python import ACTIVATION_NAMES

require_extra("neat-python", "the neat-python adapter", "neat")

import neat  # noqa: E402

from mutatis_contrib.adapters import neat_genes  # noqa: E402

__all__ = ["DefaultGenome"]

_VIEWS = "nodes", "connections"
_MEANING = "ports", "recurrent", "input_offset", "input_scale"


class GenomeConfig(neat.genome.DefaultGenomeConfig):  # type: ignore[misc]
    """neat-python's settings, and what Mutatis makes of them.

    Set `mutator` or `crossover` to any step or plan, to replace what the file describes.
    """

    def __init__(self, params: dict[str, Any], section: str) -> None:
        genes = {
            "node_gene_type": neat.genes.DefaultNodeGene,
            "connection_gene_type": neat.genes.DefaultConnectionGene,
        }
        super().__init__(params | genes, section)
        self.mutator: Any = None
        self.crossover: Any = "aligned_crossover"
        self.encoding = encoding_for(self)
        self._book: OrderBook | None = None

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        # Users change rates between generations, and neat-python sets its tracker in each.
        if name not in ("_book", "innovation_tracker", "node_indexer"):
            self._book = None

    def start_run(self) -> None:
        """Follow any change of the settings, and take a new seed for the next child."""
        if (encoding := encoding_for(self)) != self.encoding:
            self.encoding = encoding
        self._book = None

    @property
    def book(self) -> OrderBook:
        """The open orders for children. Its seed comes from `random`, which neat-python seeds."""
        if self._book is None:
            if encoding_for(self) != self.encoding:
                raise MutatisError(
                    "the bounds, the activations and the numbers of inputs and outputs cannot "
                    "change during a run. Start a new neat.Population."
                )
            mutator = mutator_for(self) if self.mutator is None else Mutator(self.mutator)
            if mutator.needs_mates(self.encoding):
                raise MutatisError(
                    "neat-python's mutate has no mate. Set this plan as `crossover` instead."
                )
            seed = random.getrandbits(64)
            self._book = OrderBook(self.encoding, mutator, Mutator(self.crossover), seed)
        return self._book


class DefaultGenome(neat.DefaultGenome):  # type: ignore[misc]
    """Stands in for `neat.DefaultGenome`, and so reads the same section of a config file.

    `nodes` and `connections` are read-only. A generation's children are made in one batch, when the
    first of them is read.
    """

    @classmethod
    def parse_config(cls, param_dict: dict[str, Any]) -> GenomeConfig:
        return GenomeConfig(param_dict, cls.__name__)

    def __init__(self, key: int) -> None:
        self.key, self.fitness = key, None

    def configure_new(self, config: GenomeConfig) -> None:
        """Become one of neat-python's own founders."""
        founder = neat.DefaultGenome(self.key)
        founder.configure_new(config)
        config.start_run()
        self.configure_from(config.encoding.encode(_plain(founder, config), clip=True), config)

    def configure_from(self, genome: Population, config: GenomeConfig) -> None:
        """Become the one graph of a population, such as a champion from a file."""
        (view,) = Member(genome).population
        if genome.encoding is not config.encoding:
            for name in _MEANING:
                given, needed = getattr(genome.encoding, name, None), getattr(config.encoding, name)
                if given != needed:
                    raise MutatisError(
                        f"the genome has {name} {given}, but the config needs {needed}. Use a "
                        "genome of the same kind of network."
                    )
            genome = config.encoding.encode(view)
        self._become(Order(np.array([Member(genome)]), view.generation), config)

    def configure_crossover(
        self,
        genome1: "DefaultGenome",
        genome2: "DefaultGenome",
        config: GenomeConfig,
        fitness_criterion: str | None = None,
    ) -> None:
        """Become a child with the structure of the fitter parent."""
        parents: list[Any] = [genome2, genome1]
        parents.sort(key=lambda parent: parent.fitness, reverse=fitness_criterion != "min")
        self._become(config.book.order(*(parent._order for parent in parents)), config)

    def mutate(self, config: GenomeConfig) -> None:
        """Become this genome's child."""
        self._become(config.book.order(self._order), config)

    @property
    def population(self) -> Population:
        """The genome as a population of one, to decode or to save."""
        return self._order.row[0].population  # type: ignore[no-any-return]

    @property
    def record(self) -> Record | None:
        """How its last mutation made it."""
        return self._order.record

    @cached_property
    def nodes(self) -> Mapping[int, neat_genes.NodeGene]:
        """The outputs and hidden nodes, by key."""
        return neat_genes.node_genes(self.population, self._time_constant)

    @cached_property
    def connections(self) -> Mapping[tuple[int, int], neat_genes.ConnectionGene]:
        """The edges, by the keys of their ends."""
        return neat_genes.connection_genes(self.population)

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if k not in _VIEWS}

    def _become(self, order: Order, config: GenomeConfig) -> None:
        self._order, self._time_constant = order, config.time_constant_init_mean
        for name in _VIEWS:
            self.__dict__.pop(name, None)


def _plain(genome: Any, config: GenomeConfig) -> dict[str, Any]:
    def id_of(key: int) -> int:
        return -1 - key if key < 0 else key + int(config.num_inputs)

    nodes = [
        {
            "id": id_of(key),
            "bias": gene.bias,
            "gain": gene.response,
            "activation": ACTIVATION_NAMES[gene.activation],
            "aggregation": gene.aggregation,
        }
        for key, gene in genome.nodes.items()
    ]
    edges = [
        {"source": id_of(s), "target": id_of(t), "weight": gene.weight, "enabled": gene.enabled}
        for (s, t), gene in genome.connections.items()
    ]
    return {"nodes": nodes, "edges": edges}
