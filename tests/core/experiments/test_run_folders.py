import errno
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import attrs
import numpy as np
import pytest

import mutatis as mt
from mutatis.experiments import recorder
from mutatis.experiments.folder import ANCESTRY, CHAMPION, LOG, TRACE
from mutatis.experiments.trace import read_blocks
from mutatis.extension import Task
from mutatis_plugins.encodings.flat import Flat
from tests.samples import ENCODINGS, grown

FLAT = mt.encoding("flat", genes=5)
UNENDING = {"evolution.target": "none"}
IMPATIENT = {"patience": 15, "per_gene": 0, "generations": 0, "progress": 0.5}
RUNS = {
    "auto": ("xor", {"steps": "auto", "evolution.restart": IMPATIENT}),
    "adaptive": (
        "xor",
        {
            "evolution.control": "gesmr",
            "evolution.shares": True,
            "evolution.species": True,
            "evolution.population": 30,
        },
    ),
    "noisy": ("xor", {"steps": "basic", "evolution.noisy": True, "evolution.control": "one_fifth"}),
    "cone": (
        "xor",
        {
            "steps": "cnn-neat",
            "evolution.population": 3,
            "evolution.depth": 2,
            "evolution.max_children": 20,
        },
    ),
    "flat": ("rastrigin", {"steps.0.sigma_rel": {"from": 0.3, "to": 0.1, "generations": 12}}),
}


def sphere(genes, rng):
    return -float(genes @ genes)


def same_files(one, other):
    return all(
        (one / n).read_bytes() == (other / n).read_bytes() for n in (LOG, TRACE, CHAMPION, ANCESTRY)
    )


@pytest.mark.parametrize("name", RUNS)
def test_stopping_and_resuming_is_the_same_as_going_on(name, tmp_path):
    task, changes = RUNS[name]
    whole = mt.evolve(
        task, seed=1, changes=changes | UNENDING, generations=20, out=tmp_path / "whole"
    )
    mt.evolve(task, seed=1, changes=changes | UNENDING, generations=9, out=tmp_path / "parts")
    assert mt.resume(tmp_path / "parts", generations=20).summary() == whole.summary()
    assert same_files(tmp_path / "whole", tmp_path / "parts")
    redone = name == "noisy"  # The last generation went to measuring the champion.
    assert mt.Run(tmp_path / "parts").resumes == [
        {"generation": 9 - redone, "settings": {"evolution.generations": [9, 20]}, "versions": {}}
    ]


@pytest.mark.parametrize("budget", [101, 104, 110, 153])
def test_a_budget_that_cut_a_generation_short_leaves_no_mark_on_a_longer_run(budget, tmp_path):
    changes = {"steps": "auto", "evolution.restart": IMPATIENT} | UNENDING
    whole = mt.evolve("xor", seed=1, changes=changes, evaluations=300)
    assert (
        mt.evolve(
            "xor", seed=1, changes=changes, evaluations=budget, out=tmp_path / "a"
        ).evaluations
        == budget
    )
    assert mt.resume(tmp_path / "a", evaluations=300).digest == whole.digest


# Each forked child is killed at a moment of its own, which spares twenty starts of Python.
KILLER = """
import json, os, random, signal, sys, time
import mutatis as mt
from mutatis.experiments import recorder

recorder.SECONDS_BETWEEN_CHECKPOINTS, recorder._MOST_SHARE_OF_TIME = 0.002, 1
settings = dict(seed=1, generations=25, target="none", mutator="auto", workers=1)
mt.evolve("xor", out="warm", **settings)
start = time.monotonic()
whole = mt.evolve("xor", out="whole", **settings)
seconds, chance, outcomes = time.monotonic() - start, random.Random(1), []
while len(outcomes) < 20:
    folder = f"run{chance.random()}"
    if not (child := os.fork()):
        mt.evolve("xor", out=folder, **settings)
        os._exit(0)
    while not os.path.exists(f"{folder}/run.json"):
        time.sleep(0.001)
    time.sleep(chance.uniform(0, seconds))
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
    if (summary := mt.Run(folder).summary)["finished"]:
        seconds *= 0.8
    else:
        outcomes.append([folder, summary["generations"], mt.resume(folder).digest == whole.digest])
print(json.dumps(outcomes))
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it forks")
def test_a_run_that_is_killed_at_any_moment_resumes_to_the_same_end(tmp_path):
    done = subprocess.run(
        [sys.executable, "-c", KILLER], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    folders, moments, ends = zip(*json.loads(done.stdout), strict=True)
    assert ends == (True,) * 20
    assert len(set(moments)) > 5
    assert all(same_files(tmp_path / "whole", tmp_path / folder) for folder in folders)
    assert not list(tmp_path.glob("*/.*.partial"))


@pytest.mark.parametrize("writes", range(6, 13))
def test_a_full_disk_loses_no_earlier_checkpoint(writes, tmp_path, monkeypatch):
    whole, calls, fsync = mt.evolve(sphere, FLAT, seed=1, generations=9), [], os.fsync

    def filling(descriptor):
        calls.append(descriptor)
        if len(calls) > writes:
            os.ftruncate(descriptor, max(os.fstat(descriptor).st_size - 7, 0))
            raise OSError(errno.ENOSPC, "No space left on device")
        fsync(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", filling)
        patch.setattr(recorder, "SECONDS_BETWEEN_CHECKPOINTS", 0)
        patch.setattr(recorder, "_MOST_SHARE_OF_TIME", np.inf)
        with pytest.raises(mt.MutatisError, match=r"cannot write .*No space left"):
            mt.evolve(sphere, FLAT, seed=1, generations=9, out=tmp_path / "run")
    assert mt.resume(tmp_path / "run", task=sphere).digest == whole.digest
    assert mt.Run(tmp_path / "run").resumes[0]["generation"] >= 1
    assert [line["generation"] for line in mt.Run(tmp_path / "run").log()] == list(range(9))


def test_a_fitness_that_raises_loses_nothing_before_it(tmp_path):
    calls = []

    def fragile(genes, rng):
        calls.append(1)
        return sphere(genes, rng) if len(calls) != 40 else 1 / 0

    with pytest.raises(ZeroDivisionError):
        mt.evolve(fragile, FLAT, seed=1, generations=12, out=tmp_path / "run")
    assert mt.Run(tmp_path / "run").summary["evaluations"] > 30
    with pytest.raises(mt.MutatisError, match=r"task .* was made in Python"):
        mt.resume(tmp_path / "run")
    assert (
        mt.resume(tmp_path / "run", task=fragile).digest
        == mt.evolve(sphere, FLAT, seed=1, generations=12).digest
    )


def test_a_run_that_fails_at_once_leaves_its_name_free(tmp_path):
    with pytest.raises(ZeroDivisionError):
        mt.evolve(lambda *_: 1 / 0, FLAT, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_run_is_never_overwritten_nor_written_by_two(tmp_path):
    def intrude(statistics):
        with pytest.raises(mt.MutatisError, match="another process is writing"):
            mt.resume(tmp_path / "run")

    first = mt.evolve("xor", seed=1, generations=2, out=tmp_path / "run", observe=intrude)
    with pytest.raises(mt.MutatisError, match="never overwritten"):
        mt.evolve("xor", seed=2, out=tmp_path / "run")
    assert mt.resume(tmp_path / "run").summary() == first.summary()
    assert mt.Run(tmp_path / "run").resumes == []


def test_the_resolved_settings_repeat_the_run(tmp_path, rng):
    start, slow = grown(ENCODINGS["graph-capped"], 3, rng), mt.Schedule(0.5, 0.1, generations=5)
    wide, narrow = (mt.operator("gaussian", sigma_base=s) for s in (slow, 0.01))
    plan = mt.Mutator(
        mt.one_of({wide: slow, narrow: 1}),
        mt.repeat(mt.repeat(mt.one_of(["split_edge"], slow), 2), 2),
        "basic",
    )
    limit = mt.constraint("max_depth", limit=3)
    first = mt.evolve(
        "xor", start, plan, generations=7, population=12, constraints=limit, out=tmp_path / "a"
    )
    settings = mt.Run(tmp_path / "a").settings
    assert mt.evolve(settings | {"start": str(tmp_path / "a/start.npz")}).digest == first.digest


def test_a_changed_task_or_direction_scores_everyone_again(tmp_path):
    mt.evolve(sphere, FLAT, "basic", seed=1, generations=9, population=20, out=tmp_path / "run")
    result = mt.resume(
        tmp_path / "run", task=lambda genes, rng: -100 - abs(genes[0]), generations=10
    )
    assert result.best_fitness == pytest.approx(
        -100 - abs(mt.decode(result.population)[:, 0]).min()
    )
    result = mt.resume(tmp_path / "run", task=sphere, direction="minimize", generations=11)
    assert result.best_fitness == min(sphere(genes, None) for genes in mt.decode(result.population))


def test_a_change_with_no_budget_left_leaves_the_result_as_it_was(tmp_path):
    first = mt.evolve("rastrigin", seed=1, generations=3, out=tmp_path / "run")
    assert mt.resume(tmp_path / "run", direction="maximize").summary() == first.summary()
    assert mt.Run(tmp_path / "run").settings["evolution"]["direction"] == "minimize"


def test_changed_settings_act_and_a_refused_change_harms_nothing(cli):
    cli("run", "xor", "--seed", 1, "--generations", 4, "--out", "run")
    before = {path: path.read_bytes() for path in Path("run").iterdir()}
    for change, message in [
        ("seed=2", "seed cannot change"),
        ("encoding.bounds=[-0.01,0.01]", "outside the bounds"),
        ("evolution.elite=1", "'elites'"),
    ]:
        refused = cli("resume", "run", "--set", change)
        assert (refused.returncode, message in refused.stderr) == (2, True)
    assert before == {path: path.read_bytes() for path in Path("run").iterdir()}
    done = cli("resume", "run", "--generations", 6, "--set", "evolution.population=33", "--json")
    assert "evolution.population" in done.stderr
    assert (json.loads(done.stdout)["generations"], len(mt.load("run/population.npz"))) == (6, 33)


def test_resuming_says_that_a_plugin_has_another_version(cli, install):
    source = "from mutatis_plugins.operators.gaussian import Gaussian\nclass Own(Gaussian): pass"
    site = install("own-steps", {"operators": {"own": "own_steps:Own"}}, own_steps=source)
    cli("run", "rastrigin", "--set", "steps=own", "--generations", 2, "--out", "run")
    assert mt.Run("run").versions["own-steps"] == "1.2"
    metadata = next(site.glob("*/METADATA"))
    metadata.write_text(metadata.read_text().replace("Version: 1.2", "Version: 1.3"))
    install("unrelated", {})
    assert "package=own-steps was=1.2 now=1.3" in cli("resume", "run", "--generations", 3).stderr
    assert mt.Run("run").resumes[0]["versions"] == {"own-steps": ["1.2", "1.3"]}


def test_the_ancestry_leads_from_a_founder_to_the_champion_and_replays(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "_MOST_HELD", 5)
    monkeypatch.setattr(recorder, "_GENERATIONS_TO_DIE_OUT", 2)
    graph, plan, settings = (
        ENCODINGS["graph-capped"],
        mt.preset("basic", probability=0.7),
        {"seed": 1, "immigrants": 0},
    )
    result = mt.evolve("xor", graph, plan, generations=25, out=tmp_path / "run", **settings)
    founder, *line = mt.Run(tmp_path / "run").ancestry
    genome = mt.Evolution(graph, plan, **settings).ask()[[founder.id]]
    for ancestor in line:
        genome = plan.replay(attrs.evolve(ancestor.records[0], parent=0), genome)
    assert len(line) > 5
    assert (genome, line[-1].fitness) == (result.champion, result.best_fitness)


def test_a_loop_of_ones_own_can_be_saved_and_can_replay_a_child(tmp_path):
    def advance(evolution):
        for _ in range(6):
            evolution.tell(mt.decode(evolution.ask())([1, 1])[:, 0])
        return evolution

    first = advance(mt.Evolution(ENCODINGS["graph"], shares=True))
    first.save(tmp_path / "state.npz")
    second = mt.Evolution(ENCODINGS["graph"], shares=True)
    second.restore(tmp_path / "state.npz")
    assert advance(first).ask() == advance(second).ask()
    assert all(first.replay(child) == first.ask()[[child]] for child in range(len(first.records)))


def test_a_run_of_format_1_opens_whole_and_resumes(tmp_path):
    run = mt.Run(shutil.copytree(Path(__file__).parents[2] / "fixtures/run-1", tmp_path / "run"))
    assert (run.task, run.seed, run.summary["generations"], len(list(run.log()))) == (
        "xor",
        1,
        12,
        12,
    )
    assert run.ancestry[-1].fitness == run.summary["best_fitness"]
    assert mt.load(run.folder / "population.npz").digest() == run.summary["digest"]
    assert len(list(read_blocks(run.folder / TRACE))) == 12
    # Founders owe nothing to the platform, so today's fingerprints and digest must be the same.
    mt.evolve(run.settings, generations=1, out=tmp_path / "today")
    assert mt.diff(run.folder, tmp_path / "today").shared == 1
    result = mt.resume(run.folder, generations=14)
    assert result.best_fitness >= run.summary["best_fitness"]
    assert [line["generation"] for line in mt.Run(run.folder).log()] == list(range(14))


def test_a_checkpoint_from_before_a_setting_existed_goes_on_exactly(tmp_path, monkeypatch):
    def loop(**settings):
        return mt.Evolution(mt.encoding("flat", genes=3, **settings), "gaussian", seed=1)

    first, describe = loop(), Flat.describe
    first.tell(mt.decode(first.ask()).sum(axis=1))
    with monkeypatch.context() as earlier:
        earlier.setattr(
            Flat,
            "describe",
            lambda flat: {k: v for k, v in describe(flat).items() if k != "centre"},
        )
        first.save(tmp_path / "state.npz")
    same, changed = loop(), loop(centre=1)
    for later in (same, changed):
        later.restore(tmp_path / "state.npz")
    assert same.ask() == first.ask()
    assert changed.state.is_stale


@attrs.frozen(kw_only=True)
class Shifted(Task):
    shift: float = 0

    def evaluate(self, population, seeds):
        return mt.decode(population).sum(axis=1) + self.shift


def test_a_run_from_before_its_task_had_a_setting_goes_on_exactly(tmp_path, monkeypatch):
    experiment = {"task": Shifted(), "encoding": FLAT, "steps": ["gaussian"], "seed": 1}
    unbroken = mt.evolve(experiment, generations=6)
    with monkeypatch.context() as earlier:
        earlier.setattr(Task, "describe", lambda task: {"name": task.name})
        for name in ("same", "changed"):
            mt.evolve(experiment, generations=3, out=tmp_path / name)
    same = mt.resume(tmp_path / "same", generations=6)
    assert (same.digest, same.evaluations) == (unbroken.digest, unbroken.evaluations)
    changed = mt.resume(tmp_path / "changed", {"task.shift": -1000}, generations=6)
    assert changed.best_fitness < -900


def test_the_log_is_strict_json_when_the_diversity_overflows(tmp_path):
    wild = mt.encoding("flat", genes=2, dtype="float64", bounds=None, init_range=(-1e200, 1e200))
    mt.evolve(lambda genes, rng: genes[0], wild, "gaussian", seed=1, generations=2, out=tmp_path)
    for line in (tmp_path / LOG).read_text().splitlines():
        assert json.loads(line, parse_constant=pytest.fail)["diversity"] > 1e150
    assert len(list(mt.Run(tmp_path).log())) == 2
