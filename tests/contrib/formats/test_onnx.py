import attrs
import numpy as np
import onnx
import onnxruntime
import pytest

import mutatis as mt
from mutatis_plugins.activations.codes import ACTIVATIONS, AGGREGATIONS
from tests.samples import ENCODINGS, graph, grown, untidy


@pytest.fixture
def run(tmp_path):
    def in_onnx_runtime(genome, inputs):
        """The outputs for some rows, which a recurrent model takes one by one."""
        mt.save(genome, path := tmp_path / "network.onnx")
        onnx.checker.check_model(path, full_check=True)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(path, options)
        inputs = np.asarray(inputs, genome.encoding.dtype or "float32")
        if not genome.encoding.recurrent:
            return session.run(["outputs"], {"inputs": inputs})[0]
        state, rows = np.zeros((1, session.get_inputs()[1].shape[1]), inputs.dtype), []
        for row in inputs:
            outputs, state = session.run(None, {"inputs": row[None], "state": state})
            rows.append(outputs[0])
        return np.array(rows)

    return in_onnx_runtime


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_every_activation_agrees_with_onnx_runtime(dtype, run):
    nodes = [{"id": 1 + place, "activation": name} for place, name in enumerate(ACTIVATIONS)]
    edges = [(0, node["id"], 1) for node in nodes]
    genome = graph(*edges, nodes=nodes, outputs=len(nodes), dtype=dtype)
    inputs = np.array([[-100, -13, -2, -0.5, 0, 0.25, 1, 3.5, 13, 100]]).T
    outputs, expected = run(genome, inputs), mt.decode(genome)[0](inputs)
    assert outputs.dtype == dtype
    exact = [dtype == "float64" and name != "gelu" for name in ACTIVATIONS]
    np.testing.assert_allclose(outputs, expected, rtol=1e-5, atol=1e-6)
    np.testing.assert_allclose(outputs[:, exact], expected[:, exact], rtol=1e-12, atol=1e-14)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", ["graph", "self-loops", "masked", "masked-recurrent"])
def test_untidy_networks_with_every_aggregation_agree_with_onnx_runtime(name, dtype, run, rng):
    encoding = attrs.evolve(ENCODINGS[name], dtype=dtype, input_offset=0.5, input_scale=2)
    population = untidy(encoding, 15, rng, activations=ACTIVATIONS[:5], aggregations=AGGREGATIONS)
    inputs = rng.normal(size=(4, encoding.inputs))
    for index, expected in enumerate(mt.decode(population)(inputs)):
        tolerance = 1e-5 if dtype == "float32" else 1e-12
        assert run(population[[index]], inputs) == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("name", ["flat-layers", "conv", "conv-narrow"])
def test_layers_and_convolutions_agree_with_onnx_runtime(name, run, rng):
    population, inputs = grown(ENCODINGS[name], 5, rng), ENCODINGS[name].sample_inputs(rng)
    for index, expected in enumerate(np.asarray(mt.decode(population)(inputs))):
        assert run(population[[index]], inputs) == pytest.approx(expected, abs=1e-5)


def test_a_kernel_too_large_to_make_is_refused_at_once(tmp_path, rng):
    genome = mt.encoding("conv", image=[9999, 9999, 9999], classes=9999).create(1, rng)
    with pytest.raises(mt.MutatisError, match="pass 2 GiB"):
        mt.save(genome, tmp_path / "large.onnx")
    with pytest.raises(mt.MutatisError, match="past the limit"):
        mt.decode(genome)[0]


def test_a_wide_sparse_layer_takes_room_in_proportion_to_its_edges(tmp_path, rng):
    width = 2000
    edges = [(i, width + i, rng.uniform(-1, 1)) for i in range(width)]
    genome = graph(*edges, inputs=width, outputs=width)
    mt.save(genome, tmp_path / "a.onnx")
    assert (tmp_path / "a.onnx").stat().st_size < 400 * width
    rows = rng.normal(size=(2, width)).astype(np.float32)
    (outputs,) = onnxruntime.InferenceSession(tmp_path / "a.onnx").run(None, {"inputs": rows})
    assert outputs == pytest.approx(mt.decode(genome)[0](rows), abs=1e-5)
