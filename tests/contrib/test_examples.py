"""The package of worked examples: each is short, passes the audit, and solves what needs it."""

import json
import re

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import mutatis as mt
from mutatis.testing import audit
from mutatis_examples import cartesian, ctrnn, hebbian, hyperneat
from tests import ROOT
from tests.environments import CleanEnvironment
from tests.samples import graph

PACKAGE = ROOT / "contrib" / "mutatis-examples"
TASKS = [ctrnn.Smoothing, hebbian.Recall, cartesian.Adder, hyperneat.Mirror]


def run(task, **options):
    return mt.evolve(f"{task.__module__}:{task.__name__}", seed=1, **options)


@pytest.mark.parametrize("path", sorted(PACKAGE.glob("*/*.py")), ids=lambda path: path.name)
def test_each_is_under_a_hundred_lines_and_uses_public_names_only(path):
    text = path.read_text()
    assert text.count("\n") < 100
    imported = set(re.findall(r"(?:from|import) (mutatis[\w.]*)", text))
    assert imported <= {"mutatis", "mutatis.extension", "mutatis.extension.settings"}


@pytest.mark.parametrize("task", TASKS)
def test_each_solves_its_task_and_its_champion_scores_the_same_from_a_file(task, tmp_path):
    result = run(task, out=tmp_path / "run")
    assert result.solved
    scorer = task(decoder=task().experiment().get("decoder"))
    champion = mt.load(tmp_path / "run" / "champion.json")
    assert scorer.evaluate(champion, None) == pytest.approx(result.best_fitness)


@pytest.mark.parametrize(
    ("task", "decoder", "changes", "most"),
    [
        (ctrnn.Smoothing, "recurrent", {}, 0.95),
        (hebbian.Recall, "feed-forward", {}, 0.5 + 1e-6),
        (hyperneat.Mirror, "feed-forward", {"start": mt.encoding("flat", layers=[49, 49])}, 0.8),
    ],
)
def test_a_plain_network_does_not_solve_it_at_the_same_cost(task, decoder, changes, most):
    budget = run(task).evaluations
    assert run(task, decoder=decoder, evaluations=budget, **changes).best_fitness < most


@pytest.mark.parametrize("task", TASKS)
def test_each_passes_the_audit(task):
    experiment = task().experiment()
    encoding = mt.extension.Encoding.of(experiment["encoding"])
    decoder = mt.extension.Decoder.of(experiment.get("decoder", encoding.decoder))
    assert audit(encoding, examples=4) == []
    assert audit(decoder, encodings=[encoding], examples=4) == []


def test_a_continuous_time_network_follows_its_differential_equation():
    nodes = [{"id": 1, "tau": 0.5, "bias": 0.2}, {"id": 2, "tau": 2.0, "activation": "sin"}]
    edges = (0, 2, 1.5), (2, 1, 2.0), (1, 2, -1.0)
    genome = graph(*edges, nodes=nodes, recurrent=True, node_genes={"tau": mt.Real(0.1, 5)})
    outputs = mt.decode(genome[0], ctrnn.Ctrnn(dt=0.001))(np.ones((3000, 1)))

    def slopes(_, y):
        return (np.tanh(0.2 + 2 * y[1]) - y[0]) / 0.5, (np.sin(1.5 - y[0]) - y[1]) / 2

    exact = solve_ivp(slopes, (0, 3), [0, 0], t_eval=[1, 2, 3], rtol=1e-8).y[0]
    assert outputs[999::1000, 0] == pytest.approx(exact, abs=1e-3)


def test_ojas_rule_finds_the_first_principal_component(rng):
    plastic = {"rule": "oja", "rate": 0.01}
    edges = (0, 2, 0.1, plastic), (1, 2, 0.3, plastic)
    genome = graph(*edges, inputs=2, edge_genes=hebbian.GENES, output_activation="identity")
    network = mt.decode(genome[0], hebbian.Hebbian())
    for row in rng.normal(size=(2000, 1)) * [0.6, 0.8] + rng.normal(0, 0.1, (2000, 2)):
        network.step(row)
    assert list(network.weights.values()) == pytest.approx([0.6, 0.8], abs=0.03)
    assert network(np.eye(2)[0]) == pytest.approx([0.1])


def test_a_painted_network_also_works_at_a_size_that_it_never_met():
    network = mt.decode(run(hyperneat.Mirror).champion[0], hyperneat.HyperNeat(side=4))
    flipped = np.arange(16).reshape(4, 4)[:, ::-1].ravel()
    assert network(np.eye(16)).argmax(axis=1).tolist() == flipped.tolist()


def test_a_built_in_task_takes_these_networks():
    leaky = mt.encoding("graph", inputs=4, outputs=2, node_genes={"tau": mt.Real(0.1, 5)})
    experiment = {"task": {"name": "gymnasium", "environment": "CartPole-v1"}}
    plan = mt.preset("basic")
    result = mt.evolve(experiment, leaky, plan, decoder=ctrnn.Ctrnn(), seed=1, evaluations=200)
    assert result.best_fitness > 50  # A network that ignores its inputs falls in about 10 steps.


def test_installed_alone_its_components_are_found_by_name_and_pass_the_audit(tmp_path):
    environment = CleanEnvironment(tmp_path)
    environment.install(ROOT, PACKAGE)
    for component in ("cartesian", "circuit", "ctrnn", "hebbian", "hyperneat"):
        assert "passes all" in environment.run("mutatis", "audit", component, "--examples", 3)
    summary = environment.run("mutatis", "run", "recall", "--seed", 1, "--json")
    assert json.loads(summary)["solved"]
