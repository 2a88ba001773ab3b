"""Strangers' strategies, and the ways into a loop that is running."""

import shutil

import attrs
import numpy as np
import pandas as pd
import pytest

import mutatis as mt
from mutatis.extension import (
    Candidates,
    Controller,
    Edits,
    Operator,
    Proposal,
    Scores,
    Selector,
    Survival,
    Task,
    discovery,
    state,
)
from mutatis.testing import audit
from tests import ROOT

FLAT = mt.encoding("flat", genes=4)
STEP = mt.operator("gaussian", rate=1, sigma_base=0.3, reset_share=0)
RANKING = ROOT / "contrib" / "mutatis-ranking" / "mutatis_ranking"
KINDS = ("selector", "survival", "controller", "allocator", "niche", "restart")


def sphere(genes):
    return -float(genes @ genes)


def told(evolution, generations=1):
    for _ in range(generations):
        statistics = evolution.tell([*map(sphere, mt.decode(evolution.ask()))])
    return statistics


@pytest.mark.parametrize("name", [p.name for kind in KINDS for p in discovery.built_in(kind)])
def test_each_built_in_strategy_passes_the_audit(name):
    assert audit(name, examples=4) == []


@attrs.frozen
class Unseeded(Selector):
    def select(self, scores, count, rng):
        return np.random.default_rng().integers(len(scores), size=count)


@attrs.frozen
class Boltzmann(Selector):
    def select(self, scores, count, rng):
        chances = np.exp(50 * (scores - scores.max()))
        return rng.choice(len(scores), count, p=chances / chances.sum())


@attrs.frozen
class Hoarder(Controller):
    seen: list = attrs.field(factory=list, repr=False)

    def update(self, gains, strengths):
        self.seen.append(len(gains))
        return self


@pytest.mark.parametrize(
    ("strategy", "check"),
    [
        (Unseeded, "repeatability"),
        (Boltzmann, "independence_from_the_unit"),
        (Hoarder, "immutability"),
    ],
)
def test_the_audit_finds_a_faulty_strategy(strategy, check):
    assert check in [failure.check for failure in audit(strategy, encodings=[FLAT], examples=4)]


def test_a_package_adds_a_selector_and_a_controller_that_resume_and_are_compared(install, cli):
    sources = {
        f"ranking_{n}": (RANKING / f"{n}.py").read_text() for n in ("selector", "controller")
    }
    assert max(len(source.splitlines()) for source in sources.values()) <= 25
    groups = {
        "selectors": {"linear_ranking": "ranking_selector:LinearRanking"},
        "controllers": {"median_success": "ranking_controller:MedianSuccess"},
    }
    install("mutatis-ranking", groups, **sources)
    with open("own.toml", "w") as file:  # noqa: PTH123
        file.write('seed = 1\ntask = "rastrigin"\n[evolution]\ncontrol = "median_success"\n')
        file.write('select = { name = "linear_ranking", pressure = 2 }\n')
    mt.evolve("own.toml", generations=4, out="parts")
    resumed, whole = mt.resume("parts", generations=9), mt.evolve("own.toml", generations=9)
    assert resumed.digest == whole.digest
    assert whole.history[-1]["strength"] != 1
    assert mt.Run("parts").versions["mutatis-ranking"] == "1.2"
    found = mt.compare("own.toml", {"evolution.select.pressure": [1, 2]}, seeds=6, evaluations=1500)
    assert found.summary[1]["wins"] == 6


@attrs.frozen
class OwnChance(Controller):
    rng: object = attrs.field(factory=np.random.default_rng)


@attrs.frozen
class LateChance(Controller):
    rng: object = state(None)

    def update(self, gains, strengths):
        return attrs.evolve(self, rng=np.random.default_rng())


class Undeclared(Controller):
    def __init__(self):
        object.__setattr__(self, "count", 0)


@pytest.mark.parametrize(("control", "field"), [(OwnChance(), "rng"), (Undeclared(), "count")])
def test_state_that_cannot_be_saved_is_refused_before_the_run_by_name(control, field):
    with pytest.raises(mt.PluginError, match=f"{type(control).__name__}.*`{field}`"):
        mt.Evolution(FLAT, control=control)


def test_state_that_only_appears_later_is_refused_at_once():
    with pytest.raises(mt.PluginError, match=r"LateChance.*Generator in `rng`"):
        told(mt.Evolution(FLAT, STEP, control=LateChance), 2)


@attrs.frozen
class Learnt:
    mean: np.ndarray
    best: mt.Population
    extras: dict


@attrs.frozen
class Centred(Controller):
    """Ever more children of the best member, of which the first is a plain copy."""

    learnt: Learnt | None = state(None)

    def propose(self, pool, parents, rng):
        count = 3 + pool.generation
        return Proposal(
            1.0 * (np.arange(count) > 0), {}, pool.ranking[:1].repeat(count), np.empty(0, int)
        )

    def learn(self, outcome):
        extras = {(1, "a"): [np.inf, np.float32(2)], 3: (None, np.empty((0, 2)))}
        return attrs.evolve(
            self, learnt=Learnt(outcome.scores, outcome.pool.population[:1], extras)
        )


def test_a_controller_may_choose_the_parents_and_keep_any_plain_state(tmp_path):
    first, second = (
        mt.Evolution(FLAT, STEP, seed=1, immigrants=0, control=Centred) for _ in range(2)
    )
    told(first, 4)
    assert len(first.population) == 6
    first.save(tmp_path / "state.npz")
    second.restore(tmp_path / "state.npz")
    ours, theirs = (each.state.strategies["control"].learnt for each in (first, second))
    assert (repr(ours), ours.best) == (repr(theirs), theirs.best)
    assert told(first, 3).digest == told(second, 3).digest


@attrs.frozen
class Crowding(Survival):
    def survive(self, contest, count, rng):
        return np.zeros(count, int)


def test_survival_can_be_replaced_and_a_wrong_answer_names_the_plugin():
    evolution = mt.Evolution(FLAT, STEP, seed=1, population=8, survival="plus", noisy=False)
    seen = []
    for _ in range(5):
        seen += map(sphere, mt.decode(evolution.ask()))
        told(evolution)
    assert evolution.fitness.tolist() == sorted(seen)[::-1][:8]
    with pytest.raises(mt.PluginError, match=r"Crowding.*different indices"):
        told(mt.Evolution(FLAT, STEP, survival=Crowding), 2)


@attrs.frozen
class FromTheFitter(Operator):
    needs_mates = True

    def candidates(self, batch):
        return Candidates.one_where(
            (batch.context["mate_score"] > batch.context["score"])[batch.genomes]
        )

    def apply(self, batch, moves):
        genomes, first = batch.genomes, np.zeros(len(batch.genomes), int)
        assert (batch.context["mate_fitness"] < batch.context["fitness"])[genomes].all()
        return Edits().set(
            "genes", genomes, first, value=batch.mates.tables["genes"].read("value", genomes, first)
        )


@pytest.mark.parametrize("workers", [None, 2])
def test_a_crossover_can_tell_which_parent_is_fitter(workers):
    evolution = mt.Evolution(
        FLAT,
        FromTheFitter,
        seed=1,
        direction="minimize",
        tournament=1,
        immigrants=0,
        noisy=False,
        workers=workers,
        executor=workers and "threads",
    )
    evolution.tell(mt.decode(evolution.ask())[:, 0])
    children = evolution.ask()
    parents = evolution.population[evolution._question.cohort.parents[evolution.records.parents]]
    assert (mt.decode(children)[:, 0] < mt.decode(parents)[:, 0]).all()
    assert evolution.replay(5) == children[[5]]


def test_a_callback_sees_the_run_and_can_stop_it_so_that_it_resumes(tmp_path):
    def enough(evolution):
        assert (
            sphere(mt.decode(evolution.champion)[0])
            == evolution.best_fitness
            == evolution.fitness.max()
        )
        return evolution.statistics.generation == 3 or "not a flag"

    settings = {"seed": 1, "generations": 9, "population": 20}
    stopped = mt.evolve(sphere, FLAT, STEP, callback=enough, out=tmp_path / "run", **settings)
    assert stopped.generations == 4
    assert (
        mt.resume(tmp_path / "run", task=sphere).digest
        == mt.evolve(sphere, FLAT, STEP, **settings).digest
    )


def test_pandas_takes_a_history():
    result = mt.evolve(sphere, FLAT, STEP, seed=1, generations=7, population=10, noisy=False)
    frame = pd.DataFrame(result.history)
    assert frame["generation"].tolist() == [*range(7)]
    assert frame["best_so_far"].iloc[-1] == result.best_fitness
    assert frame["steps.0:gaussian.uses"].iloc[-1] == 6 * 9


def test_ask_and_tell_keeps_a_run_folder_that_the_same_script_resumes(tmp_path):
    def script(folder, crash=None, seed=1):
        evolution = mt.Evolution(FLAT, seed=seed, generations=12)
        with mt.recording(evolution, tmp_path / folder) as history:
            while not evolution.done:
                if told(evolution).generation == crash:
                    raise KeyboardInterrupt
        return evolution.population.digest(), list(history)

    with pytest.raises(KeyboardInterrupt):
        script("parts", crash=5)
    assert script("parts") == script("whole") == script("whole")
    run = mt.Run(tmp_path / "parts")
    assert run.summary["digest"] == mt.evolve(sphere, FLAT, seed=1, generations=12).digest
    assert sphere(mt.decode(run.champion)[0]) == run.summary["best_fitness"]
    with pytest.raises(mt.MutatisError, match="holds another run"):
        script("parts", seed=2)


@pytest.mark.parametrize("plan", [STEP, "auto", {"wide": STEP}])
def test_migrants_are_scored_in_the_next_generation_and_outlast_a_checkpoint(plan, tmp_path):
    plan = "cnn-neat" if isinstance(plan, dict) else plan
    encoding = mt.encoding("graph", inputs=1, outputs=1)
    migrant = encoding.create(1, np.random.default_rng(5))
    first, second = (mt.Evolution(encoding, plan, seed=1, population=8) for _ in range(2))
    first.tell(np.zeros(len(first.ask())))
    first.ask()
    first.inject(migrant[0])
    first.save(tmp_path / "state.npz")
    second.restore(tmp_path / "state.npz")
    assert first.ask() == second.ask()
    second.tell([genome == migrant[0] for genome in second.ask()])
    assert (second.champion, migrant[0] in list(second.population)) == (migrant, True)
    assert second.state.migrants is None


def test_migrants_keep_to_the_encoding_and_the_frozen_genes():
    frozen = mt.encoding("flat", genes=2, frozen=[0])
    evolution = mt.Evolution(frozen.encode([3, 0]), STEP, population=4)
    evolution.inject(frozen.encode([3, 1]))
    for migrants, message in (
        (frozen.encode([2, 1]), "frozen genes"),
        (FLAT.encode(np.zeros(4)), "same encoding"),
        (frozen.encode([[3, 1]] * 4), "Inject fewer"),
    ):
        with pytest.raises(mt.MutatisError, match=message):
            evolution.inject(migrants)


class Drifting(Task):
    """Its memory counts the genomes seen, and shifts the input."""

    def evaluate(self, population, seeds):
        outputs = mt.decode(population)(np.ones((1, 1)))[:, 0, 0].astype(float)
        return Scores(-abs(outputs - 0.5), details=np.ones((len(seeds), 1)))

    def remember(self, memory, details):
        return details.sum(axis=0) + (0 if memory is None else memory)

    def calibrate(self, encoding, memory):
        return attrs.evolve(encoding, input_offset=memory / 100)


@pytest.mark.parametrize("noisy", [None, True])
def test_a_champion_keeps_the_encoding_that_it_earned_its_score_in(noisy):
    result = mt.evolve(
        Drifting(), mt.encoding("graph", inputs=1, outputs=1), seed=1, generations=40, noisy=noisy
    )
    assert Drifting().evaluate(result.champion, [0]).fitness.item() == pytest.approx(
        result.best_fitness
    )
    assert 0 < result.champion.encoding.input_offset[0] < result.population.encoding.input_offset[0]


@pytest.mark.parametrize("name", ["run-1", "run-1-adaptive", "run-1-gesmr"])
def test_a_released_run_resumes_with_its_population_champion_log_and_settings(name, tmp_path):
    folder = shutil.copytree(ROOT / "tests" / "fixtures" / name, tmp_path / name)
    old, population = mt.Run(folder), mt.load(folder / "population.npz")
    log, champion, seen = list(old.log()), old.champion, []

    def first_look(evolution):
        seen.append(evolution.told[0].origin)

    result = mt.resume(folder, generations=30, callback=first_look)
    assert (seen[0].population, seen[0].champion.genome) == (population, champion)
    assert list(mt.Run(folder).log())[: len(log)] == log
    assert result.generations == 30
    assert mt.Run(folder).resumes[-1]["settings"].keys() == {"evolution.generations"}
    assert mt.Run(folder).settings["evolution"]["size_penalty"] == 1e-4
    learnt = {
        key: own for key, own in seen[0].strategies.items() if key not in ("select", "survival")
    }
    initial = mt.Evolution(old.champion, "gaussian", **old.settings["evolution"]).state.strategies
    for key in learnt.keys() - {"control"} if name == "run-1" else learnt:
        assert attrs.asdict(learnt[key]) != attrs.asdict(initial[key])


def test_a_run_goes_on_in_another_dtype(tmp_path):
    mt.evolve("rastrigin", seed=1, generations=3, out=tmp_path / "run")
    for generations, dtype in ((5, "float64"), (7, "float32")):
        result = mt.resume(tmp_path / "run", {"encoding.dtype": dtype}, generations=generations)
        assert mt.decode(result.champion).dtype == dtype


def test_options_that_changed_places_are_refused_on_resuming(tmp_path):
    def loop(*options):
        return mt.Evolution(mt.encoding("flat", genes={"a": mt.Choice(options)}), "basic", seed=1)

    first = loop("x", "y")
    first.tell(np.zeros(len(first.ask())))
    first.save(tmp_path / "state.npz")
    loop("x", "y", "z").restore(tmp_path / "state.npz")
    with pytest.raises(mt.MutatisError, match=r"options of genes\.a have changed"):
        loop("y", "x").restore(tmp_path / "state.npz")


def test_a_checkpoint_of_format_2_resumes_with_its_covariance_and_its_champion(tmp_path):
    folder = shutil.copytree(ROOT / "tests" / "fixtures" / "run-2", tmp_path / "run")
    log, seen = list(mt.Run(folder).log()), []
    result = mt.resume(folder, generations=40, callback=lambda run: seen.append(run.told[0].origin))
    state = seen[0]
    assert state.population.digest() == log[state.generation - 1]["digest"]
    assert state.champion.fitness == log[state.generation - 1]["best_fitness"]
    assert state.strategies["control"].cma.age > 0
    assert result.generations == 40
