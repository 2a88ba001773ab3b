"""`simplify`, from Python and as a command."""

import json

import numpy as np
import pytest

import mutatis as mt
from tests.benchmarks.search import tuning
from tests.samples import ENCODINGS, enabled_pairs, graph, grown

POINTS = np.random.default_rng(0).uniform(-1, 1, (30, 3))
# Only the first input matters much, and the second a little.
BLOATED = graph(
    (0, 3, 1), (1, 3, 0.1), (2, 3, 0), (2, 9, 1), (1, 9, 1), (9, 3, 1e-4),
    inputs=3, output_activation="identity",
)  # fmt: skip


def error(network):
    return np.square(network(POINTS)[:, 0] - POINTS @ [1, 0.1, 0]).mean()


def noisy_error(network, rng):
    rows = rng.uniform(-1, 1, (2, 3))
    return np.square(network(rows)[:, 0] - rows @ [1, 0.1, 0] + rng.normal(0, 0.01)).mean()


@pytest.mark.parametrize("fitness", [error, noisy_error])
@pytest.mark.parametrize(("tolerance", "kept"), [(1e-4, {(0, 3), (1, 3)}), (0.02, {(0, 3)})])
def test_what_the_tolerance_covers_goes_and_no_more(fitness, tolerance, kept):
    found = mt.simplify(BLOATED, fitness, direction="minimize", tolerance=tolerance, seed=1)
    assert enabled_pairs(found.genomes[0]) == kept
    assert (found.edges_before, found.edges) == (6, len(kept))
    assert error(mt.decode(found.genomes)[0]) <= tolerance
    assert found.fitness <= found.fitness_before + tolerance


def test_a_solved_multiplexer_needs_no_more_than_thirty_edges():
    rows = tuning.bit_rows(6)
    chosen = rows[np.arange(len(rows)), (2 + rows[:, 0] + 2 * rows[:, 1]).astype(int)]
    fitness = tuning.sign_error(rows, 2 * chosen - 1)
    experiment = tuning.experiment(fitness, tuning.graph(6), 20_000, 0, noisy="auto")
    champion = mt.evolve(experiment, seed=1).champion
    bloated = mt.Mutator(mt.operator("silent_node", count=6)).mutate(
        champion, np.random.default_rng(1)
    )
    found = mt.simplify(
        bloated.children, experiment["task"], direction="minimize", evaluations=3000, seed=1
    )
    assert found.edges_before > 60
    assert found.edges <= 30
    assert experiment["task"](mt.decode(found.genomes)) == found.fitness == 0
    assert found.evaluations <= 3000


def test_frozen_edges_stay_and_each_genome_is_simplified():
    frozen = BLOATED.encoding.freeze(BLOATED, edges=[[2, 3]])
    both = mt.concatenate([frozen, BLOATED])
    found = mt.simplify(both, error, direction="minimize", target=0.02, seed=1)
    assert [enabled_pairs(genome) for genome in found.genomes] == [{(0, 3), (2, 3)}, {(0, 3)}]


@pytest.mark.parametrize("name", ["masked", "recurrent", "conv"])
def test_any_wired_encoding_shrinks_to_what_feeds_its_outputs(name, rng):
    class Indifferent(mt.extension.Task):
        def evaluate(self, population, seeds):
            return np.zeros(len(population))

    found = mt.simplify(grown(ENCODINGS[name], 1, rng, 15), Indifferent(), seed=1)
    assert found.edges < found.edges_before
    assert not mt.candidates(found.genomes, "remove_edge").counts.any()


@pytest.mark.parametrize(
    ("genomes", "fitness", "settings", "message"),
    [
        (mt.encoding("flat", genes=2).encode(np.zeros(2)), sum, {}, "nodes and edges"),
        (BLOATED, error, {"tolerance": -1}, "tolerance"),
        (BLOATED, error, {"tolerance": 1, "target": 1}, "not both"),
        (BLOATED, error, {"direction": "up"}, "direction"),
        (BLOATED, lambda network: np.nan, {}, "finite"),
    ],
)
def test_bad_input_is_refused_by_its_cause(genomes, fitness, settings, message):
    with pytest.raises(mt.MutatisError, match=message):
        mt.simplify(genomes, fitness, **settings)


def test_the_command_keeps_a_solved_run_solved_and_replaces_no_file(cli):
    champion = mt.evolve({"task": "xor"}, seed=1, out="run").champion
    figures = json.loads(cli("simplify", "run", "--seed=1", "--evaluations=2000", "--json").stdout)
    smaller = mt.load("run/simplified.json")
    assert len(enabled_pairs(smaller[0])) == figures["edges"] < len(enabled_pairs(champion[0]))
    outputs = mt.decode(smaller)([[0, 0], [0, 1], [1, 0], [1, 1]])[0, :, 0]
    assert np.square(outputs - [0, 1, 1, 0]).sum() <= 0.1
    assert "--force" in cli("simplify", "run").stderr
