"""neat-python's genome config, and the children that are on order under it."""

import copy
import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain, repeat
from typing import Any

import neat
import numpy as np

import mutatis as mt
from mutatis import MutatisError, Mutator, Population
from mutatis_contrib.adapters.neat_genes import (
    DefaultConnectionGene,
    DefaultNodeGene,
    Genes,
    cells_of,
)
from mutatis_contrib.adapters.neat_listing import Listing
from mutatis_contrib.adapters.neat_settings import crossover_for, mutator_for, translation_for
from mutatis_contrib.adapters.neat_structure import NODE_KEY
from mutatis_contrib.adapters.neat_translation import Translation
from mutatis_contrib.adapters.orders import Order, OrderBook
from mutatis_plugins.encodings.graph import Graph

_LEAST_EDGES_FOR_THREADS = 10_000
_GENE_TYPES = {"node_gene_type": DefaultNodeGene, "connection_gene_type": DefaultConnectionGene}


def require_default_genes(settings: Mapping[str, Any]) -> None:
    """Refuse classes of genes whose further attributes a graph would lose."""
    for name, kind in _GENE_TYPES.items():
        if settings.get(name, kind) not in (kind, kind.__base__):
            raise MutatisError(
                f"{name} is {settings[name].__name__}, but Mutatis holds neat-python's default "
                "genes only. Keep neat-python's own genome for this config."
            )


class NodeKeys:
    """The keys of new nodes, which rise through a run."""

    def __init__(self, first: int) -> None:
        self._next = first

    def take(self) -> int:
        """A key that no node has."""
        self._next += 1
        return self._next - 1

    def reserve(self, keys: Iterable[int]) -> None:
        """Never give out these, which may come from another run."""
        self._next = max(self._next, max(keys, default=0) + 1)


class Book(OrderBook):
    """One generation's orders. A row is a genome's `Genes`, or a `Listing` and a place in it."""

    def __init__(
        self, translation: Translation, mutator: Mutator, crossover: Mutator, keys: NodeKeys
    ) -> None:
        # neat-python seeds `random`, and its checkpoints save that.
        streams = [np.random.default_rng(random.getrandbits(64)) for _ in range(2)]
        super().__init__(translation.encoding, mutator, crossover, streams)
        self.translation, self.keys = translation, keys
        self._parents: dict[int, tuple[object, Order]] = {}  # So that each is encoded once.

    def parent(self, genome: Any) -> Order:
        """A genome, ours or neat-python's own, as it is now."""
        own = genome.__dict__
        if "nodes" not in own and "connections" not in own:
            unread: Order | None = own.get("_order")
            if unread and own["_translation"] is self.translation:
                return unread
        cells = [*map(cells_of, genome.nodes.values()), *map(cells_of, genome.connections.values())]
        known, generation = self._parents.get(id(genome)), own.get("_generation", 0)
        if known is None or known[0] != cells or known[1].generation != generation:
            genes = Genes.of(genome)
            known = self._parents[id(genome)] = (
                genes.nodes + genes.connections,
                Order(genes, generation),
            )
            self.keys.reserve(genome.nodes)
        return known[1]

    def fill(self) -> None:
        self._parents = {}
        super().fill()

    def _rows(self, children: Population) -> Sequence[tuple[Listing, int]]:
        return list(zip(repeat(Listing(children, self.translation)), range(len(children))))

    def _context(self, orders: Sequence[Order]) -> dict[str, Any]:
        return {NODE_KEY: np.array([order.tag for order in orders])}

    def _workers(self, parents: Population) -> int | None:
        # Threads fall asleep while neat-python works, and a small batch does not repay waking them.
        return 1 if len(parents.tables["edges"]) < _LEAST_EDGES_FOR_THREADS else None

    def _populations(self, sides: Sequence[Sequence[Order]]) -> list[Population]:
        distinct = dict.fromkeys(chain(*sides))
        loose = [order for order in distinct if type(order._row) is Genes]
        parts = [self.translation.encode([order._row for order in loose])] if loose else []
        places, stop = {order: place for place, order in enumerate(loose)}, len(loose)
        starts: dict[Listing, int] = {}
        for order in distinct:
            if order not in places:
                listing, place = order.row
                if listing not in starts:
                    starts[listing], stop = stop, stop + len(listing.graphs)
                    parts.append(listing.graphs)
                places[order] = starts[listing] + place
        graphs = parts[0] if len(parts) == 1 else mt.concatenate(parts)
        chosen = [list(map(places.__getitem__, side)) for side in sides]
        return [graphs if own == list(range(stop)) else graphs[np.array(own)] for own in chosen]


class GenomeConfig(neat.genome.DefaultGenomeConfig):  # type: ignore[misc]
    """neat-python's settings, and what Mutatis makes of them.

    Set `mutator` or `crossover` to any step or plan, to replace what the file describes.
    """

    mutator: Any = None
    crossover: Any = None
    _book: Book | None = None
    _settings: list[Any] | None = None
    node_keys: NodeKeys

    def __init__(self, params: dict[str, Any], section: str) -> None:
        require_default_genes(params)
        tidy = {  # neat-python would take a comma as part of a name.
            name: " ".join(params[name].replace(",", " ").split())
            for name in ("activation_options", "aggregation_options")
            if name in params
        }
        super().__init__(params | tidy | _GENE_TYPES, section)

    def __setattr__(self, name: str, value: Any) -> None:
        # Users change settings between generations, and neat-python sets its tracker in each.
        if name == "innovation_tracker" and self.__dict__.get(name, ...) is not value:
            self.__dict__["node_keys"] = NodeKeys(self.num_outputs)  # A new run.
        self.close_book()
        super().__setattr__(name, value)

    def add_activation(self, name: str, func: Callable[[float], float]) -> None:
        self.close_book()
        super().add_activation(name, func)

    def add_aggregation(self, name: str, func: Callable[[list[float]], float]) -> None:
        self.close_book()
        super().add_aggregation(name, func)

    def get_new_node_key(self, node_dict: Iterable[int]) -> int:
        self.node_keys.reserve(node_dict)
        return self.node_keys.take()

    @property
    def translation(self) -> Translation:
        """The graphs that the settings describe now."""
        functions = self.activation_defs.functions, self.aggregation_function_defs.functions
        settings = [*functions, *[getattr(self, each.name) for each in self._params]]
        if settings != self._settings:
            translation = translation_for(self)
            if translation == self.__dict__.get("_translation"):
                translation = self._translation
            plans = mutator_for(self, translation), crossover_for(self)
            settings = list(map(copy.copy, settings))
            self.__dict__.update(_translation=translation, _plans=plans, _settings=settings)
        return self._translation  # type: ignore[no-any-return]

    @property
    def encoding(self) -> Graph:
        """The encoding of the genomes' graphs."""
        return self.translation.exported

    @property
    def book(self) -> Book:
        """The open orders for children."""
        if self._book is None:
            translation, given = self.translation, (self.mutator, self.crossover)
            mutator, crossover = (
                usual if plan is None else Mutator(plan)
                for plan, usual in zip(given, self._plans, strict=True)
            )
            if mutator.needs_mates(translation.encoding):
                raise MutatisError(
                    "neat-python's mutate has no mate. Set this plan as `crossover` instead."
                )
            book = self.__dict__["_book"] = Book(translation, mutator, crossover, self.node_keys)
            return book
        return self._book

    def close_book(self) -> None:
        """Let the next child follow the settings as they are then, with a new seed."""
        self.__dict__["_book"] = None

    def __getstate__(self) -> dict[str, Any]:
        # The copy takes its next seed from `random`. So must this one, or the two runs would part.
        self.close_book()
        derived = "_translation", "_plans", "_settings"
        return {name: value for name, value in self.__dict__.items() if name not in derived}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "encoding" in state:  # Mutatis 0.1 kept that, and its default crossover had a name.
            state = {name: state[name] for name in state if name not in ("encoding", "_book")}
            state["node_keys"] = NodeKeys(state["num_outputs"])
            state["crossover"] = (
                None if state["crossover"] == "aligned_crossover" else state["crossover"]
            )
        self.__dict__.update(state | _GENE_TYPES)
