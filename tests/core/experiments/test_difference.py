import json

import pytest

import mutatis as mt

GRAPH = mt.encoding("graph", inputs=2, outputs=1)
EXPERIMENT = {
    "seed": 1,
    "task": "xor",
    "evolution": {"population": 30, "generations": 8, "target": "none"},
    "steps": [
        {"operator": "gaussian", "rate": 0.5},
        {"operator": "split_edge", "probability": 0.1},
    ],
}


def parting(tmp_path, changes, base=None):
    for name, own in (("a", {}), ("b", changes)):
        mt.evolve(EXPERIMENT, changes=(base or {}) | own, out=tmp_path / name)
    return mt.diff(tmp_path / "a", tmp_path / "b")


@pytest.mark.parametrize(
    ("change", "generation", "stage", "step"),
    [
        ({"seed": 2}, 0, "founding", None),
        ({"evolution.tournament": 5}, 1, "selection", None),
        ({"evolution.control": "self_adaptive"}, 1, "chance", None),
        ({"steps.0.sigma_base": 0.03}, 1, "step", 0),
        ({"steps.1.probability": 0.3}, 1, "step", 1),
        ({"evolution.elites": 0.11, "evolution.generations": 5}, None, None, None),
    ],
)
def test_diff_names_the_stage_and_the_settings(change, generation, stage, step, tmp_path):
    found = parting(tmp_path, change)
    assert (found.generation, found.stage, found.step) == (generation, stage, step)
    assert found.settings.keys() == change.keys()


def test_diff_names_the_first_genome_that_differs(tmp_path):
    found = parting(tmp_path, {"steps.1.probability": 0.15})
    loops = [
        mt.Evolution(
            GRAPH,
            mt.Mutator(mt.operator("gaussian", rate=0.5), mt.one_of(["split_edge"], chance)),
            seed=1,
            population=30,
            noisy=False,
        )
        for chance in (0.1, 0.15)
    ]
    for _ in range(found.generation):
        assert loops[0].ask() == loops[1].ask()
        for loop in loops:
            loop.tell(*mt.Evaluator("xor")(loop.ask(), loop.seeds))
    alike = [ours == theirs for ours, theirs in zip(*(loop.ask() for loop in loops), strict=True)]
    assert alike.index(False) == found.genome > 0


def test_diff_finds_a_fitness_that_does_not_repeat(tmp_path):
    calls = []

    def flaky(network, rng):
        calls.append(1)
        return network([1, 1])[0] - (len(calls) == 30 + 5)

    found = parting(tmp_path, {}, {"task": flaky, "encoding": GRAPH})
    assert (found.generation, found.genome, found.stage, found.settings) == (1, 4, "evaluation", {})


def test_diff_sees_genes_that_only_changed_places(tmp_path):
    flat = mt.encoding("flat", genes=3)
    for name, last in (("a", [1, 2, 3]), ("b", [2, 1, 3])):
        start = flat.encode([[0, 0, 0], last])
        mt.evolve("rastrigin", start, seed=1, population=2, generations=1, out=tmp_path / name)
    found = mt.diff(tmp_path / "a", tmp_path / "b")
    assert (found.genome, found.stage) == (1, "founding")


def test_the_command_says_it_in_words_and_in_json(cli):
    for folder, generations in (("a", 9), ("b", 4)):
        cli("run", "rastrigin", "--seed", 1, "--generations", generations, "--out", folder)
    assert "agree in all 4 generations" in cli("diff", "a", "b").stdout
    cli("resume", "b", "--generations", 9, "--set", "steps.0.sigma_rel=0.2")
    output = cli("diff", "a", "b").stdout
    assert "generation 4, at genome" in output
    assert "step 0 (gaussian)" in output
    assert json.loads(cli("diff", "a", "b", "--json").stdout)["settings"] == {
        "steps.0.sigma_rel": [0.3, 0.2]
    }
