"""A graph's genes as neat-python reads them: an object each.

Making those objects, and the garbage collector's passes over them, cost far more than mutation.
"""

import threading
from collections.abc import Mapping
from itertools import repeat
from operator import attrgetter
from types import MappingProxyType
from typing import Any, ClassVar, NamedTuple

import neat
import numpy as np

from mutatis import MutatisError, Population
from mutatis.kernels import Array, kernel
from mutatis.kernels.keys import word
from mutatis_contrib.formats.neat_python import ACTIVATION_NAMES
from mutatis_plugins.functions import ACTIVATIONS, AGGREGATIONS

_THEIR_ACTIVATIONS = {ACTIVATIONS.index(ours): name for name, ours in ACTIVATION_NAMES.items()}
_NODE_COLUMNS = "bias", "gain", "activation", "aggregation"
_KEYS_KEPT = 1 << 14
_FREE = -1  # That is an input, which no edge leads into.


class NodeGene(NamedTuple):
    """A node."""

    key: int
    bias: float
    response: float
    activation: str
    aggregation: str
    time_constant: float

    distance = neat.genes.DefaultNodeGene.distance  # type: ignore[misc]


class ConnectionGene:
    """An enabled edge. It is no named tuple, which takes twice as long to make."""

    __slots__ = ("_key", "_weight")
    _key: tuple[int, int]
    _weight: float

    enabled: ClassVar[bool] = True
    key, weight = property(attrgetter("_key")), property(attrgetter("_weight"))
    distance = neat.genes.DefaultConnectionGene.distance

    def __repr__(self) -> str:
        return f"ConnectionGene(key={self._key}, weight={self._weight}, enabled={self.enabled})"


class _DisabledGene(ConnectionGene):
    __slots__ = ()
    enabled = False


class _SharedKeys:
    """The latest keys of edges, in a hash table that starts afresh when it is half full."""

    def __init__(self) -> None:
        self._keys, self._pairs, self._room = np.empty(0, object), np.empty((0, 2), np.int64), 0
        self._lock = threading.Lock()

    def __call__(self, nodes: Array, sources: Array, targets: Array) -> list[tuple[int, int]]:
        """The key of each edge, given its ends' rows among the keys of the `nodes`."""
        slots, filled = np.empty((2, len(sources)), np.int64)
        with self._lock:
            room, self._room = self._room, 0  # So that an interrupt leaves no slot half filled.
            if room < len(slots):
                room = max(_KEYS_KEPT, 1 << len(slots).bit_length())
                self._keys, self._pairs = np.empty(2 * room, object), np.full((2 * room, 2), _FREE)
            if count := _find_slots(nodes, sources, targets, self._pairs, slots, filled):
                new = zip(*self._pairs[filled[:count]].T.tolist(), strict=True)
                self._keys[filled[:count]] = np.fromiter(new, object, count)
            self._room = room - count
            return self._keys[slots].tolist()  # type: ignore[no-any-return]


@kernel
def _find_slots(
    nodes: Array, sources: Array, targets: Array, pairs: Array, slots: Array, filled: Array
) -> int:
    """Find each pair's slot, or fill a free one. Returns how many were filled."""
    count, last = 0, len(pairs) - 1
    for edge in range(len(slots)):
        source, target = nodes[sources[edge]], nodes[targets[edge]]
        slot = np.int64(word(word(source, 0), target)) & last
        while pairs[slot, 1] != _FREE and (pairs[slot, 0] != source or pairs[slot, 1] != target):
            slot = slot + 1 & last
        if pairs[slot, 1] == _FREE:
            pairs[slot, 0], pairs[slot, 1], filled[count], count = source, target, slot, count + 1
        slots[edge] = slot
    return count


_shared_keys = _SharedKeys()


def node_genes(graph: Population, time_constant: float) -> Mapping[int, NodeGene]:
    """The outputs and hidden nodes of one graph, by key."""
    table, inputs = graph.tables["nodes"].columns, _inputs(graph)
    keys, bias, gain, activation, aggregation = (
        column[inputs:].tolist()
        for column in (_node_keys(graph), *map(table.__getitem__, _NODE_COLUMNS))
    )
    if strays := set(activation) - _THEIR_ACTIVATIONS.keys():
        raise MutatisError(f"neat-python lacks the activation {ACTIVATIONS[min(strays)]}.")
    names = map(_THEIR_ACTIVATIONS.get, activation), map(AGGREGATIONS.__getitem__, aggregation)
    rows = zip(keys, bias, gain, *names, repeat(time_constant), strict=False)
    return MappingProxyType(
        dict(zip(keys, map(tuple.__new__, repeat(NodeGene), rows), strict=True))
    )


def connection_genes(graph: Population) -> Mapping[tuple[int, int], ConnectionGene]:
    """The edges of one graph, by the keys of their ends."""
    table, genes = graph.tables["edges"].columns, {}
    keys = _shared_keys(_node_keys(graph), table["source"], table["target"])
    for key, weight in zip(keys, table["weight"].tolist(), strict=True):
        gene = genes[key] = ConnectionGene()
        gene._key = key
        gene._weight = weight
    for edge in (~table["enabled"]).nonzero()[0].tolist():
        genes[keys[edge]].__class__ = _DisabledGene
    return MappingProxyType(genes)


def _inputs(graph: Population) -> int:
    encoding: Any = graph.encoding
    return encoding.inputs  # type: ignore[no-any-return]


def _node_keys(graph: Population) -> Array:
    """neat-python counts inputs down from -1, and the other nodes up from 0."""
    inputs = _inputs(graph)
    keys: Array = graph.tables["nodes"]["id"] - inputs
    keys[:inputs] = keys[:inputs][::-1]
    return keys
