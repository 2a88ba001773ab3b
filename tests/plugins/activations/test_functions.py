import math
import threading

import attrs
import neat
import numpy as np
import pytest

import mutatis as mt
from mutatis.extension import activation, aggregation
from mutatis_contrib.formats.neat_python import ACTIVATION_NAMES
from mutatis_plugins.activations.codes import ACTIVATIONS, AGGREGATIONS
from mutatis_plugins.activations.standard import STANDARD_ACTIVATIONS
from mutatis_plugins.encodings.graph import Graph
from tests import oracles
from tests import own_functions as own
from tests.own_functions import POINTS, every_fan_in, one_output_each

DTYPES = pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-5), ("float64", 1e-12)])
THEIRS = neat.activations.ActivationFunctionSet()
BUILT_IN = oracles.ACTIVATIONS | {ours: THEIRS.get(name) for name, ours in ACTIVATION_NAMES.items()}


def expected(functions):
    return [[function(x) for function in functions] for x in POINTS.ravel().tolist()]


def test_the_codes_that_files_store_never_change():
    assert " ".join(ACTIVATIONS) == (
        "identity tanh sigmoid relu leaky_relu gelu elu selu clamped abs hat square cube "
        "neat_sigmoid neat_tanh neat_sin neat_gauss neat_lelu neat_softplus neat_inv neat_log "
        "neat_exp sin gauss sharpneat_leaky_relu"
    )
    assert " ".join(AGGREGATIONS) == "sum product max min maxabs mean median"


@DTYPES
def test_every_built_in_activation_computes_its_definition(dtype, tolerance):
    outputs = mt.decode(one_output_each(ACTIVATIONS, dtype=dtype)[0])(POINTS)
    wanted = expected([BUILT_IN[name] for name in ACTIVATIONS])
    np.testing.assert_allclose(outputs, wanted, rtol=tolerance, atol=tolerance)


@DTYPES
def test_users_activations_compute_their_definitions(dtype, tolerance):
    twins = own.ACTIVATIONS | {own.sinc: lambda x: np.sinc(x / np.pi)}
    network = mt.decode(one_output_each(twins, dtype=dtype)[0])
    outputs = network(POINTS)
    np.testing.assert_allclose(outputs, expected(twins.values()), rtol=tolerance, atol=tolerance)
    np.testing.assert_array_equal([network.step(row) for row in POINTS], outputs)


def test_an_activation_can_be_called_on_an_array():
    twins = own.ACTIVATIONS | {each: BUILT_IN[each.name] for each in STANDARD_ACTIVATIONS}
    for function, twin in twins.items():
        np.testing.assert_allclose(function(POINTS), expected([twin]), atol=1e-12, rtol=1e-12)


@DTYPES
@pytest.mark.parametrize("function", [*own.AGGREGATIONS, own.spread], ids=lambda each: each.name)
def test_users_aggregations_compute_their_definitions(function, dtype, tolerance, rng):
    twin = own.AGGREGATIONS.get(function, lambda terms: np.ptp(terms or [0]))
    rows = rng.normal(size=(3, 4))
    wanted = [[twin(row[:count]) for count in range(5)] for row in rows.tolist()]
    outputs = mt.decode(every_fan_in(function, dtype=dtype)[0])(rows)
    np.testing.assert_allclose(outputs, wanted, atol=tolerance)
    assert [function(rows[0, :count]) for count in range(5)] == pytest.approx(wanted[0])


def test_the_float32_exponential_is_accurate_until_it_overflows():
    both = [activation(lambda x, xp, f=f: getattr(xp, f)(x), name=f) for f in ("exp", "expm1")]
    network = mt.decode(one_output_each(both)[0])
    inputs = np.linspace(-87, 88.7, 20_001, dtype=np.float32)[:, None]
    exact = np.hstack([np.exp(inputs.astype(float)), np.expm1(inputs.astype(float))])
    np.testing.assert_allclose(network(inputs), exact, rtol=1e-6)
    np.testing.assert_array_equal(
        network([[89], [np.inf], [-105], [-np.inf], [np.nan]]),
        [[np.inf] * 2, [np.inf] * 2, [0, -1], [0, -1], [np.nan] * 2],
    )


def careful(x, xp):
    try:
        return 1 / x if x else 7.0
    except Exception:
        return 0.0


@pytest.mark.parametrize(
    ("function", "wanted"),
    [
        (lambda x, xp: x if x > 0 else 7.0, [7, 2]),
        (lambda x, xp: max(x, 1), [1, 2]),
        (lambda x, xp: math.hypot(x, 0) + xp.exp(0 * x), [1, 3]),
        (lambda x, xp: np.where(x > 0, x, 7), [7, 2]),
        (lambda x, xp: np.arctan(x), [0, math.atan(2)]),
        (lambda x, xp: round(x) + x.is_integer(), [1, 3]),
        (careful, [7, 0.5]),
        (math.atan, [0, math.atan(2)]),
        (np.arctan, [0, math.atan(2)]),
        (lambda x, slope=3: slope * x, [0, 6]),
    ],
)
def test_a_function_that_cannot_be_traced_still_runs(function, wanted):
    network = mt.decode(one_output_each([activation(function, name="mine")])[0])
    assert network([[0], [2]]).ravel() == pytest.approx(wanted)


def test_noise_in_an_activation_is_drawn_each_time(rng):
    noisy = activation(lambda x, xp: x + rng.normal(), name="noisy")
    outputs = mt.decode(one_output_each([noisy])[0])(np.zeros((200, 1)))
    assert outputs.std() == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("error", [OverflowError, KeyboardInterrupt])
def test_what_plain_python_raises_reaches_the_caller(error):
    @activation
    def touchy(x):
        if x > 1:
            raise error
        return x

    networks = mt.decode(one_output_each([touchy]))
    for call in (networks, networks.step, networks[0], networks[0].step):
        with pytest.raises(error) as caught:
            call([2])
        assert caught.value.__notes__ == ["Raised by the activation 'touchy'."]
        assert call([0.5]).item() == 0.5


def test_plain_python_runs_on_several_threads_at_once(rng):
    population = mt.encoding("graph", inputs=1, outputs=1, output_activation=own.sinc).create(
        400, rng
    )
    rows = rng.normal(size=(200, 1)).astype(np.float32)
    results = []
    threads = [
        threading.Thread(target=lambda: results.append(mt.decode(population)(rows))) for _ in "ab"
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    weights, biases = population.tables["edges"]["weight"], population.tables["nodes"]["bias"][1::2]
    wanted = np.sinc((weights[:, None] * rows.T + biases[:, None]) / np.pi)
    np.testing.assert_allclose(np.squeeze(results), [wanted] * 2, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("graph", {"inputs": 2, "outputs": 1, "wiring": "layers", "hidden": [2]}),
        ("masked", {"layers": [2, 2, 1], "wiring": "layers"}),
        ("flat", {"layers": [2, 2, 1]}),
    ],
)
def test_every_network_encoding_takes_a_function(name, settings, rng):
    twin = activation(lambda x, xp: xp.maximum(0, x), name="twin")
    outputs = []
    for function in (twin, "relu"):
        encoding = mt.encoding(name, **settings, hidden_activation=function)
        population = encoding.create(9, np.random.default_rng(1))
        outputs.append(mt.decode(population)([[1, -2], [0.5, 3]]))
    np.testing.assert_array_equal(*outputs)


def adding(name):
    @attrs.frozen(kw_only=True)
    class WithOneMore(Graph):
        def define_tables(self):
            nodes, edges = super().define_tables().values()
            column = nodes.columns["activation"]
            longer = {"activation": attrs.evolve(column, labels=(*column.labels, name))}
            return {"nodes": attrs.evolve(nodes, columns=nodes.columns | longer), "edges": edges}

    nodes, edges = [{"id": 1, "activation": name}], [{"source": 0, "target": 1}]
    return WithOneMore(inputs=1, outputs=1).encode({"nodes": nodes, "edges": edges})


def test_an_activation_that_a_subclass_adds_by_name_is_computed_or_refused():
    assert mt.decode(adding("softsign"))([3]).item() == 0.75
    with pytest.raises(mt.MutatisError, match="the activation 'unheard_of' is not installed"):
        mt.decode(adding("unheard_of"))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"output_activation": "tahn"}, "output_activation: .*'tahn'.*Did you mean 'tanh'"),
        ({"output_activation": 3}, "output_activation must be a name or a function, got 3"),
        ({"output_activation": lambda x, xp: x}, "needs one of up to 60 letters.*<lambda>"),
        ({"output_activation": math.tanh}, "'tanh'.*my_tanh"),
        ({"output_activation": own.rms}, "the aggregation 'rms' is no activation"),
        ({"aggregation": "summ"}, "aggregation: .*Did you mean 'sum'"),
        ({"input_names": ["a", "b"]}, "input_names has 2 names, for 1 inputs"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(mt.MutatisError, match=message):
        mt.encoding("graph", inputs=1, outputs=1, **settings)


def test_two_functions_cannot_share_a_name_in_one_encoding():
    pool = [activation(lambda x, xp, k=k: k * x, name="line") for k in (1, 2)]
    with pytest.raises(mt.MutatisError, match="two different activations have the name 'line'"):
        mt.encoding("graph", inputs=1, outputs=1, activation_pool=pool)


def test_a_faulty_function_is_named():
    with pytest.raises(mt.PluginError, match=r"'two' takes \(total, term\). It must take"):
        aggregation(lambda total, term: total, name="two")
    faults = {"Did you mean 'tanh'": lambda x, xp: xp.tahn(x), "got None": lambda x, xp: None}
    for message, function in faults.items():
        with pytest.raises(mt.PluginError, match=f"the activation 'faulty' fails.*{message}"):
            mt.decode(one_output_each([activation(function, name="faulty")]))
