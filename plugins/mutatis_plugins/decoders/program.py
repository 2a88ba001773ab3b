"""Networks compiled to flat arrays, and the kernels that run them."""

from typing import Any, NamedTuple

import numpy as np
from numpy import uint32

from mutatis import Population
from mutatis.kernels import Array, at, inline, kernel
from mutatis_plugins.functions import SUM, activate, aggregate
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
    inputs: int
    outputs: int
    recurrent: bool


class Memory(NamedTuple):
    """One thread's working memory: the nodes' values, their next values, and one node's terms."""

    values: Array
    fresh: Array
    terms: Array


def compile_networks(population: Population, recurrent: bool) -> Program:
    """Compile a population that has tables of nodes and edges."""
    encoding: Any = population.encoding
    nodes, edges = population.tables["nodes"], population.tables["edges"]
    program = Program(
        nodes.offsets,
        edges.offsets,
        np.empty((len(nodes), 3), uint32),
        np.empty(len(edges), uint32),
        np.empty_like(edges["weight"]),
        nodes["bias"],
        nodes["gain"],
        nodes["activation"],
        nodes["aggregation"],
        encoding.inputs,
        encoding.outputs,
        recurrent,
    )
    everyone = np.arange(len(population))
    for_each_graph(_compile, population, everyone, 5, edges["weight"], program)
    return program


@kernel
def _compile(
    graphs: Graphs,
    genomes: Array,
    weights: Array,
    program: Program,
    scratch: Scratch,
    start: int,
    stop: int,
) -> None:
    first, queue = scratch.first[BEHIND], scratch.queue[BEHIND]
    for genome in genomes[start:stop]:
        graph = graph_at(graphs, genome)
        if graph.acyclic:
            order_backwards(graph, scratch)
        else:
            link_behind(graph, scratch)
        step = np.uint64(graph.node_start)
        for place in range(graph.nodes):
            node = queue[uint32(graph.nodes - 1 - place)] if graph.acyclic else uint32(place)
            program.steps[step, 0] = node
            program.steps[step, 1], program.steps[step, 2] = first[node], first[node + uint32(1)]
            step += np.uint64(node >= graph.inputs)
        kept, own = np.uint64(graph.edge_start), weights[graph.edge_start :]
        for edge in range(len(graph.source)):
            program.source[kept], program.weight[kept] = graph.source[edge], own[edge]
            kept += np.uint64(graph.enabled[edge])


@inline
def _compute(program: Program, genome: Any, memory: Memory, lanes: Any) -> None:
    """Compute every node once, for `lanes` rows. Node v's values start at v * lanes."""
    start, stop = program.node_offsets[genome], program.node_offsets[genome + 1]
    edge_start, values = program.edge_offsets[genome], memory.values
    sources, weights = program.source[edge_start:], program.weight[edge_start:]
    results = memory.fresh if program.recurrent else values
    steps = program.steps[start : stop - program.inputs]
    for step in range(len(steps)):
        node, edge, end = steps[step, 0], steps[step, 1], steps[step, 2]
        row, own = np.uint64(start + node), results[node * lanes :]
        if program.aggregation[row] == SUM:
            for lane in range(lanes):
                own[lane] = 0
            while edge < end:
                weight, base = weights[edge], sources[edge] * lanes
                for lane in range(lanes):
                    own[lane] += weight * at(values, base + lane)
                edge = uint32(edge + 1)
        else:
            terms = memory.terms[: np.int64(end) - edge]
            for lane in range(lanes):
                for term in range(len(terms)):
                    terms[term] = weights[edge + term] * values[sources[edge + term] * lanes + lane]
                own[lane] = aggregate(program.aggregation[row], terms)
        bias, gain = program.bias[row], program.gain[row]
        for lane in range(lanes):
            own[lane] = bias + gain * own[lane]
        activate(program.activation[row], own, lanes)
    if program.recurrent:
        for node in range(program.inputs, stop - start):
            values[node] = results[node]


@kernel
def advance(program: Program, genome: int, memory: Memory) -> None:
    """Take one step. Inputs, then outputs, are the first of `memory.values`, which is the state."""
    _compute(program, genome, memory, 1)


@kernel
def _compute_lanes(program: Program, genome: int, memory: Memory, lanes: int) -> None:
    _compute(program, genome, memory, lanes)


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
        own = inputs[network if len(inputs) > 1 else 0]
        for row in range(0, rows, LANES):
            lanes = min(LANES, rows - row)
            for port in range(program.inputs):
                given, values = own[port, row:], memory.values[port * lanes :]
                for lane in range(lanes):
                    values[lane] = given[lane]
            _compute_lanes(program, first + network, memory, lanes)
            for port in range(program.outputs):
                values, results = (
                    memory.values[(program.inputs + port) * lanes :],
                    outputs[network, row:],
                )
                for lane in range(lanes):
                    results[lane, port] = values[lane]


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
