"""One genome as an ONNX graph."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from onnx import helper

from mutatis import Population
from mutatis_contrib.formats.onnx_functions import activate, aggregate
from mutatis_contrib.formats.onnx_writer import Writer
from mutatis_contrib.formats.stages import Stage, levels, stages_of
from mutatis_plugins.activations.aggregations import added
from mutatis_plugins.activations.codes import functions_of
from mutatis_plugins.activations.tracing import value_of_none
from mutatis_plugins.encodings.conv import Conv

# The oldest versions that have every operator used, so that old runtimes can load the file.
_OPSET, _IR_VERSION = 14, 7

Shapes = dict[str, Sequence[int]]


def model_of(genome: Population) -> bytes:
    """The file of a genome that has tables of nodes and edges."""
    encoding: Any = genome.encoding
    write, inputs = Writer(encoding.dtype), "inputs"
    if encoding.input_offset != (0,) or encoding.input_scale != (1,):
        inputs = write("Div", write("Sub", inputs, encoding.input_offset), encoding.input_scale)
    build = _convolutional if isinstance(encoding, Conv) else _dense
    taken, given = (
        [helper.make_tensor_value_info(name, write.element, ["rows", *s]) for name, s in p.items()]
        for p in build(write, genome, inputs)
    )
    model = helper.make_model(
        helper.make_graph(write.nodes, "genome", taken, given, write.constants),
        producer_name="mutatis",
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
    )
    return bytes(model.SerializeToString())


def _dense(write: Writer, genome: Population, values: str) -> tuple[Shapes, Shapes]:
    encoding: Any = genome.encoding
    (inputs, outputs), (stages, places) = encoding.ports, stages_of(genome)
    taken: Shapes = {"inputs": [inputs]}
    given: Shapes = {"outputs": [outputs]}
    if encoding.recurrent:
        taken["state"] = given["next_state"] = [len(places) - inputs]
        last = write("Concat", values, "state", axis=1)
        state = write("Concat", *(_stage(write, genome, stage, last) for stage in stages), axis=1)
        write.give(state, "next_state")
        values = write("Concat", values, state, axis=1)
    else:
        for stage in stages:
            values = write("Concat", values, _stage(write, genome, stage, values), axis=1)
    write.give(write("Gather", values, places[inputs : inputs + outputs], axis=1), "outputs")
    return taken, given


def _stage(write: Writer, genome: Population, stage: Stage, values: str) -> str:
    nodes, (rows, reads, members) = genome.tables["nodes"], stage.cells
    weights = genome.tables["edges"]["weight"][rows]
    if not len(rows):
        empty = np.full(len(stage.nodes), value_of_none(stage.aggregation))
        total = write("Expand", empty, write("Shape", write("Gather", values, [0], axis=1)))
    elif stage.aggregation == added:
        write.require_room(len(stage.sources) * len(stage.nodes))
        matrix = np.zeros((len(stage.sources), len(stage.nodes)), weights.dtype)
        matrix[reads, members] = weights
        total = write("MatMul", write("Gather", values, stage.sources, axis=1), matrix)
    else:
        terms = write("Mul", write("Gather", values, stage.sources[reads], axis=1), weights)
        total = aggregate(write, stage.aggregation, terms, len(rows))
    if (nodes["gain"][stage.nodes] != 1).any():
        total = write("Mul", total, nodes["gain"][stage.nodes])
    return activate(write, stage.activation, write("Add", total, nodes["bias"][stage.nodes]))


def _convolutional(write: Writer, genome: Population, images: str) -> tuple[Shapes, Shapes]:
    encoding: Any = genome.encoding
    view, edges, maps = genome[0], genome.tables["edges"], {0: images}
    shapes = encoding.kernel_shapes(genome).tolist()
    count = write("Gather", write("Shape", images), [0], axis=0)
    for row in (row for level in levels(genome) for row in level):
        node = view.nodes[row]
        shape = write("Concat", count, [node.channels, node.height, node.width], axis=0)
        terms = [write("Expand", node.bias, shape)]
        for edge in np.flatnonzero(edges["enabled"] & (edges["target"] == row)).tolist():
            write.require_room(math.prod(shapes[edge]))
            kernel = encoding.kernel(genome, edges["kernel"].item(edge), shapes[edge])
            factor = edges["weight"].item(edge) * node.gain
            terms.append(write("Conv", maps[edges["source"].item(edge)], kernel * factor))
        activation = functions_of(genome).activation(genome.tables["nodes"]["activation"].item(row))
        maps[row] = activate(write, activation, write("Sum", *terms))
    write.give(write("Flatten", maps[1]), "outputs")
    return {"inputs": encoding.image}, {"outputs": [encoding.classes]}
