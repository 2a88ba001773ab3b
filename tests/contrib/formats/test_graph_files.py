import json
import shutil
import subprocess

import networkx as nx
import numpy as np
import pydot
import pytest

import mutatis as mt
from tests.samples import ENCODINGS, enabled_pairs, graph, grown, untidy


@pytest.mark.parametrize("name", ["graph", "self-loops", "conv"])
def test_graphml_holds_the_whole_genome(name, tmp_path, rng):
    population = untidy(ENCODINGS[name], 8, rng)
    for genome in population:
        mt.save(population[[genome.index]], tmp_path / "genome.graphml")
        found = nx.read_graphml(tmp_path / "genome.graphml", node_type=int)
        settings = json.loads(found.graph["encoding"])
        plain = {
            "generation": found.graph["generation"],
            "nodes": [
                {"id": node, **{k: v for k, v in cells.items() if k != "role"}}
                for node, cells in found.nodes(data=True)
            ],
            "edges": [
                {"source": s, "target": t, **cells} for s, t, cells in found.edges(data=True)
            ],
        }
        assert mt.encoding(settings.pop("name"), **settings).encode(plain)[0] == genome


def test_graphml_holds_trained_kernels(tmp_path, rng):
    modules = mt.decode(ENCODINGS["conv"].create(1, rng))
    modules[0].kernels[0].data += 1
    mt.save(modules.to_population(), tmp_path / "genome.graphml")
    cells = nx.read_graphml(tmp_path / "genome.graphml", node_type=int).edges[0, 1]
    assert json.loads(cells["trained_kernel"]) == modules[0].kernels[0].tolist()


@pytest.mark.parametrize("name", ["graph", "masked"])
def test_the_decoder_gives_the_enabled_edges_and_no_spare_node(name, rng):
    population = grown(ENCODINGS[name], 20, rng)
    for genome, found in zip(population, mt.decode(population, "networkx"), strict=True):
        assert set(found.edges) == enabled_pairs(genome)
        assert {found.nodes[node]["role"] for node in nx.isolates(found)} <= {"input"}


def test_a_flat_genome_with_layers_is_a_graph_too():
    genome = mt.encoding("flat", layers=[2, 1]).encode(np.array([1.0, 2.0, 3.0]))
    (found,) = mt.decode(genome, "networkx")
    assert list(found.edges(data="weight")) == [(0, 2, 1), (1, 2, 2)]
    assert (found.nodes[2]["bias"], found.graph["encoding"]["name"]) == (3, "flat")


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_drawing_shows_every_gene(tmp_path):
    node = {"id": 2**50, "bias": 0.5, "gain": 2, "aggregation": "max", "frozen": True}
    genome = graph((0, 1, -2, {"enabled": False}), (0, 2**50, 1), (2**50, 1, -0.25), nodes=[node])
    mt.save(genome, tmp_path / "genome.dot")
    (drawing,) = pydot.graph_from_dot_file(tmp_path / "genome.dot", encoding="utf-8")
    edges = {(int(e.get_source()), int(e.get_destination())): e for e in drawing.get_edges()}
    assert {pair: (e.get("label"), e.get("style")) for pair, e in edges.items()} == {
        (0, 1): ('"-2"', "dashed"),
        (0, 2**50): ('"1"', None),
        (2**50, 1): ('"-0.25"', None),
    }
    label = drawing.get_node(str(2**50))[0].get("label")
    assert label == r'"hidden 11258…\ntanh\nof the max\nbias 0.5\ngain 2\nfrozen"'


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
@pytest.mark.parametrize("name", ["self-loops", "masked", "conv", "flat-layers"])
def test_graphviz_lays_out_each_kind_without_complaint(name, tmp_path, rng):
    mt.save(grown(ENCODINGS[name], 1, rng), tmp_path / "genome.gv")
    result = subprocess.run(["dot", "-Tplain", tmp_path / "genome.gv"], capture_output=True)
    assert (result.returncode, result.stderr) == (0, b"")
    assert b"\nedge " in result.stdout
