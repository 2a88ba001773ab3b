import numpy as np
import pytest

import mutatis as mt
from tests import oracles
from tests.samples import WIRED, graph, grown, untidy

pytestmark = pytest.mark.bounds


@pytest.mark.parametrize("name", ["graph", "self-loops", "masked", "masked-recurrent"])
@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 2e-5), ("float64", 1e-12)])
@pytest.mark.parametrize("rows", [1, 5])
def test_networks_agree_with_a_naive_evaluator(name, dtype, tolerance, rows, rng):
    settings = WIRED[name].describe() | {"dtype": dtype}
    encoding = mt.encoding(settings.pop("name"), **settings)
    functions = {
        "activations": list(oracles.ACTIVATIONS),
        "aggregations": list(oracles.AGGREGATIONS),
    }
    population = untidy(encoding, 60, rng, **functions)
    inputs = rng.uniform(-2, 2, (rows, encoding.inputs))
    expected = [oracles.evaluate(genome, inputs) for genome in population]
    outputs = mt.decode(population)(inputs)
    assert outputs.dtype == dtype
    np.testing.assert_allclose(outputs, expected, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("name", ["graph", "recurrent"])
def test_every_way_to_call_gives_the_same_bits(name, rng):
    networks = mt.decode(grown(WIRED[name], 300, rng))
    inputs = rng.uniform(-1, 1, (300, 150, 2))
    together = networks(inputs)
    assert together.shape == (300, 150, 2)
    for _ in range(2):
        stepped = np.stack([networks.step(inputs[:, row]) for row in range(150)], axis=1)
        np.testing.assert_array_equal(stepped, together)
        networks.reset()
    alone = networks[299]
    np.testing.assert_array_equal(alone(inputs[299]), together[299])
    np.testing.assert_array_equal([alone.step(row) for row in inputs[299]], together[299])
    np.testing.assert_array_equal(networks(inputs[299])[299], together[299])
    np.testing.assert_array_equal(networks(inputs[299, 0])[299], together[299, 0])


@pytest.mark.parametrize("name", ["tanh", "sigmoid"])
def test_the_float32_functions_are_accurate_at_every_size(name):
    inputs = np.outer([-1, 1], np.geomspace(1e-20, 70, 5000)).astype(np.float32).reshape(-1, 1)
    network = mt.decode(graph((0, 1, 1.0), output_activation=name))[0]
    exact = (
        np.tanh(inputs.astype(float)) if name == "tanh" else 1 / (1 + np.exp(-inputs.astype(float)))
    )
    np.testing.assert_allclose(network(inputs), exact, rtol=1e-6)
    np.testing.assert_array_equal(network([[np.inf], [np.nan]]), [[1], [np.nan]])


def test_a_node_with_no_input_is_still_evaluated():
    nodes = [{"id": 5, "bias": 0.5, "activation": "identity"}, {"id": 1, "activation": "identity"}]
    assert mt.decode(graph((5, 1, 2.0), (0, 1, 1.0), nodes=nodes))([1]).item() == 2.0


def test_inputs_are_offset_and_scaled():
    edges = (0, 2, 1.0), (1, 2, 1.0)
    population = graph(
        *edges, inputs=2, output_activation="identity", input_offset=[1, 10], input_scale=[2, 5]
    )
    assert mt.decode(population)([5, 25]).item() == 2 + 3


def test_a_flat_genome_with_layers_is_a_perceptron(rng):
    population = mt.encoding("flat", layers=[3, 4, 5, 2], dtype="float64").create(6, rng)
    inputs = rng.normal(size=(9, 3))
    for genes, outputs in zip(
        mt.decode(population, "array"), mt.decode(population)(inputs), strict=True
    ):
        last, first, second, last_bias, first_bias, second_bias = np.split(
            genes, np.cumsum([10, 12, 20, 2, 4])
        )
        hidden = np.tanh(
            np.tanh(inputs @ first.reshape(4, 3).T + first_bias) @ second.reshape(5, 4).T
            + second_bias
        )
        np.testing.assert_allclose(outputs, np.tanh(hidden @ last.reshape(2, 5).T + last_bias))


def test_a_recurrent_flat_genome_remembers():
    population = mt.encoding(
        "flat", layers=[1, 1], recurrent=True, output_activation="identity"
    ).encode([1, 0.5, 0])
    assert mt.decode(population)([[4], [0], [0]]).ravel().tolist() == [4, 2, 1]


def test_mistakes_name_their_cause(rng):
    with pytest.raises(
        mt.MutatisError, match=r"shape \(rows, 1\) or \(1, rows, 1\) or \(1,\), got \(4, 2\)"
    ):
        mt.decode(graph((0, 1)))(np.ones((4, 2)))
    with pytest.raises(mt.MutatisError, match="use the decoder 'recurrent'"):
        mt.decode(graph((0, 1), recurrent=True), "feed-forward")
    with pytest.raises(mt.MutatisError, match="not networks"):
        mt.decode(mt.encoding("flat", genes=3).create(1, rng), "feed-forward")
