import json
import os
import random

import attrs
import neat
import numpy as np
import pytest
from neat.export import export_network_json
from neat.export.json_format import validate_json

import mutatis as mt
from tests.neat_peer import neat_config
from tests.samples import ENCODINGS, graph, grown

pytestmark = pytest.mark.filterwarnings("ignore:datetime.datetime.utcnow")


@pytest.fixture
def winner(shared_data):
    return shared_data / "neat-python" / "xor_winner.json"


def test_the_xor_winner_gives_its_published_outputs(winner):
    outputs = mt.decode(mt.load(winner))([[0, 0], [0, 1], [1, 0], [1, 1]]).ravel()
    assert outputs == pytest.approx(
        [0.2982930353, 0.9827197691, 0.9999999999, 0.0674785983], abs=1e-10
    )


@pytest.mark.parametrize(
    "operator", ["gaussian", "add_edge", "split_edge", "remove_edge", "remove_node"]
)
def test_the_command_turns_the_winner_into_legal_children(winner, operator, cli):
    cli(
        "mutate",
        winner,
        "--operator",
        operator,
        "--children",
        20,
        "--seed",
        1,
        "--out",
        "kids.json",
    )
    children = mt.load("kids.json")
    assert (len(children), children.encoding.dtype) == (20, "float64")
    assert len(set(children)) > 1


@pytest.mark.parametrize("network_type", [neat.nn.FeedForwardNetwork, neat.nn.RecurrentNetwork])
def test_networks_that_neat_python_grew_compute_the_same_here_and_after_a_round_trip(
    network_type, tmp_path, rng, monkeypatch
):
    activations = list(neat.activations.ActivationFunctionSet().functions)
    config = neat_config(
        3,
        2,
        feed_forward=network_type is neat.nn.FeedForwardNetwork,
        activation_options=" ".join(activations),
        aggregation_options=" ".join(neat.aggregations.AggregationFunctionSet().functions),
        **dict.fromkeys(
            ["activation_mutate_rate", "aggregation_mutate_rate", "conn_delete_prob"], 0.3
        ),
        **dict.fromkeys(
            ["node_add_prob", "conn_add_prob", "response_mutate_rate", "response_mutate_power"], 0.5
        ),
        enabled_mutate_rate=0.05,
    )
    random.seed(1)
    seen, aggregations, path = set(), set(), tmp_path / "network.json"
    monkeypatch.setattr(os, "fsync", lambda _: None)
    for key in range(500):
        genome = neat.DefaultGenome(key)
        genome.configure_new(config.genome_config)
        for _ in range(12):
            genome.mutate(config.genome_config)
        network, inputs = network_type.create(genome, config), rng.uniform(-1, 1, (3, 3))
        export_network_json(network, str(path))
        ours = mt.load(path)
        expected = [network.activate(row) for row in inputs.tolist()]
        np.testing.assert_allclose(mt.decode(ours)(inputs)[0], expected, rtol=1e-7, atol=1e-9)
        mt.save(ours, path, format="neat-python")
        assert mt.load(path)[0].to_dict() == ours[0].to_dict()
        np.testing.assert_allclose(run_in_neat_python(path, inputs), expected, rtol=1e-7, atol=1e-9)
        seen |= {node.activation for node in ours[0].nodes}
        aggregations |= {node.aggregation for node in ours[0].nodes}
    assert (len(seen), len(aggregations)) == (len(activations), 7)


def run_in_neat_python(path, inputs):
    """It has no importer, so hand its own networks the file's nodes, in the file's order."""
    document = json.loads(path.read_text())
    validate_json(document)
    activations = neat.activations.ActivationFunctionSet()
    aggregations = neat.aggregations.AggregationFunctionSet()
    links = [link for link in document["connections"] if link["enabled"]]
    nodes = [
        (
            node["id"],
            activations.get(node["activation"]["name"]),
            aggregations.get(node["aggregation"]["name"]),
            node["bias"],
            node["response"],
            [(link["from"], link["weight"]) for link in links if link["to"] == node["id"]],
        )
        for node in document["nodes"]
        if node["type"] != "input"
    ]
    recurrent = document["network_type"] == "recurrent"
    kind = neat.nn.RecurrentNetwork if recurrent else neat.nn.FeedForwardNetwork
    network = kind(document["topology"]["input_keys"], document["topology"]["output_keys"], nodes)
    return [network.activate(row) for row in inputs.tolist()]


@pytest.mark.parametrize("name", ["graph", "self-loops", "masked", "flat-layers"])
def test_our_own_networks_compute_the_same_in_neat_python(name, tmp_path, rng):
    encoding = attrs.evolve(
        ENCODINGS[name], output_activation="sigmoid", input_offset=0.5, input_scale=-3
    )
    population, inputs = grown(encoding, 10, rng), rng.normal(size=(4, encoding.ports[0]))
    for index, expected in enumerate(mt.decode(population)(inputs)):
        mt.save(population[[index]], tmp_path / "out.json", format="neat-python")
        assert run_in_neat_python(tmp_path / "out.json", inputs) == pytest.approx(
            expected, abs=1e-5
        )


def test_names_read_the_same_in_any_letter_case(tmp_path):
    mt.save(graph((0, 1)), path := tmp_path / "out.json", format="neat-python")
    clean = mt.load(path)
    path.write_text(path.read_text().replace('"tanh"', '" TanH "').replace('"sum"', '"SUM"'))
    assert mt.load(path) == clean


def test_disabled_and_frozen_genes_survive_the_round_trip(tmp_path):
    ours = graph(
        (0, 1, {"enabled": False}),
        (0, 9, {"frozen": True}),
        (9, 1),
        nodes=[{"id": 9, "frozen": True}],
        hidden_activation="relu",
        output_activation="identity",
    )
    mt.save(ours, tmp_path / "out.json", format="neat-python")
    assert mt.load(tmp_path / "out.json")[0].to_dict() == ours[0].to_dict()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: graph((0, 1), output_activation="gelu"), "node 1 has the activation gelu"),
        (
            lambda: graph((0, 1), nodes=[{"id": 1, "aggregation": "max"}], input_offset=1),
            "no input_offset, and node 1",
        ),
        (lambda: graph((0, 1))[[0, 0]], "holds one network, but there are 2"),
        (lambda: ENCODINGS["conv"].create(1, np.random.default_rng(1)), "no convolutions"),
        (lambda: ENCODINGS["flat"].create(1, np.random.default_rng(1)), "not networks"),
    ],
)
def test_what_neat_python_cannot_hold_is_refused_by_name(make, message, tmp_path):
    with pytest.raises(mt.MutatisError, match=message):
        mt.save(make(), tmp_path / "out.json", format="neat-python")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d.update(network_type="ctrnn"), "cannot hold neat-python's 'ctrnn'"),
        (lambda d: d.update(format_version="2.0"), "we read 1.x"),
        (lambda d: d["nodes"][0]["activation"].update(custom=True), "custom activation"),
        (lambda d: d["nodes"][0].pop("bias"), "'bias' is missing"),
        (lambda d: d["connections"][0].update(weight="x"), "damaged"),
        (lambda d: d["connections"][0].update(to=77), "node 77, which the file does not list"),
        (lambda d: d["connections"].append({"from": 0, "to": 142, "weight": 1}), "cycle 2→144→2"),
    ],
)
def test_what_a_graph_cannot_hold_is_refused_by_name(winner, change, message, tmp_path):
    document = json.loads(winner.read_text())
    change(document)
    (tmp_path / "network.json").write_text(json.dumps(document))
    with pytest.raises(mt.MutatisError, match=message):
        mt.load(tmp_path / "network.json")
