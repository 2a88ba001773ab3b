"""Every form that tracing gives a function agrees with the decoder."""

import ctypes
import runpy
import shutil
import subprocess

import attrs
import numpy as np
import onnxruntime
import pytest
import torch

import mutatis as mt
from mutatis.extension import activation, as_networks
from mutatis_plugins.activations.codes import ACTIVATIONS, AGGREGATIONS
from tests import own_functions as own
from tests.own_functions import POINTS, every_fan_in, one_output_each
from tests.samples import ENCODINGS, graph, untidy

STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-O1"]


def in_python(genome, rows, folder):
    mt.save(genome, folder / "network.py")
    names = runpy.run_path(folder / "network.py")
    if genome.encoding.recurrent:
        names["network"](rows[0].tolist())
        names["reset"]()
    outputs = [names["network"](row) for row in rows.tolist()]
    assert all(type(row) is list for row in outputs)
    return outputs


def built(genome, folder):
    if not shutil.which("cc"):
        pytest.skip("there is no C compiler")
    mt.save(genome, folder / "network.c")
    library = folder / f"{genome.digest()}.so"
    command = ["cc", *STRICT, "-shared", "-fPIC", folder / "network.c", "-o", library, "-lm"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert not done.returncode, done.stderr
    return ctypes.CDLL(library)


def in_c(genome, rows, folder):
    library, outputs = built(genome, folder), np.zeros((len(rows), genome.encoding.ports[1]))
    rows = np.array(rows, float)
    if genome.encoding.recurrent:
        library.network(rows[0].ctypes, outputs[0].ctypes)
        library.network_reset()
    for row, results in zip(rows, outputs, strict=True):
        library.network(row.ctypes, results.ctypes)
    return outputs


def in_onnx(genome, rows, folder):
    mt.save(genome, folder / "network.onnx")
    session = onnxruntime.InferenceSession(folder / "network.onnx")
    return session.run(None, {"inputs": rows.astype(genome.encoding.dtype)})[0]


def in_torch(genome, rows, folder):
    return mt.decode(genome, "torch")(rows)[0]


SOURCE = pytest.mark.parametrize("form", [in_python, in_c])
EVERY_FORM = pytest.mark.parametrize("form", [in_python, in_c, in_onnx, in_torch])


def assert_agrees(form, genome, rows, folder, tolerance=None):
    tolerance = tolerance or (1e-11 if genome.encoding.dtype == "float64" else 1e-5)
    wanted = mt.decode(genome)(rows)[0]
    np.testing.assert_allclose(form(genome, rows, folder), wanted, rtol=tolerance, atol=tolerance)


@EVERY_FORM
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_every_activation_agrees(form, dtype, tmp_path):
    genome = one_output_each([*ACTIVATIONS, *own.ACTIVATIONS], dtype=dtype)
    assert_agrees(form, genome, POINTS, tmp_path, 1e-5 if form is in_onnx else None)


@EVERY_FORM
@pytest.mark.parametrize("name", [*AGGREGATIONS, *own.AGGREGATIONS], ids=str)
def test_every_aggregation_agrees_at_every_fan_in(form, name, tmp_path, rng):
    assert_agrees(form, every_fan_in(name, dtype="float64"), rng.normal(size=(5, 4)), tmp_path)


@SOURCE
def test_infinities_and_nans_come_out_as_from_the_decoder(form, tmp_path):
    bare = [
        activation(lambda x, xp, name=name: getattr(xp, name)(x), name=f"bare_{name}")
        for name in ("exp", "expm1", "log", "log1p", "sqrt", "sin", "cos", "floor")
    ]
    bare.append(activation(lambda x, xp: 1 / x + x / x, name="quotients"))
    bare.append(activation(lambda x, xp: x**-2.5 + xp.minimum(x, np.inf), name="root"))
    bare.append(activation(lambda x, xp: x**111, name="odd_power"))
    genome = one_output_each([*bare, "relu", "clamped", "sigmoid"], dtype="float64")
    rows = np.array([[-np.inf, -800, -2, -1, 0, 800, np.inf, np.nan]]).T
    assert_agrees(form, genome, rows, tmp_path)


@SOURCE
@pytest.mark.parametrize("name", ["graph", "self-loops", "masked", "masked-recurrent"])
@pytest.mark.parametrize("hidden", [6, 400])
def test_untidy_networks_agree_written_out_and_in_tables(form, name, hidden, tmp_path, rng):
    settings = {"activations": [own.softsign], "aggregations": [own.fading], "dtype": "float64"}
    if hidden > 6:
        settings |= {"layers": (600, 3, 2)} if "masked" in name else {"outputs": 200}
    inputs = attrs.evolve(ENCODINGS[name], **settings).inputs
    settings |= {"input_offset": rng.normal(size=inputs), "input_scale": -2}
    encoding = attrs.evolve(ENCODINGS[name], **settings)
    functions = {"activations": ["tanh", "softsign"], "aggregations": encoding.aggregation_names}
    population = untidy(encoding, 4 if hidden == 6 else 1, rng, most_hidden=hidden, **functions)
    for index in range(len(population)):
        assert_agrees(form, population[[index]], rng.normal(size=(5, inputs)), tmp_path)


@SOURCE
def test_a_large_perceptron_compiles(form, tmp_path, rng):
    genome = mt.encoding("flat", layers=[3000, 20, 2], dtype="float32").create(1, rng)
    assert_agrees(form, genome, rng.normal(size=(2, 3000)), tmp_path)


@SOURCE
@pytest.mark.parametrize("inputs", [1, 600])
def test_a_network_with_no_edges_compiles(form, inputs, tmp_path):
    genome = graph(inputs=inputs, nodes=[{"id": inputs, "bias": 0.5}])
    assert_agrees(form, genome, np.ones((1, inputs)), tmp_path)


@pytest.mark.parametrize("spare", [0, 600])
def test_input_names_stay_text(spare, tmp_path):
    names = [
        '"""\nraise SystemExit',
        "*/ #error /*",
        "ends in \\",
        "??/",
        "größe\u202e\r",
        "{0}",
        "",
    ]
    names += ["more"] * spare
    edges = [(place, len(names)) for place in range(len(names))]
    genome = graph(*edges, inputs=len(names), input_names=names)
    for form in (in_python, in_c):
        assert_agrees(form, genome, np.full((1, len(names)), 0.001), tmp_path)
    assert runpy.run_path(tmp_path / "network.py")["INPUT_NAMES"] == names
    stored = (ctypes.c_char_p * len(names)).in_dll(built(genome, tmp_path), "network_input_names")
    assert [name.decode() for name in stored] == names


@SOURCE
def test_a_function_may_have_any_name(form, tmp_path):
    names = ("double", "lambda", "network", "exp", "math", "x")
    genome = one_output_each([activation(lambda x, xp: xp.exp(-abs(x)), name=n) for n in names])
    assert_agrees(form, genome, POINTS, tmp_path)


def test_the_python_file_needs_nothing_installed_and_checks_its_inputs(tmp_path):
    mt.save(graph((0, 1), output_activation="gauss"), path := tmp_path / "network.py")
    assert [line for line in path.read_text().splitlines() if "import" in line] == ["import math"]
    with pytest.raises(ValueError, match="takes a list of 1, got 2"):
        runpy.run_path(path)["network"]([1, 2])


@EVERY_FORM
@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"output_activation": own.sinc}, "the activation 'sinc'"),
        ({"aggregation": own.spread}, "the aggregation 'spread'"),
    ],
)
def test_plain_python_is_refused_by_name(form, settings, named, tmp_path):
    with pytest.raises(mt.MutatisError, match=f"{named} cannot be exported"):
        form(graph((0, 1), **settings), POINTS, tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("setting", ["output_activation", "aggregation"])
def test_neat_python_refuses_a_function_that_it_lacks(setting, tmp_path):
    function = own.rms if setting == "aggregation" else own.softsign
    with pytest.raises(mt.MutatisError, match=f"{function.name}, which neat-python lacks"):
        mt.save(graph((0, 1), **{setting: function}), tmp_path / "a.json", format="neat-python")


def test_torch_modules_serve_a_task_as_networks():
    genome = one_output_each(["tanh", own.softsign])
    outputs = as_networks(mt.decode(genome, "torch"))(POINTS)
    np.testing.assert_allclose(outputs, mt.decode(genome)(POINTS), atol=1e-6, strict=True)


def test_gradients_pass_through_every_activation():
    functions = [*ACTIVATIONS, own.softsign, own.mish, own.special]
    module = mt.decode(one_output_each(functions, dtype="float64")[0], "torch")
    smooth = torch.tensor([[-1.7], [-0.3], [0.4], [2.2]], dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(module, smooth)
    module(torch.tensor([[-1000.0], [0.0], [1000.0]])).sum().backward()
    assert module.weights.grad.isfinite().all()
