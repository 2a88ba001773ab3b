"""A genome type for neat-python, whose children Mutatis makes."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self, overload

from mutatis import Genome, MutatisError, Population, Record
from mutatis.extension import as_population, require_extra
from mutatis_contrib.adapters.orders import Order

require_extra("neat-python", "the neat-python adapter", "neat")

import neat  # noqa: E402

from mutatis_contrib.adapters.neat_config import GenomeConfig, require_default_genes  # noqa: E402
from mutatis_contrib.adapters.neat_genes import Connections, Genes, Nodes, distance  # noqa: E402
from mutatis_contrib.adapters.neat_listing import Listing  # noqa: E402
from mutatis_contrib.adapters.neat_settings import released_listing, translation_for  # noqa: E402
from mutatis_contrib.adapters.neat_translation import Translation  # noqa: E402

__all__ = ["DefaultGenome", "to_population"]

_MEANING = "ports", "recurrent", "input_offset", "input_scale"
_MOVES = (
    "mutate_add_node",
    "mutate_delete_node",
    "mutate_add_connection",
    "mutate_delete_connection",
)
_STEPS = *_MOVES, "add_connection", "create_node", "create_connection"


class _MadeOnReading[T]:
    """`nodes` or `connections`. Once made, each is an ordinary attribute of the genome."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    @overload
    def __get__(self, genome: None, owner: type) -> Self: ...
    @overload
    def __get__(self, genome: DefaultGenome, owner: type) -> T: ...
    def __get__(self, genome: Any, owner: type) -> Any:
        if genome is None:
            return self
        genome._make_genes()
        return genome.__dict__[self.name]


class DefaultGenome(neat.DefaultGenome):  # type: ignore[misc]
    """Stands in for `neat.DefaultGenome`, and so reads the same section of a config file.

    A generation's children are made in one batch, when the first of them is read. Until then a
    genome is an order for a graph. From then on it is its own `nodes` and `connections`.
    """

    nodes = _MadeOnReading[Nodes]()
    connections = _MadeOnReading[Connections]()
    _order: Order | None = None
    _translation: Translation | None = None
    _made_by: tuple[Sequence[Record], int] | None = None
    _generation = 0
    _has_own_moves = False

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        # Only neat-python's own `mutate` would call an override of one of its steps.
        stock = neat.DefaultGenome
        cls._has_own_moves = any(getattr(cls, name) is not getattr(stock, name) for name in _STEPS)

    @classmethod
    def parse_config(cls, param_dict: dict[str, Any]) -> GenomeConfig:
        return GenomeConfig(param_dict, cls.__name__)

    def __init__(self, key: int) -> None:
        self.key, self.fitness = key, None

    def configure_new(self, config: GenomeConfig) -> None:
        """Become one of neat-python's own founders."""
        self._translation = _ours(config).translation
        config.close_book()  # A new run takes a new seed.
        super().configure_new(config)

    def configure_from(self, genome: Population | Genome | Any, config: GenomeConfig) -> None:
        """Take on the genes of a graph, such as a champion from a file, or of a stock genome."""
        translation = _ours(config).translation
        if isinstance(genome, neat.DefaultGenome):
            graph = translation.export([Genes.of(genome)], as_computed=False)
            self._become(Order((Listing(graph, translation), 0)), translation)
            self._make_genes()
            return
        graph = as_population(genome, "the genome")
        if len(graph) != 1:
            raise MutatisError(
                f"a genome takes on one graph, got {len(graph):,}. Choose population[i]."
            )
        for name in _MEANING:
            given, needed = getattr(graph.encoding, name, None), getattr(translation.encoding, name)
            if given != needed:
                raise MutatisError(
                    f"the genome has {name} {given}, but the config needs {needed}. Use a "
                    "genome of the same kind of network."
                )
        graph = translation.adopt(graph[0])
        config.node_keys.reserve((graph.tables["nodes"]["id"] - config.num_inputs).tolist())
        self._become(Order((Listing(graph, translation), 0), graph[0].generation), translation)

    def configure_crossover(
        self, genome1: Any, genome2: Any, config: GenomeConfig, fitness_criterion: str | None = None
    ) -> None:
        """Become a child with the structure of the fitter parent, or on a tie of the second."""
        first, second = genome1.fitness, genome2.fitness
        if not (first < second if fitness_criterion == "min" else first > second):
            genome1, genome2 = genome2, genome1
        book = config.__dict__.get("_book") or _ours(config).book
        self._become(book.order(book.parent(genome1), book.parent(genome2)), book.translation)

    def mutate(self, config: GenomeConfig) -> None:
        """Become this genome's child."""
        if self._has_own_moves and config.mutator is None:
            super().mutate(config)
            return
        book = config.__dict__.get("_book") or _ours(config).book
        self._become(book.order(book.parent(self), tag=book.keys.take()), book.translation)

    distance = distance

    @property
    def population(self) -> Population:
        """The genome as a population of one, to decode or to save."""
        if self._translation is None:
            raise MutatisError(
                "this genome was filled by hand. Call to_population(genome, config)."
            )
        return self._translation.export([Genes.of(self)])

    @property
    def record(self) -> Record | None:
        """How its last mutation made it."""
        if self._order is not None:
            return self._order.record
        return self._made_by and self._made_by[0][self._made_by[1]]

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        return twin

    def __getstate__(self) -> dict[str, Any]:
        self._make_genes()
        return self.__dict__ | {"_made_by": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if self._order is not None:  # Mutatis 0.1 stored the graph.
            graph, generation = self._order.row[0].population, self._order.generation
            listing = released_listing(graph, self.__dict__.pop("_time_constant"))
            self._become(Order((listing, 0), generation), listing.translation)

    def _become(self, order: Order, translation: Translation) -> None:
        own = self.__dict__
        own["_order"] = order
        own["_translation"] = translation
        if "nodes" in own or "connections" in own:
            own["_before"] = {
                name: own.pop(name) for name in ("nodes", "connections") if name in own
            }

    def _make_genes(self) -> None:
        own = self.__dict__
        order = own.get("_order")
        nodes: Nodes = {}
        connections: Connections = {}
        if order is not None:
            try:
                listing, place = order.row
            except Exception:
                if "_before" in own:  # So that the user can mend the edit at fault, and go on.
                    own.update(own.pop("_before"), _order=None)
                raise
            own.pop("_before", None)
            nodes, connections, own["_births"] = listing.genes(place)
            own["_generation"], own["_made_by"] = order.generation, order.made_by
        own.setdefault("nodes", nodes)
        own.setdefault("connections", connections)
        own["_order"] = None  # Or one elite would keep its generation in memory.


def to_population(genomes: Any, config: Any) -> Population:
    """The graphs of genomes, ours or neat-python's own, such as a winner from a pickle.

    `genomes` is one genome, several, a dictionary of them or a `neat.Population`. `config` is the
    `neat.Config` that they evolved under, or its `genome_config`.
    """
    if isinstance(genomes, neat.Population):
        genomes = genomes.population
    if isinstance(genomes, Mapping):
        genomes = genomes.values()
    listed = list(genomes) if isinstance(genomes, Iterable) else [genomes]
    # A fitness function is given (key, genome) pairs.
    listed = [each[1] if isinstance(each, tuple) and len(each) == 2 else each for each in listed]
    for genome in listed:
        if not isinstance(genome, neat.DefaultGenome):
            raise MutatisError(f"to_population takes neat-python's genomes, got {genome!r:.60}.")
    config = getattr(config, "genome_config", config)
    require_default_genes(vars(config))
    translation = (
        config.translation if isinstance(config, GenomeConfig) else translation_for(config)
    )
    return translation.export(list(map(Genes.of, listed)))


def _ours(config: Any) -> GenomeConfig:
    if not isinstance(config, GenomeConfig):
        raise MutatisError(
            "this genome needs the genome_config of a neat.Config that was made with its class, "
            f"got a {type(config).__name__}. If you override parse_config, call "
            "super().parse_config."
        )
    return config
