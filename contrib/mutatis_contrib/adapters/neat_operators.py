"""neat-python's mutation and crossover of the genes' attributes, as compiled operators."""

from typing import Any, ClassVar, cast

import attrs
import numpy as np

from mutatis.extension import Binding, CompiledOperator, Input
from mutatis.kernels import Cells, Workspace, cells_of, helper, inline, read, uniform, write
from mutatis.kernels.lowlevel import input_rows, read_mate
from mutatis_contrib.adapters.neat_attributes import (
    EdgeAttributes,
    NodeAttributes,
    Number,
    key_of_cell,
    mutated_code,
    mutated_number,
)
from mutatis_contrib.adapters.neat_paths import Search, closes_cycle, search_for
from mutatis_plugins.encodings.wired import Wired
from mutatis_plugins.topology.graphs import Adjacency
from mutatis_plugins.topology.wiring import Wiring, graph_of

_EVERY_ROW = Input(lambda _: None, (), bool)  # For `read_mate`: disabled genes are crossed too.


@attrs.frozen(kw_only=True)
class NeatOperator(CompiledOperator):
    """One of neat-python's steps. Only a genome config makes them, so they have no entry points."""

    @property
    def name(self) -> str:
        return type(self).__name__

    def wiring(self, binding: Binding) -> Wiring:
        """The first of each one's constants."""
        return cast(Wired, binding.encoding).wiring_of(binding.encoding.blueprint)


@attrs.frozen(kw_only=True)
class _AttributeOperator(NeatOperator):
    """Its one move goes over all the genes that are not frozen."""

    move_size: ClassVar[int] = 0

    def wiring(self, binding: Binding) -> Wiring:
        binding.only_sets(
            *(("nodes", column) for column in NodeAttributes._fields),
            *(("edges", column) for column in EdgeAttributes._fields),
        )
        return super().wiring(binding)

    @staticmethod
    def count_moves(genome: Workspace, constants: Any) -> Any:
        return 1


@attrs.frozen(kw_only=True)
class MutateGenes(_AttributeOperator):
    """Mutate each attribute of each gene by chance, whether or not the gene is enabled."""

    nodes: NodeAttributes
    edges: EdgeAttributes

    def constants(self, binding: Binding) -> Any:
        return self.wiring(binding), self.nodes.compiled(binding), self.edges.compiled()

    @staticmethod
    def make_move(genome: Workspace, constants: Any, move: Any, key: Any) -> None:
        wiring, (numbers, options), edges = constants
        graph = graph_of(genome, wiring)
        search = search_for(genome, graph)
        for column, number in numbers:
            _mutate_numbers(
                genome, column, number, graph.inputs, graph.nodes, graph.node_frozen, key
            )
        for column, option in options:
            for node in range(graph.inputs, graph.nodes if option.rates[0] > 0 else 0):
                old, own = read(genome, column, node), key_of_cell(key, column, node)
                if not graph.node_frozen[node]:
                    _change(genome, column, node, old, mutated_code(option, old, own))
        _mutate_numbers(
            genome, wiring.weight, edges.weight, np.int64(0), graph.edges, graph.frozen, key
        )
        for edge in range(graph.edges if max(edges.enabled.rates) > 0 else 0):
            old, own = graph.enabled[edge], key_of_cell(key, wiring.enabled, edge)
            if mutated_code(edges.enabled, old, own) != old and not graph.frozen[edge]:
                _toggle(genome, wiring.enabled, graph, search, edge)


@attrs.frozen(kw_only=True)
class CrossGenes(_AttributeOperator):
    """The first parent's structure, with each attribute of a shared gene from either parent.

    revival: the chance that a connection is enabled if neither parent has it enabled, and if just
        one has.
    """

    needs_mates: ClassVar[bool] = True

    revival: tuple[float, float]

    def constants(self, binding: Binding) -> Any:
        columns = tuple(binding.column("nodes", name) for name in NodeAttributes._fields)
        slots = binding.matches("nodes"), binding.matches("edges"), binding.input(_EVERY_ROW)
        return self.wiring(binding), columns, slots, (*self.revival, 1.0)

    @staticmethod
    def make_move(genome: Workspace, constants: Any, move: Any, key: Any) -> None:
        wiring, columns, (node_slot, edge_slot, every_row), chances = constants
        graph = graph_of(genome, wiring)
        search = search_for(genome, graph)
        _, matches = input_rows(genome, node_slot, wiring.nodes, np.int32)
        for node in range(graph.inputs, graph.nodes):
            if matches[node] >= 0 and not graph.node_frozen[node]:
                for column in columns:
                    offered = read_mate(genome, column, matches[node], every_row)
                    _inherit(genome, column, node, offered, key)
        _, matches = input_rows(genome, edge_slot, wiring.edges, np.int32)
        for edge in range(graph.edges):
            if matches[edge] >= 0 and not graph.frozen[edge]:
                offered = read_mate(genome, wiring.weight, matches[edge], every_row)
                _inherit(genome, wiring.weight, edge, offered, key)
                theirs = read_mate(genome, wiring.enabled, matches[edge], every_row)
                chance = chances[graph.enabled[edge] + int(theirs)]
                is_enabled = uniform(key_of_cell(key, wiring.enabled, edge), 0) < chance
                if is_enabled != graph.enabled[edge]:
                    _toggle(genome, wiring.enabled, graph, search, edge)


@helper
def _mutate_numbers(
    genome: Workspace, column: int, number: Number, first: Any, stop: Any, frozen: Cells, key: Any
) -> None:
    values = cells_of(genome, column, np.float64)
    for row in range(first, stop if number.mutate_rate + number.replace_rate > 0 else 0):
        if not frozen[row]:
            new = mutated_number(number, values[row], key_of_cell(key, column, row))
            _change(genome, column, row, values[row], new)


@inline
def _change(genome: Workspace, column: int, row: int, old: float, new: float) -> None:
    if new != old:  # So that the record counts only the genes that changed.
        write(genome, column, row, new)


@inline
def _inherit(genome: Workspace, column: int, row: int, offered: float, key: Any) -> None:
    if uniform(key_of_cell(key, column, row), 0) < 0.5:
        _change(genome, column, row, read(genome, column, row), offered)


@helper
def _toggle(genome: Workspace, column: int, graph: Adjacency, search: Search, edge: int) -> None:
    """An imported graph may have a disabled edge on a cycle, which must stay disabled."""
    if graph.enabled[edge]:
        write(genome, column, edge, 0)
    elif not closes_cycle(graph, search, graph.source[edge], graph.target[edge]):
        write(genome, column, edge, 1)
