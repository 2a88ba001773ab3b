"""A further gene on a node or an edge is kept, or refused by name."""

import runpy

import attrs
import networkx as nx
import numpy as np
import pydot
import pytest

import mutatis as mt
from mutatis_plugins.encodings.graph import Graph
from tests.samples import graph

NODES = {"node_genes": {"tau": mt.Real(0.1, 5, default=2)}}
EDGES = {"edge_genes": {"rule": mt.Choice(["hebb", "oja"], default="oja")}}
GENES = pytest.mark.parametrize(
    ("genes", "named"), [(NODES, "the node gene 'tau'"), (EDGES, "the edge gene 'rule'")]
)
FORMATS = pytest.mark.parametrize("format", ["onnx", "neat-python", "python", "c"])


@attrs.frozen(kw_only=True)
class Plastic(Graph):
    @property
    def decoder(self):
        return "plastic"


@GENES
@FORMATS
def test_a_file_that_cannot_hold_a_gene_refuses_it_by_name(format, genes, named, tmp_path):
    with pytest.raises(mt.MutatisError, match=f"cannot hold {named}"):
        mt.save(graph((0, 1), **genes), tmp_path / "out", format=format)
    assert not list(tmp_path.iterdir())


@FORMATS
def test_a_file_refuses_genomes_that_another_decoder_gives_their_meaning(format, tmp_path, rng):
    with pytest.raises(mt.MutatisError, match="the encoding's decoder 'plastic'"):
        mt.save(Plastic(inputs=1, outputs=1).create(1, rng), tmp_path / "out", format=format)


def test_a_gene_is_left_out_only_on_request(tmp_path):
    genome = graph((0, 1), **NODES, **EDGES)
    with pytest.raises(mt.MutatisError, match="cannot hold the edge gene 'rule'"):
        mt.save(genome, tmp_path / "a.py", format={"name": "python", "ignore": "tau"})
    mt.save(genome, tmp_path / "a.py", format={"name": "python", "ignore": ["tau", "rule"]})
    assert runpy.run_path(tmp_path / "a.py")["network"]([1]) == pytest.approx([np.tanh(0.5)])


def test_a_standard_gene_that_evolves_is_exported(tmp_path):
    genes = {"node_genes": {"gain": mt.Real(-9, 9)}}
    mt.save(graph((0, 1), nodes=[{"id": 1, "gain": 3}], **genes), tmp_path / "a.py")
    assert runpy.run_path(tmp_path / "a.py")["network"]([1]) == pytest.approx([np.tanh(1.5)])


@GENES
@pytest.mark.parametrize("decoder", ["feed-forward", "recurrent", "torch"])
def test_a_standard_decoder_refuses_a_gene_that_the_encodings_own_reads(decoder, genes, named, rng):
    population = Plastic(inputs=1, outputs=1, **genes).create(1, rng)
    with pytest.raises(mt.MutatisError, match=f"does not read {named}"):
        mt.decode(population, decoder)
    assert mt.decode(population, decoder, ignore=["tau", "rule"])(np.ones((4, 1))).shape == (
        1,
        4,
        1,
    )


def test_training_leaves_further_genes_and_absent_biases_as_they_were(rng):
    population = mt.encoding("graph", inputs=2, outputs=1, biases=False, **NODES, **EDGES).create(
        1, rng
    )
    modules = mt.decode(population, "torch")
    for parameter in modules[0].parameters():
        parameter.data += 0.25
    before, after = population[0], modules.to_population()[0]
    assert after.nodes == before.nodes
    assert [edge.weight - 0.25 for edge in after.edges] == pytest.approx(
        [edge.weight for edge in before.edges], abs=1e-6
    )


def test_graphml_and_drawings_show_them(tmp_path):
    genome = graph((0, 1), **NODES, **EDGES, input_names=['a"];\nx [label="\\'])
    mt.save(genome, tmp_path / "a.graphml")
    read = nx.read_graphml(tmp_path / "a.graphml", node_type=int)
    assert (read.nodes[1]["tau"], read.edges[0, 1]["rule"]) == (2, "oja")
    mt.save(genome, tmp_path / "a.dot")
    (drawing,) = pydot.graph_from_dot_file(tmp_path / "a.dot")
    assert not drawing.get_node("x")
    assert drawing.get_node("0")[0].get_label() == r'"a\"]; x [label=\"\\"'
    assert r"\ntau 2" in drawing.get_node("1")[0].get_label()
    assert drawing.get_edges()[0].get_label() == r'"0.5\nrule oja"'
