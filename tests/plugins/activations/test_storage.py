import json
import pickle
import subprocess
import sys

import attrs
import numpy as np
import pytest

import mutatis as mt
from mutatis.extension import activation
from tests import own_functions as own
from tests.own_functions import POINTS, one_output_each

MODULE = """
from mutatis.extension import activation

@activation
def halved(x, xp):
    return x / 2

def doubled(x, xp):
    return 2 * x
"""


def naming(reference, path):
    """A file of one genome, whose output has the activation of this name."""
    encoding = {"name": "graph", "inputs": 1, "outputs": 1, "output_activation": reference}
    genomes = [{"edges": [{"source": 0, "target": 1}]}]
    path.write_text(json.dumps({"format": "mutatis/1", "encoding": encoding, "genomes": genomes}))
    return path


@pytest.mark.parametrize("suffix", [".json", ".npz"])
def test_files_store_functions_by_name(suffix, tmp_path):
    local = activation(lambda x, xp: 3 * x, name="Tripled")
    population = one_output_each([own.sinc, local, own.mish], aggregation=own.rms)
    mt.save(population, path := tmp_path / f"a{suffix}")
    loaded = mt.load(path)
    assert loaded == population == mt.from_payload(mt.to_payload(population))
    assert [node.activation for node in loaded[0].nodes[1:]] == ["sinc", "tripled", "mish"]
    np.testing.assert_array_equal(mt.decode(loaded)(POINTS), mt.decode(population)(POINTS))


def test_a_file_that_names_a_missing_activation_is_refused_by_that_name(tmp_path):
    with pytest.raises(mt.MutatisError, match="the activation 'lost:wavy' is not installed"):
        mt.load(naming("lost:wavy", tmp_path / "a.json"))


@pytest.mark.parametrize("reference", ["unread:halved", "math:atan"])
def test_a_file_neither_imports_a_module_nor_picks_unmarked_code(reference, install, tmp_path):
    install("unread", {}, unread=MODULE.replace("halved", "unseen"))
    with pytest.raises(mt.MutatisError, match="is not installed"):
        mt.load(naming(reference.replace("halved", "unseen"), tmp_path / "a.json"))
    assert "unread" not in sys.modules


@pytest.mark.parametrize(("name", "wanted"), [("halved", 2), ("twice", 8)])
def test_an_installed_activation_needs_only_its_name(name, wanted, install, tmp_path):
    entries = {"halved": "shapes:halved", "twice": "shapes:doubled"}
    install("shapes", {"activations": entries}, shapes=MODULE)
    population = mt.load(naming(name, tmp_path / "a.json"))
    assert mt.decode(population)([4]).item() == wanted
    assert population.encoding.describe()["activations"] == [name]


def test_a_command_opens_such_a_file_once_its_user_names_the_module(cli, install, tmp_path):
    install("script", {}, script=MODULE.replace("halved", "scripted"))
    arguments = "convert", naming("__main__:scripted", tmp_path / "a.json"), "a.py"
    assert "--import MODULE" in cli(*arguments).stderr
    assert "--import scrip: ModuleNotFoundError" in cli("--import", "scrip", *arguments).stderr
    assert cli("--import", "script.py", *arguments).returncode == 0
    assert "return x / 2.0" in (tmp_path / "a.py").read_text()


def test_a_change_to_another_setting_keeps_the_codes():
    before = mt.encoding("graph", inputs=1, outputs=1, activation_pool=[own.softsign, own.mish])
    after = attrs.evolve(before, activation_pool=["mish"], output_activation=own.window)
    assert after.activation_names == (*before.activation_names, "window")


def test_functions_travel_with_a_pickle_to_a_process_that_never_defined_them(tmp_path):
    slope = 3
    functions = [
        activation(lambda x, xp: slope * x, name="steep"),
        activation(lambda x: max(x, slope), name="floored"),
    ]
    population = one_output_each(functions)
    assert pickle.loads(pickle.dumps(population)).encoding == population.encoding
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer)([2]).tolist())"
    packed = pickle.dumps(mt.decode(population[0]))
    done = subprocess.run([sys.executable, "-c", code], input=packed, capture_output=True)
    assert done.stdout.decode().strip() == "[6.0, 3.0]", done.stderr.decode()


def test_workers_and_resumed_runs_compute_the_same_function(tmp_path):
    @activation
    def bent(x, xp):
        return x + xp.abs(x) / 2

    def fitness(network, rng):
        return -abs(network([1.0]).item() - 0.3)

    encoding = mt.encoding("graph", inputs=1, outputs=1, output_activation=bent)
    settings = {"seed": 1, "population": 12}
    whole = mt.evolve(fitness, encoding, generations=4, **settings)
    mt.evolve(fitness, encoding, generations=2, out=tmp_path / "run", workers=2, **settings)
    resumed = mt.resume(tmp_path / "run", task=fitness, generations=4)
    assert resumed.champion == whole.champion
