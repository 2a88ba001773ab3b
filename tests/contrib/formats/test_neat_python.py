import json
import random

import neat
import numpy as np
import pytest
from neat.export import export_network_json

import mutatis as mt
from tests.neat_peer import neat_config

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
def test_networks_that_neat_python_grew_compute_the_same(network_type, tmp_path, rng):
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
    seen = set()
    for key in range(150):
        genome = neat.DefaultGenome(key)
        genome.configure_new(config.genome_config)
        for _ in range(12):
            genome.mutate(config.genome_config)
        network, inputs = network_type.create(genome, config), rng.uniform(-1, 1, (3, 3))
        export_network_json(network, str(tmp_path / "network.json"))
        ours = mt.load(tmp_path / "network.json")
        expected = [network.activate(row) for row in inputs.tolist()]
        np.testing.assert_allclose(mt.decode(ours)(inputs)[0], expected, rtol=1e-7, atol=1e-9)
        seen |= {node.activation for node in ours[0].nodes}
    assert len(seen) == len(activations)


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
