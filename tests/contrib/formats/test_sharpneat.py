import math

import numpy as np
import pytest

import mutatis as mt

TEXT = """# Counts.
2\t1

acyclic

0\t2\t0.25
1\t7\t-1.5E+00
7\t2\t6

0\tLeakyReLU
"""
# From SharpNEAT's definitions.
FUNCTIONS = {
    "LeakyReLU": lambda x: max(x, 0.001 * x),
    "ReLU": lambda x: max(x, 0),
    "Logistic": lambda x: 1 / (1 + math.exp(-x)),
    "LogisticSteep": lambda x: 1 / (1 + math.exp(-4.9 * x)),
    "TanH": math.tanh,
    "ScaledELU": lambda x: (
        1.0507009873554805 * (x if x > 0 else 1.6732632423543772 * math.expm1(x))
    ),
    "Linear": lambda x: min(max(x, -1), 1),
    "Sine": lambda x: math.sin(2 * x),
    "Gaussian": lambda x: math.exp(-((2.5 * x) ** 2)),
    "BipolarSigmoid": lambda x: 2 / (1 + math.exp(-4.9 * x)) - 1,
}


@pytest.fixture
def load(tmp_path):
    def load_text(text, encoding="utf-8"):
        (tmp_path / "network.net").write_bytes(text.encode(encoding))
        return mt.load(tmp_path / "network.net")

    return load_text


def test_the_multiplexer_answers_all_2048_rows(shared_data):
    population = mt.load(shared_data / "sharpneat" / "binary11.net")
    assert (len(population[0].nodes), len(population[0].edges)) == (35, 121)
    rows = np.arange(2048)
    inputs = np.column_stack([np.ones(2048), rows[:, None] >> np.arange(11) & 1])
    outputs = mt.decode(population)(inputs).ravel()
    assert ((outputs > 0.5) == (rows >> (3 + (rows & 7)) & 1)).all()
    assert outputs[-1] == pytest.approx(1.0573858991, abs=1e-10)


def test_the_prey_catcher_gives_its_third_step(shared_data):
    population = mt.load(shared_data / "sharpneat" / "preycapture.net")
    assert (len(population[0].nodes), len(population[0].edges)) == (136, 416)
    assert mt.decode(population)[0](np.ones((3, 14)))[2] == pytest.approx(
        [2.663021, -0.016824, -0.016581, 1.110701], abs=1e-6
    )


def test_each_node_can_have_its_own_function(shared_data):
    genome = mt.load(shared_data / "sharpneat" / "example1.net")[0]
    assert [n.activation for n in genome.nodes[3:]] == [
        *["relu"] * 3,
        "sigmoid",
        "sigmoid",
        "gauss",
    ]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_function_computes_as_in_sharpneat(name, load):
    network, function = mt.decode(load(TEXT.replace("LeakyReLU", name)))[0], FUNCTIONS[name]
    for x in (-40, -0.3, 0.1, 2):
        assert network([1, x]) == pytest.approx(function(0.25 + 6 * function(-1.5 * x)), abs=1e-12)


def test_children_keep_to_what_sharpneat_has(load, rng):
    children = mt.Mutator("split_edge", mt.operator("gaussian", rate=1)).mutate(load(TEXT), rng)
    nodes = children.children[0].nodes[2:]
    assert {(node.bias, node.activation) for node in nodes} == {(0, "sharpneat_leaky_relu")}


def test_a_file_reads_the_same_however_an_editor_saved_it(load):
    clean = load(TEXT)
    assert load(TEXT.replace("\n", "\r\n"), "utf-8-sig") == clean
    assert load(TEXT.replace("\n\n", "\n")) == load(TEXT.replace("\n", " \n\n")) == clean
    assert load(TEXT.replace("\t", "  ").upper().rstrip()) == clean


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("acyclic", "cyclic 3", "cannot hold `cyclic 3`"),
        ("LeakyReLU", "ArcSinH", "cannot hold SharpNEAT's activation 'ArcSinH'"),
        ("0.25", "0,25", "line 6: expected a connection.*got '0 2 0,25'"),
        ("0\tLeakyReLU", "", "cut short"),
        ("ReLU", "ReLU\n7 1", "function 1, which is not listed"),
        ("ReLU", "ReLU\n7 0\n7 0", "node 7 is listed twice"),
        ("ReLU", "ReLU\n0 7 1", "line 11: expected"),
        ("0\t2\t", "2\t7\t", "form a cycle"),
        ("0\t2\t", "7\t0\t", "edge-into-input"),
        ("2\t1\n", "2\t900000\n", "At most 200,000 may be left out"),
    ],
)
def test_what_cannot_be_read_is_refused_with_the_cause(load, old, new, message):
    with pytest.raises(mt.MutatisError, match=f"(?s)network.net.*{message}"):
        load(TEXT.replace(old, new, 1))


@pytest.mark.parametrize(
    ("kind", "connections", "expected"),
    [
        ("acyclic", "0 1 2\n7 1 3", [FUNCTIONS["Logistic"](2), 0.5]),
        ("acyclic", "0 1 2\n8 7 1\n7 1 3\n7 2 3\n2 1 1", [FUNCTIONS["Logistic"](2), 0.5]),
        ("acyclic", "7 1 3", [0, 0]),
        ("cyclic 1", "0 1 2\n7 1 3", [FUNCTIONS["Logistic"](2 + 3 * 0.5), 0.5]),
    ],
)
def test_in_an_acyclic_network_a_node_that_no_input_reaches_sends_zero(
    kind, connections, expected, load
):
    network = mt.decode(load(f"1 2\n{kind}\n{connections}\n0 Logistic"))[0]
    assert network([[1], [1]])[-1] == pytest.approx(expected)
