"""No run uses another's code or an old score, and no command loses what was there."""

import importlib
import json
import os
import shutil
import stat
import sys
from pathlib import Path

import attrs
import numpy as np
import pytest

import mutatis as mt
from mutatis.experiments import lifecycle
from mutatis.experiments.configuration import read_configuration
from mutatis.experiments.experiment import set_up
from mutatis.extension import Task, discovery
from mutatis.extension.settings import path, setting
from tests import ROOT

FLAT = mt.encoding("flat", genes=3)
SMALL = {"seed": 1, "population": 8, "generations": 3}
EXPERIMENT = """
seed = 1
task = "fit:fitness"
steps = ["gaussian"]
encoding = { name = "flat", genes = 3 }
evolution = { population = 8, generations = 3 }
"""
FIT = """
from fit_level import LEVEL

def fitness(genes, rng):
    return LEVEL - abs(genes).max() / 10
"""


@pytest.fixture(autouse=True)
def _own_process(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    for name in ("fit", "fit_level", "myenvs"):
        sys.modules.pop(name, None)


def project(name, level):
    Path(name).mkdir(exist_ok=True)
    Path(name, "exp.toml").write_text(EXPERIMENT)
    Path(name, "fit.py").write_text(FIT)
    Path(name, "fit_level.py").write_text(f"LEVEL = {level}")
    return Path(name, "exp.toml")


def level(result):
    return np.ceil(result.best_fitness)


def contents(folder):
    files = (each for each in Path(folder).rglob("*") if each.is_file() and each.name != ".lock")
    return {each: each.read_bytes() for each in files}


def test_each_experiment_runs_its_own_modules_as_they_are_now():
    a, b = project("a", 10), project("b", 20)
    assert [level(mt.evolve(each)) for each in (a, b, a)] == [10, 20, 10]
    assert level(mt.evolve(project("a", 30))) == 30


def test_an_experiment_does_not_borrow_a_module_from_the_one_before():
    mt.evolve(project("a", 10))
    b = project("b", 20)
    Path("b/fit_level.py").unlink()
    with pytest.raises(mt.MutatisError, match="No module named 'fit_level'"):
        mt.evolve(b)


def test_a_name_with_no_file_means_the_present_folders_module():
    mt.evolve(project("a", 10))
    project(".", 20)
    assert level(mt.evolve("fit:fitness", FLAT, **SMALL)) == 20


@pytest.mark.parametrize(
    ("file", "text"), [("fit_level.py", "LEVEL = 11"), ("fit.py", FIT.replace("L -", "L - 88 -"))]
)
def test_an_edited_fitness_has_the_population_and_the_champion_scored_again(file, text):
    mt.evolve(project("a", 99), out="run")
    Path("a", file).write_text(text)
    with pytest.raises(mt.MutatisError, match=r"has changed.*scored again.*budget is spent"):
        mt.resume("run")
    assert level(mt.resume("run", generations=5)) == 11


def test_scoring_again_never_passes_a_budget_of_evaluations():
    mt.evolve(project("a", 99), generations=None, evaluations=30, out="run")
    project("a", 11)
    with pytest.raises(mt.MutatisError, match="budget is spent"):
        mt.resume("run")


def test_a_checkpoint_of_format_1_stays_void_until_another_replaces_it(monkeypatch):
    with monkeypatch.context() as first_release:
        first_release.setattr(lifecycle, "_scorer", lambda record: record["experiment"]["task"])
        mt.evolve(project("a", 99), out="run")
    old = Path("run/checkpoint.npz").read_bytes()
    Path("a/fit.py").write_text(FIT.replace("L -", "L - 88 -"))
    for generations in (5, 6):
        assert level(mt.resume("run", generations=generations)) == 11
        Path("run/checkpoint.npz").write_bytes(old)


def _at(height):
    return lambda genes, rng: height[0] - abs(genes).max() / 10


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (lambda genes, rng: 98.5, lambda genes, rng: 10.5),
        (_at([99]), _at([11])),
        (_at(np.array([99])), _at(np.array([11]))),
    ],
)
def test_another_lambda_is_scored_again_and_the_same_one_is_not(first, second):
    for name in ("same", "other"):
        mt.evolve(first, FLAT, "gaussian", out=name, **SMALL)
    whole = mt.evolve(first, FLAT, "gaussian", **SMALL | {"generations": 5})
    assert mt.resume("same", task=first, generations=5).summary() == whole.summary()
    assert level(mt.resume("other", task=second, generations=5)) == 11


def test_a_tensor_that_a_fitness_holds_counts_as_its_data():
    torch = pytest.importorskip("torch")
    mt.evolve(_at(torch.tensor([99, 0])), FLAT, "gaussian", out="run", **SMALL)
    assert level(mt.resume("run", task=_at(torch.tensor([11, 0])), generations=5)) == 11


def test_an_edit_to_a_task_that_is_installed_as_editable_is_noticed(install):
    source = "def fitness(genes, rng): return {} - abs(genes).max() / 10"
    site = install("own", {"tasks": {"own": "own_task:fitness"}}, own_task=source.format(9))
    mt.evolve("own", FLAT, "gaussian", out="run", **SMALL)
    (site / "own_task.py").write_text(source.format(-11))
    importlib.reload(sys.modules["own_task"])
    assert level(mt.resume("run", generations=5)) == -11


def test_a_notebooks_own_modules_are_left_alone():
    sys.path.insert(0, "")
    mt.evolve(project(".", 10))
    module = sys.modules["fit"]
    Path("other").mkdir()
    Path("other/exp.toml").write_text('task = "xor"\nevolution.generations = 1')
    mt.evolve("other/exp.toml")
    assert sys.modules["fit"] is module


def test_a_count_of_calls_is_no_change_to_a_fitness():
    calls = [0]

    def counting(genes, rng):
        calls[0] += 1
        return genes[0]

    mt.evolve(counting, FLAT, "gaussian", out="run", **SMALL)
    whole = mt.evolve(counting, FLAT, "gaussian", **SMALL | {"generations": 5})
    assert mt.resume("run", task=counting, generations=5).summary() == whole.summary()
    project("a", 1)
    assert _compare({"task": [counting]}).runs == _compare({"task": [counting]}).runs


@pytest.mark.parametrize("is_old", [False, True])
def test_a_copied_project_resumes_with_its_own_module(is_old, monkeypatch):
    mt.evolve(project("a", 99), out="a/runs/one")
    if is_old:
        record = json.loads(Path("a/runs/one/run.json").read_text())
        Path("a/runs/one/run.json").write_text(
            json.dumps({k: v for k, v in record.items() if k not in ("folder", "code", "types")})
        )
    shutil.copytree("a", "copy", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copytree("a/runs/one", "elsewhere/alone")
    project("copy", 11)
    assert level(mt.resume("elsewhere/alone", generations=5)) == 99
    monkeypatch.chdir("copy")
    assert level(mt.resume("runs/one", generations=5)) == 11


@attrs.frozen(kw_only=True, eq=False)
class Weighted(Task):
    weights: object = None
    more: object = None

    def evaluate(self, population, seeds):
        assert (self.weights.dtype, type(self.more["pair"])) == (np.float32, tuple)
        return mt.decode(population) @ (2 * self.weights) * self.more["scales"][0].sum()


def test_arrays_and_tuples_in_settings_come_back_as_they_were():
    task = Weighted(weights=np.float32([0.1, 2, 3]), more={"pair": (1, 2), "scales": [np.ones(2)]})
    mt.evolve(task, FLAT, "gaussian", out="run", **SMALL)
    whole = mt.evolve(task, FLAT, "gaussian", **SMALL | {"generations": 6})
    assert mt.resume("run", generations=6).summary() == whole.summary()


def test_a_table_with_numbers_for_keys_must_be_passed_again():
    task = Weighted(weights=np.float32([1, 2, 3]), more={"pair": (), "scales": {0: np.ones(2)}})
    mt.evolve(task, FLAT, "gaussian", out="run", **SMALL)
    with pytest.raises(mt.MutatisError, match="was made in Python"):
        mt.resume("run", generations=6)


def test_a_run_that_has_lost_its_checkpoint_is_not_begun_again():
    mt.evolve(project("a", 1), out="run")
    Path("run/checkpoint.npz").unlink()
    for _ in range(2):
        before = contents("run")
        with pytest.raises(mt.MutatisError, match=r"checkpoint\.npz is missing"):
            mt.resume("run", generations=9)
        assert contents("run") == before
        Path("run/summary.json").unlink(missing_ok=True)


@pytest.mark.parametrize("error", [ZeroDivisionError, KeyboardInterrupt])
def test_a_resume_that_fails_at_once_leaves_every_file_as_it_was(error):
    def bad(genes, rng):
        raise error

    mt.evolve(project("a", 1), generations=None, evaluations=30, out="run")
    before = contents("run")
    with pytest.raises(error):
        mt.resume("run", task=bad, evaluations=90)
    assert contents("run") == before


def test_a_link_in_a_run_never_lets_it_write_outside():
    mt.evolve(project("a", 1), out="run")
    Path("outside").mkdir()
    for file in list(Path("run").glob("[a-z]*")):
        file.symlink_to(file.rename(Path("outside", file.name)).resolve())
    before = contents("outside")
    assert mt.resume("run", generations=6).generations == 6
    assert contents("outside") == before


def _compare(vary, source="a/exp.toml", **options):
    return mt.compare(source, vary, **{"evaluations": 24, "seeds": 2, "out": "cmp"} | options)


def test_a_comparison_refuses_its_variants_in_another_order_or_with_other_code():
    project("a", 1)
    for name, gene in (("good.json", 0), ("bad.json", 4)):
        mt.save(FLAT.encode(np.full((1, 3), gene, float)), name)
    starts = {"changes": {"encoding": None}}
    first = _compare({"start": ["good.json", "bad.json"]}, **starts)
    assert first.summary[1]["losses"] == 2
    assert _compare({"start": ["good.json", "bad.json"]}, **starts).runs == first.runs
    with pytest.raises(mt.MutatisError, match=r"another comparison.*start"):
        _compare({"start": ["bad.json", "good.json"]}, **starts)
    project("a", 2)
    with pytest.raises(mt.MutatisError, match=r"another comparison.*code"):
        _compare({"start": ["good.json", "bad.json"]}, **starts)


def test_a_comparison_tells_lambdas_apart():
    project("a", 1)
    _compare({"task": [_at([1]), _at([2])]})
    _compare({"task": [_at([1]), _at([2])]})
    with pytest.raises(mt.MutatisError, match="another comparison"):
        _compare({"task": [_at([2]), _at([1])]})


def test_a_comparison_deletes_none_of_a_users_files():
    project("a", 1)
    _compare({"steps.0.rate": [0.5, 1]}, seeds=1)
    Path("cmp/variant0-seed2").mkdir()
    Path("cmp/variant0-seed2/notes.txt").write_text("mine")
    with pytest.raises(mt.MutatisError, match="variant0-seed2 is in use"):
        _compare({"steps.0.rate": [0.5, 1]})
    assert Path("cmp/variant0-seed2/notes.txt").read_text() == "mine"
    Path("cmp/variant0-seed2/notes.txt").rename("cmp/variant0-seed2/.claimed")
    assert len(_compare({"steps.0.rate": [0.5, 1]}).runs) == 4


def test_a_comparison_goes_on_with_its_own_settings_when_defaults_change(monkeypatch):
    xor = type(set_up(read_configuration("xor", {})).task)
    own = xor.experiment(xor())
    first = _compare({"encoding.scale": [1, 2]}, "xor", evaluations=200)
    unbroken = _compare({"encoding.scale": [1, 2]}, "xor", evaluations=200, seeds=3, out=None)
    other = {**own, "evolution": {"population": 7}, "steps": ["gaussian"]}
    monkeypatch.setattr(xor, "experiment", lambda _: other)
    assert _compare({"encoding.scale": [1, 2]}, "xor", evaluations=200).runs == first.runs
    assert (
        _compare({"encoding.scale": [1, 2]}, "xor", evaluations=200, seeds=3).runs == unbroken.runs
    )


def test_a_comparison_of_format_1_keeps_its_results_and_takes_more_seeds(monkeypatch):
    shutil.copytree(ROOT / "tests/fixtures/comparison-1", "cmp")
    monkeypatch.setattr(np, "__version__", "99.0")
    auto = discovery.find("preset", "auto")
    monkeypatch.setattr(auto, "steps", lambda *_: ["gaussian"])
    monkeypatch.setattr(auto, "loop", lambda _: {"population": 17})
    stored, vary = contents("cmp"), {"steps": ["auto", "basic"]}
    for refused in (
        {"vary": {"steps": ["basic", "auto"]}},
        {"evaluations": 400},
        {"changes": {"evolution.population": 12}},
        {"source": "double-pole"},
    ):
        with pytest.raises(mt.MutatisError, match="another comparison"):
            _compare(**{"vary": vary, "source": "xor", "evaluations": 300} | refused)
    runs = _compare(vary, "xor", evaluations=300, seeds=3).runs
    assert [run["best_fitness"] for run in runs if run["seed"] < 3] == [
        3.5155857351420456,
        2.9999889198432754,
        2.985386330906593,
        2.9609545356286375,
    ]
    assert all(file.read_bytes() == data for file, data in stored.items() if file.suffix != ".csv")
    assert [mt.Run(f"cmp/variant{n}-seed3").loop.population for n in (0, 1)] == [10, 150]


@attrs.frozen(kw_only=True)
class Reading(Task):
    split: str = "test"
    data: str | None = setting(path, None)

    def evaluate(self, population, seeds):
        assert self.split == "train"
        return np.full(len(population), float(Path(self.data).read_text()))


def test_only_a_setting_declared_as_a_path_is_one_and_its_file_is_watched():
    task = f'{{ name = "{__name__}:Reading", split = "train", data = "train" }}'
    project("a", 1).write_text(EXPERIMENT.replace('"fit:fitness"', task))
    Path("a/train").write_text("99")
    assert mt.evolve("a/exp.toml", out="a/run").best_fitness == 99
    shutil.copytree("a", "copy")
    Path("copy/train").write_text("11")
    assert mt.resume("copy/run", generations=5).best_fitness == 11


def test_an_environment_can_be_named_with_the_module_that_registers_it(cli):
    Path("myenvs.py").write_text(
        "import gymnasium\n"
        "gymnasium.register('Lake-v0', 'gymnasium.envs.classic_control:CartPoleEnv',"
        "max_episode_steps=5)"
    )
    done = cli("run", "myenvs:Lake-v0", "--seed", 1, "--generations", 2, "--json")
    assert json.loads(done.stdout)["best_fitness"] == 5


@pytest.mark.parametrize(
    "name", [*(each.name for each in discovery.built_in("task")), "Acrobot-v1"]
)
def test_a_file_that_names_a_task_is_the_search_that_its_name_is(name):
    task = f'{{ name = "gymnasium", environment = "{name}" }}' if "-v1" in name else f'"{name}"'
    Path("exp.toml").write_text(f"task = {task}\nevolution.generations = 2")
    by_file = read_configuration("exp.toml", {"seed": 1})
    by_name = read_configuration(name, {"seed": 1, "evolution.generations": 2})
    assert by_file.settings == by_name.settings


@pytest.mark.skipif(os.name == "nt", reason="links and modes are POSIX's")
@pytest.mark.parametrize("suffix", ["json", "npz"])
def test_saving_replaces_a_links_target_and_keeps_its_mode(suffix, rng):
    target, link, genomes = Path(f"target.{suffix}"), Path(f"link.{suffix}"), FLAT.create(2, rng)
    target.touch(0o600)
    link.symlink_to(target)
    mt.save(genomes, link)
    assert (link.is_symlink(), stat.S_IMODE(target.stat().st_mode)) == (True, 0o600)
    assert mt.load(target) == genomes


@pytest.mark.skipif(os.name == "nt", reason="pipes are POSIX's")
def test_saving_never_replaces_a_pipe(rng):
    os.mkfifo("pipe.json")
    with pytest.raises(mt.MutatisError, match="not an ordinary file"):
        mt.save(FLAT.create(2, rng), "pipe.json")
