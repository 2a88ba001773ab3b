from types import SimpleNamespace

import numpy as np
import pytest

import mutatis as mt
from mutatis.evolution.settings import LoopSettings
from mutatis.experiments.diagnosis import diagnose
from mutatis.experiments.history import MOST_ROWS, History

FLAT, GRAPH = mt.encoding("flat", genes=10), mt.encoding("graph", inputs=4, outputs=2)
STILL = mt.operator("gaussian", rate=0.3, sigma_base=1e-5, sigma_rel=0, reset_share=0)
LIVELY = mt.operator("gaussian", rate=0.5, sigma_base=0.1)


@mt.batched
def sphere(genes, seeds):
    return -(genes**2).sum(axis=1)


@mt.batched
def chance(networks, seeds):
    return 1000 + seeds % 1000 / 1000


FAULTS = {
    "non-finite-fitness": (
        lambda x, rng: np.nan if x[0] > 0.9 else -x @ x,
        FLAT,
        LIVELY,
        {"generations": 3},
    ),
    "diversity-lost-to-selection": (sphere, FLAT, STILL, {"tournament": 200}),
    "diversity-lost-to-one-ancestor": (
        sphere,
        FLAT.encode(np.ones(10)),
        STILL,
        {"tournament": 2, "immigrants": 0},
    ),
    "bloat": (chance, GRAPH, mt.Mutator(LIVELY, "split_edge"), {"size_penalty": 0, "noisy": True}),
    "values-at-bounds": (
        mt.batched(lambda x, _: x.sum(axis=1)),
        FLAT,
        mt.operator("gaussian", rate=0.3, sigma_base=2),
        {},
    ),
    "no-new-genes": (chance, GRAPH, LIVELY, {"noisy": True}),
    "new-genes-die": (
        chance,
        mt.encoding("graph", inputs=4, outputs=2, wiring="none"),
        mt.Mutator(LIVELY, mt.one_of(["add_edge"], 0.1)),
        {"size_penalty": 10, "noisy": True, "newborn_age": 0, "tournament": 5},
    ),
    "step-without-candidates": (chance, GRAPH, mt.Mutator(LIVELY, "remove_node"), {"noisy": True}),
    "step-without-success": (sphere, FLAT.encode(np.zeros(10)), LIVELY, {"breeders": 0.01}),
    "rate-off": (
        sphere,
        FLAT,
        mt.operator("gaussian", rate=0.5, sigma_base=1e-12, sigma_rel=0),
        {},
    ),
    "mostly-noise": (lambda x, rng: rng.normal() * (5 + x[0]), FLAT, LIVELY, {}),
}


@pytest.mark.parametrize("kind", FAULTS)
def test_each_diagnosis_fires_on_a_run_with_its_fault(kind, tmp_path):
    *run, settings = FAULTS[kind]
    result = mt.evolve(
        *run, seed=1, out=tmp_path / "run", **{"population": 100, "generations": 50} | settings
    )
    kinds = [finding.kind for finding in result.diagnosis]
    assert kind in kinds
    assert sum(each.startswith("diversity") for each in kinds) <= 1
    assert mt.Run(tmp_path / "run").diagnosis == result.diagnosis


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize(
    "name", ["xor", "rastrigin", "double-pole", "double-pole-blind", "double-pole-damped"]
)
def test_none_fires_on_a_built_in_experiment(name, seed):
    assert mt.evolve(name, seed=seed).diagnosis == []


def test_the_command_ends_with_the_evidence_and_the_setting(cli):
    tiny = ("--set", "steps.0.sigma_base=1e-12", "--set", "steps.0.sigma_rel=0")
    output = cli("run", "rastrigin", *tiny, "--set", "steps.0.rate=0.5", "--generations", 5).stdout
    assert "Diagnosis: rate-off" in output
    assert "check sigma" in output


@pytest.mark.parametrize("loop", [{}, {"restart": {"patience": 1100}}])
def test_bloat_fires_on_a_run_that_grows_100_useless_nodes(loop):
    calls = []

    def creeping(network):
        calls.append(1)
        return -1 / len(calls)

    settings = {"population": 10, "elites": 0, "immigrants": 0, "generations": 104, "noisy": False}
    result = mt.evolve(creeping, GRAPH, "split_edge", seed=1, **settings | loop)
    assert result.population.tables["nodes"].largest > 100
    assert "bloat" in [finding.kind for finding in result.diagnosis]


def test_a_history_stays_small_and_keeps_its_totals():
    history, step = (
        History(-1),
        dict.fromkeys(["uses", "successes", "stuck", "changed", "expected"], 1),
    )
    for generation in range(10_007):
        best = -5 if generation == 777 else 1
        history.add(
            {
                "generation": generation,
                "best": best,
                "births": 2,
                "non_finite": 0,
                "steps": {"a": step},
            }
        )
    last = history.rows[-1]
    assert MOST_ROWS // 2 <= len(history.rows) <= MOST_ROWS + 1
    assert (last["generation"], last["best_so_far"], last["steps"]["a"]["uses"]) == (
        10_006,
        -5,
        10_007,
    )


def test_the_few_members_of_a_brood_may_be_alike():
    start = mt.encoding("graph", inputs=2, outputs=1).encode(
        {"edges": [{"source": 0, "target": 2}]}
    )
    alike = mt.batched(lambda networks, _: -abs(networks([1, 1]) - np.tanh(np.float32(1))))
    result = mt.evolve(alike, start, "cnn-neat", seed=1, population=6, generations=20)
    assert result.history.rows[-1]["diversity"] < 1e-4
    assert not any(finding.kind.startswith("diversity") for finding in result.diagnosis)


@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.parametrize(
    ("spread", "height", "settings", "kind"),
    [
        (500, 0.5, {}, "inputs-saturate-nodes"),
        (500, 0.5, {"input_scale": 500}, None),
        (1, 40, {}, "outputs-at-limits"),
        (1, 4, {"output_activation": "identity"}, None),
    ],
)
def test_inputs_that_saturate_and_targets_out_of_range_are_diagnosed(
    spread, height, settings, kind, batched, tmp_path
):
    points = np.linspace(0, 1, 20)[:, None]

    def error(networks):
        return ((networks(spread * points) - height * points**2) ** 2).mean(axis=(-2, -1))

    encoding = mt.encoding("graph", inputs=1, outputs=1, **settings)
    loop = {"seed": 1, "generations": 40, "direction": "minimize", "out": tmp_path / "run"}
    result = mt.evolve(mt.batched(error) if batched else error, encoding, **loop)
    found = {"inputs-saturate-nodes", "outputs-at-limits"} & {f.kind for f in result.diagnosis}
    assert found == ({kind} if kind else set())
    assert mt.Run(tmp_path / "run").diagnosis == result.diagnosis


def test_a_step_that_the_context_turns_on_is_not_the_users_to_remove(tmp_path):
    def kinds(probability, out):
        def flat(_):
            return 1.0

        step = mt.one_of([LIVELY], probability)
        result = mt.evolve(flat, FLAT, step, seed=1, population=30, generations=20, out=out)
        run = mt.Run(out)
        del run.summary["diagnosis"]  # As while it runs.
        assert run.diagnosis == result.diagnosis
        return [finding.kind for finding in result.diagnosis]

    assert "step-without-success" in kinds(1, tmp_path / "own")
    assert "step-without-success" not in kinds(mt.FromContext("on", 1), tmp_path / "steered")


def test_advice_about_an_encodings_settings_comes_only_from_the_encoding():
    def advice(encoding):
        result = mt.evolve(chance, encoding, LIVELY, seed=1, generations=20, noisy=True)
        stuck = {"0:mine": {"uses": 0, "stuck": 500, "changed": 0, "expected": 0}}
        history = SimpleNamespace(rows=[{**result.history[-1], "steps": stuck}], generations=20)
        findings = diagnose(history, LoopSettings(), (), [], solved=False, encoding=encoding.name)
        return next(f.advice for f in findings if f.kind == "step-without-candidates")

    assert "max_edges" in advice(GRAPH)
    assert "max_edges" not in advice(FLAT)
