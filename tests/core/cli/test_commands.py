import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import mutatis as mt
from tests.samples import graph

EXPERIMENT = """
seed = 1
task = "user_code:fitness"
encoding = { name = "graph", inputs = 2, outputs = 1 }
evolution = { population = 20, evaluations = 200, direction = "minimize" }

[[steps]]
operator = "gaussian"
sigma_rel = { from = 0.12, to = 0.03, generations = 100 }

[[steps]]
one_of = { add_edge = { weight = 2, sigma = 0.5 }, "user_code:Split" = 1 }
probability = 0.2
repeat = 2
"""
USER_CODE = """
from mutatis_plugins.operators.split_edge import SplitEdge

class Split(SplitEdge):
    pass

def fitness(network, rng):
    print("chatter")
    return abs(network([1, 1])[0] - 0.5)
"""


@pytest.fixture
def files(cli):
    Path("study").mkdir()
    Path("study/user_code.py").write_text(USER_CODE)
    Path("study/experiment.toml").write_text(EXPERIMENT)
    mt.save(mt.concatenate([graph((0, 1)), graph((0, 1), (0, 7), (7, 1))]), "parents.json")
    yield
    sys.modules.pop("user_code", None)


def test_an_experiment_file_runs_the_code_beside_it_and_saves_the_champion(cli, files):
    summary = json.loads(cli("run", "study/experiment.toml", "--json", "--out", "out").stdout)
    assert (summary["evaluations"], summary["seed"], summary["solved"]) == (200, 1, False)
    champion = mt.decode(mt.load("out/champion.json"))[0]
    assert abs(champion([1, 1])[0] - 0.5) == summary["best_fitness"]
    assert mt.load("out/population.npz").digest() == summary["digest"]
    assert mt.evolve("study/experiment.toml").digest == summary["digest"]


def test_an_experiment_file_from_windows_reads_the_same(cli, files):
    Path("study/windows.toml").write_bytes(EXPERIMENT.replace("\n", "\r\n").encode("utf-8-sig"))
    assert mt.evolve("study/windows.toml").digest == mt.evolve("study/experiment.toml").digest


def test_a_drawn_seed_is_printed_and_repeats_the_run_in_a_new_folder(cli):
    first = cli("run", "xor", "--generations", 3, "--json")
    summary = json.loads(first.stdout)
    assert f"--seed {summary['seed']}" in first.stderr
    again = json.loads(
        cli(
            "run", "xor", "--generations", 3, "--json", "--seed", summary["seed"], "--workers", 1
        ).stdout
    )
    assert (again["digest"], again["generations"]) == (summary["digest"], 3)
    assert again["folder"] != summary["folder"]


def test_a_run_can_start_from_a_file(cli, files):
    Path("on.toml").write_text('task = "xor"\nstart = "xor.json"\nevolution.generations = 2')
    mt.save(graph((0, 2), inputs=2, max_edges=9), "xor.json")
    assert cli("run", "on.toml", "--out", "out").returncode == 0
    assert mt.load("out/champion.json").encoding.max_edges == 9


def test_mutate_keeps_a_parents_children_together_and_repeats(cli, files):
    arguments = "mutate", "parents.json", "--operator", "split_edge", "--children", 3, "--seed", 1
    summary = json.loads(cli(*arguments, "--out", "a.npz", "--json").stdout)
    assert [len(child.nodes) for child in mt.load("a.npz")] == [3, 3, 3, 4, 4, 4]
    assert [record["parent"] for record in summary["records"]] == [0, 0, 0, 1, 1, 1]
    assert cli(*arguments, "--out", "b.json").returncode == 0
    assert mt.load("a.npz") == mt.load("b.json")


def test_mutate_says_when_a_child_is_unchanged(cli, files):
    result = cli("mutate", "parents.json", "--operator", "remove_node", "--out", "a.json")
    assert "1 unchanged: no legal move (remove_node:" in result.stdout


def test_mutate_takes_presets_and_settings(cli, files):
    cli(
        "mutate", "parents.json", "--operator", "basic", "--set", "probability=1", "--out", "a.json"
    )
    assert len(mt.load("a.json")[0].nodes) == 3


def test_candidates_lists_edges_as_pairs_and_nodes_as_ids(cli, files):
    def moves(operator):
        return json.loads(
            cli("candidates", "parents.json", "--operator", operator, "--json").stdout
        )

    assert moves("remove_edge") == [[], [[0, 1], [7, 1], [0, 7]]]
    assert moves("remove_node") == [[], [7]]
    assert (
        "genome 1: 3 moves: 0→1, 7→1, 0→7"
        in cli("candidates", "parents.json", "--operator", "split_edge").stdout
    )


def test_check_lists_every_violation_and_exits_with_one(cli, files):
    assert cli("check", "parents.json").returncode == 0
    document = json.loads(Path("parents.json").read_text())
    document["genomes"][0]["edges"][0]["weight"] = 50
    document["genomes"][1]["edges"].append({"source": 1, "target": 7})
    Path("bad.json").write_text(json.dumps(document))
    result = cli("check", "bad.json", "--json")
    assert result.returncode == 1
    assert [(v["genome"], v["rule"]) for v in json.loads(result.stdout)["violations"]] == [
        (0, "bounds"),
        (1, "cycle"),
    ]


def test_plugins_describes_a_component(cli):
    assert "  sigma_base = 0.02\n" in cli("plugins", "gaussian").stdout
    assert "double-pole" in cli("plugins").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run xro", "unknown experiment 'xro'. Did you mean 'xor'"),
        ("run missing.toml", "cannot read missing.toml"),
        ("run parents.json", "not valid TOML"),
        ("run xor --set evolution.populaton=5", "Did you mean 'population'"),
        ("run xor --set population=5", "population belongs in evolution"),
        ("run xor --set steps.0.rate=5", "steps.0: gaussian: rate must be between 0 and 1"),
        ("run xor --set steps.7.rate=1", "must be a place from 0 to"),
        ("run xor --set steps.1.probabilty=1", "Did you mean 'probability'"),
        ("run xor --set encoding.inputs=3", "needs 2 inputs and 1 outputs"),
        ("run xor --set evolution.elites=1", "no room for children"),
        ("run xor --set evolution.confirm=1", "unknown setting 'confirm'"),
        ("run xor --set evolution.select=1", "select must be a name, or a table"),
        ("run xor --set task=nowhere:fitness", "No module named 'nowhere'"),
        ("run xor --set seed", "KEY=VALUE"),
        ("run xor --evaluations 5", "do not cover the first population"),
        ("run rastrigin --set steps=['add_edge']", "does not fit this flat encoding"),
        ("run xor --out study", "never overwritten"),
        ("run xor --out parents.json", "never overwritten"),
        ("mutate parents.json --operator gausian --out a.json", "Did you mean 'gaussian'"),
        ("mutate parents.json --operator gaussian --out parents.json", "exists already"),
        ("mutate parents.json --operator gaussian --out a.txt", "must end in one of .json, .npz"),
        ("mutate parents.json --operator gaussian --out no/a.json", "there is no folder"),
        (
            "mutate parents.json --operator gaussian --children 9999999999 --out a.json",
            "at most 16 GiB",
        ),
        ("check study/experiment.toml", "not valid JSON"),
        ("check study", "cannot read study"),
        ("plugins gausian", "Did you mean 'gaussian'"),
    ],
)
def test_a_users_error_exits_with_two_and_writes_nothing(cli, files, arguments, message):
    before = {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}
    result = cli(*arguments.split())
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
    assert {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")} == before


def test_only_the_first_use_says_that_it_compiles(tmp_path):
    mt.save(mt.encoding("flat", genes=1).encode([0]), tmp_path / "p.json")
    command = [sys.executable, "-m", "mutatis", "check", tmp_path / "p.json"]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    runs = [
        subprocess.run(command, env=environment, capture_output=True, check=True) for _ in range(2)
    ]
    assert [run.stderr.count(b"Compiling kernels") for run in runs] == [1, 0]


@pytest.mark.parametrize("terminal", [False, True])
def test_long_work_shows_its_progress_on_stderr(terminal, cli, monkeypatch):
    monkeypatch.setattr("mutatis.cli.feedback._SECONDS_BEFORE_A_BAR", 0)
    monkeypatch.setattr("mutatis.cli.feedback._SECONDS_BETWEEN_LINES", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.setenv("TERM", "xterm")
    result = cli("run", "rastrigin", "--generations", 4, "--json")
    assert "100%" in result.stderr
    assert ("━" in result.stderr) == terminal
    assert json.loads(result.stdout)["generations"] == 4
