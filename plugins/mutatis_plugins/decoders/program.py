"""Networks compiled to flat arrays, and the kernels that run them."""

from typing import Any, NamedTuple

import numpy as np
from numba import types

from mutatis import Population
from mutatis.kernels import Array, at, cells, inline, kernel
from mutatis_plugins.activations.codes import IDENTITY, SUM, TANH, functions_of
from mutatis_plugins.activations.compiled import FIRST_AGGREGATION, AddressTable
from mutatis_plugins.activations.primitives import tanh
from mutatis_plugins.decoders.addresses import call
from mutatis_plugins.topology.graphs import BEHIND, Graphs, Scratch, for_each_graph, graph_at
from mutatis_plugins.topology.search import link_behind, order_backwards

# Rows go through a network this many at a time, so that its values stay in the cache.
LANES = 128


class Program(NamedTuple):
    """Every network's enabled edges, and an order in which to compute its nodes."""

    node_offsets: Array
    edge_offsets: Array
    steps: Array  # Per step: the node, and the range of its incoming edges.
    source: Array
    weight: Array
    bias: Array
    gain: Array
    activation: Array
    aggregation: Array
    functions: Array  # Their addresses, by code.
    inputs: int
    outputs: int
    recurrent: bool


def program_type(real: types.Float) -> types.Type:
    """A program's type in kernels."""
    offsets, codes, reals = types.int64[::1], types.uint8[::1], real[::1]
    arrays = offsets, offsets, types.int32[:, ::1], types.int32[::1], reals, reals, reals
    rest = codes, codes, types.uintp[::1], types.int64, types.int64, types.boolean
    return types.NamedTuple([*arrays, *rest], Program)


class Memory(NamedTuple):
    """One thread's working memory: the nodes' values, their next values, and one node's terms."""

    values: Array
    fresh: Array
    terms: Array


def compile_networks(population: Population, recurrent: bool) -> tuple[Program, AddressTable]:
    """Compile a population of nodes and edges. The program needs the table kept while it runs."""
    encoding: Any = population.encoding
    nodes, edges = population.tables["nodes"], population.tables["edges"]
    table = AddressTable(functions_of(population), edges["weight"].dtype)
    program = Program(
        nodes.offsets,
        edges.offsets,
        np.empty((len(nodes), 3), np.int32),
        np.empty(len(edges), np.int32),
        np.empty_like(edges["weight"]),
        nodes["bias"],
        nodes["gain"],
        nodes["activation"],
        nodes["aggregation"],
        table.addresses,
        encoding.inputs,
        encoding.outputs,
        recurrent,
    )
    everyone = np.arange(len(population))
    if not all(for_each_graph(_compile, population, everyone, 5, edges["weight"], program)):
        table.fill(program.activation, program.aggregation)
        program = program._replace(functions=table.addresses)
    return program, table


@kernel
def _compile(
    graphs: Graphs,
    genomes: Array,
    weights: Array,
    program: Program,
    scratch: Scratch,
    start: int,
    stop: int,
) -> bool:
    """Write the steps and the edges. Returns whether every node's functions have an address."""
    first, queue = cells(scratch.first, BEHIND), cells(scratch.queue, BEHIND)
    for i in range(start, stop):
        graph = graph_at(graphs, genomes[i])
        if graph.acyclic:
            order_backwards(graph, scratch)
        else:
            link_behind(graph, scratch)
        step, kept = graph.node_start, 0
        for place in range(graph.nodes):
            node = queue[graph.nodes - 1 - place] if graph.acyclic else place
            own = cells(program.steps, step)
            own[0], own[1], own[2] = node, first[node], first[node + 1]
            step += node >= graph.inputs
        sources, given = cells(program.source, graph.edge_start), cells(weights, graph.edge_start)
        kept_weights = cells(program.weight, graph.edge_start)
        for edge in range(graph.edges):
            sources[kept], kept_weights[kept] = graph.source[edge], given[edge]
            kept += graph.enabled[edge]
    activations, aggregations = (
        cells(program.functions, 0),
        cells(program.functions, FIRST_AGGREGATION),
    )
    is_ready = True
    for row in range(at(program.node_offsets, start), at(program.node_offsets, stop)):
        is_ready &= activations[at(program.activation, row)] != 0
        is_ready &= aggregations[at(program.aggregation, row)] != 0
    return is_ready


@inline
def _compute(program: Program, genome: Any, memory: Memory, lanes: Any) -> None:
    """Compute every node once, for `lanes` rows. Node v's values start at v * lanes."""
    start, stop = at(program.node_offsets, genome), at(program.node_offsets, genome + 1)
    edge_start, values = at(program.edge_offsets, genome), cells(memory.values, 0)
    sources, weights = cells(program.source, edge_start), cells(program.weight, edge_start)
    results = cells(memory.fresh, 0) if program.recurrent else values
    for place in range(start, stop - program.inputs):
        step = cells(program.steps, place)
        row, own, edge, end = start + step[0], cells(results, step[0] * lanes), step[1], step[2]
        if at(program.aggregation, row) == SUM:
            for lane in range(lanes):
                own[lane] = 0
            while edge < end:
                weight, source = weights[edge], cells(values, sources[edge] * lanes)
                for lane in range(lanes):
                    own[lane] += weight * source[lane]
                edge += 1
        else:
            terms = cells(memory.terms, 0)
            for lane in range(lanes):
                for term in range(edge, end):
                    terms[term - edge] = weights[term] * values[sources[term] * lanes + lane]
                code = FIRST_AGGREGATION + at(program.aggregation, row)
                call(at(program.functions, code), terms, end - edge)
                own[lane] = terms[0]
        bias, gain = at(program.bias, row), at(program.gain, row)
        for lane in range(lanes):
            own[lane] = bias + gain * own[lane]
        if at(program.activation, row) == TANH:  # The default is spared a call.
            for lane in range(lanes):
                own[lane] = tanh(own[lane])
        elif at(program.activation, row) != IDENTITY:
            call(at(program.functions, at(program.activation, row)), own, lanes)
    for node in range(program.inputs, stop - start if program.recurrent else 0):
        values[node] = results[node]


@kernel
def advance(program: Program, genome: int, memory: Memory) -> None:
    """Take one step. Inputs, then outputs, are the first of `memory.values`, which is the state."""
    _compute(program, genome, memory, 1)


@kernel
def run_rows(
    program: Program,
    first: int,
    inputs: Array,
    outputs: Array,
    memory: Memory,
    start: int,
    stop: int,
) -> None:
    """Feed-forward networks: inputs (1 or networks, inputs, rows) to (networks, rows, outputs)."""
    rows = inputs.shape[2]
    for network in range(start, stop):
        own, results = inputs[network if len(inputs) > 1 else 0], outputs[network]
        for row in range(0, rows, LANES):
            lanes = LANES if rows - row > LANES else rows - row
            for port in range(program.inputs):
                given, values = cells(cells(own, port), row), cells(memory.values, port * lanes)
                for lane in range(lanes):
                    values[lane] = given[lane]
            _compute(program, first + network, memory, lanes)
            for port in range(program.outputs):
                values = cells(memory.values, (program.inputs + port) * lanes)
                for lane in range(lanes):
                    cells(results, row + lane)[port] = values[lane]


@kernel
def run_steps(
    program: Program,
    first: int,
    inputs: Array,
    outputs: Array,
    state: Array,
    memory: Memory,
    start: int,
    stop: int,
) -> None:
    """The same, one row after another, carrying `state` from each to the next."""
    for network in range(start, stop):
        own = inputs[network if len(inputs) > 1 else 0]
        offset = program.node_offsets[first + network] - program.node_offsets[first]
        values = state[offset:] if program.recurrent else memory.values
        for row in range(inputs.shape[2]):
            for port in range(program.inputs):
                values[port] = own[port, row]
            advance(program, first + network, Memory(values, memory.fresh, memory.terms))
            for port in range(program.outputs):
                outputs[network, row, port] = values[program.inputs + port]
