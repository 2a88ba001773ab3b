"""The loop's defaults leave the problem as the user stated it."""

import attrs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mutatis as mt
from mutatis.extension import Constraint, discovery
from tests.oracles import frozen_genes
from tests.samples import graph

G = mt.encoding("graph", inputs=2, outputs=1)
POINTS = np.random.default_rng(0).uniform(-1, 1, (20, 2))
EAGER = {"patience": 10, "per_gene": 0, "generations": 0, "growth": 1, "progress": 1e9}


def product_error(population):
    outputs = mt.decode(population)(POINTS)[:, :, 0].astype(float)
    return ((outputs - POINTS.prod(axis=1)) ** 2).mean(axis=1)


def fan_in(genome):
    return np.bincount([e.target % 9973 for e in genome.edges if e.enabled], minlength=1).max()


@pytest.mark.parametrize("preset", [plugin.name for plugin in discovery.built_in("preset")])
@settings(max_examples=4)
@given(power=st.integers(-60, 60), seed=st.integers(0, 99), noise=st.sampled_from([0, 0.05]))
def test_the_unit_of_the_fitness_changes_nothing(preset, power, seed, noise):
    def run(unit):
        size = {"population": 4 if "cnn" in preset else 12}
        evolution = mt.Evolution(
            G, preset, seed=seed, direction="minimize", generations=30, target=0.05 * unit, **size
        )
        rng, digests = np.random.default_rng(seed), []
        while not evolution.done:
            errors = product_error(evolution.ask())
            digests.append(
                evolution.tell(unit * (errors + noise * rng.normal(size=len(errors)))).digest
            )
        return digests, evolution.champion, evolution.best_fitness / unit

    assert run(2.0**power) == run(1)


LOOPS = st.fixed_dictionaries(
    {"population": st.integers(6, 12), "immigrants": st.just(0.3)},
    optional={
        "elites": st.sampled_from([0, 0.3]),
        "breeders": st.just(0.5),
        "tournament": st.just(1),
        "survival": st.just("plus"),
        "noisy": st.booleans(),
        "size_penalty": st.just(0.01),
        "control": st.sampled_from(discovery.names("controller")),
        "shares": st.just(True),
        "species": st.just(True),
        "restart": st.just(EAGER),
    },
)


@settings(max_examples=40)
@given(loop=LOOPS, plan=st.sampled_from(["auto", "basic", "cnn-neat"]), seed=st.integers(0, 99))
def test_no_genome_of_a_run_breaks_a_constraint_or_changes_a_frozen_gene(loop, plan, seed):
    if plan == "cnn-neat":
        loop = {"population": 3, "restart": EAGER}
    frozen = {"frozen": True}
    start = graph(
        (0, 7, 3.0, frozen),
        (1, 7),
        (7, 2),
        (0, 2),
        (1, 2),
        nodes=[{"id": 7, "bias": 2.0, **frozen}],
        inputs=2,
    )
    rules = [mt.constraint("max_fan_in", limit=2), mt.constraint("max_depth", limit=3)]
    evolution = mt.Evolution(start, plan, seed=seed, constraints=rules, **loop)
    for _ in range(12):
        for genome in evolution.ask():
            assert frozen_genes(genome) == frozen_genes(start[0])
            assert fan_in(genome) <= 2
        assert rules[1].excess(evolution.ask()).max() <= 0
        evolution.tell(-product_error(evolution.ask()))


@pytest.mark.parametrize("loop", [{}, {"restart": EAGER}])
def test_a_frozen_gene_of_a_flat_start_is_kept_by_immigrants_and_restarts(loop):
    start, seen = mt.encoding("flat", genes=3, frozen=[0]).encode([3, 0, 0]), []
    mt.evolve(
        lambda x: seen.append(x.copy()) or -x @ x, start, "gaussian", seed=1, generations=9, **loop
    )
    assert {x[0] for x in seen} == {3}
    assert max(abs(x[1]) for x in seen) > 0.5


@pytest.mark.parametrize(
    "encoding",
    [{"name": "graph", "inputs": 6, "outputs": 2}, {"name": "masked", "layers": [6, 3, 2]}],
)
def test_random_founders_are_pruned_to_fit_a_constraint(encoding):
    start, limit = mt.extension.Encoding.of(encoding), mt.constraint("max_fan_in", limit=2)
    evolution = mt.Evolution(
        start, "basic", seed=1, population=20, immigrants=0.2, restart=EAGER, constraints=limit
    )
    for _ in range(6):
        assert max(map(fan_in, evolution.ask())) == 2
        statistics = evolution.tell(evolution.ask().tables["edges"].sizes)
    assert statistics.restarts


def test_founders_that_cannot_fit_a_constraint_are_refused_by_its_name():
    deep = mt.encoding("graph", inputs=1, outputs=1, wiring="layers", hidden=[2, 2])
    with pytest.raises(mt.MutatisError, match="constraint 'max_depth'"):
        mt.evolve(lambda _: 0, deep, constraints=mt.constraint("max_depth", limit=2))


@attrs.frozen
class NoNewEdges(Constraint):
    def allows(self, operator, batch, loci):
        return np.full(len(loci), operator.name == "gaussian")


def test_immigrants_do_not_get_round_a_constraint_on_moves():
    evolution = mt.Evolution(
        graph((0, 2), inputs=2), "basic", seed=1, immigrants=0.5, constraints=NoNewEdges()
    )
    for _ in range(3):
        assert evolution.ask().tables["edges"].largest == 1
        evolution.tell(np.zeros(len(evolution.ask())))


def test_a_constraint_that_is_added_on_resuming_binds_the_champion(tmp_path):
    wide = {"task": "xor", "encoding": {"wiring": "layers", "hidden": [5]}, "steps": ["basic"]}
    mt.evolve(wide, seed=1, generations=3, out=tmp_path / "run")
    limit = [{"name": "max_fan_in", "limit": 2}]
    assert fan_in(mt.resume(tmp_path / "run", generations=6, constraints=limit).champion[0]) <= 2


def test_of_two_equally_fit_genomes_the_smaller_is_the_champion():
    start = graph(*[(a, b) for h in range(5, 15) for a, b in ((0, h), (h, 1))])
    result = mt.evolve(lambda _: 1.0, start, "remove_edge", seed=1, population=5, generations=5)
    sizes = [sum(edge.enabled for edge in genome.edges) for genome in result.population]
    assert sum(edge.enabled for edge in result.champion[0].edges) == min(sizes) < 20


def test_a_child_that_equals_its_parent_is_not_scored_again():
    evolution = mt.Evolution(mt.encoding("flat", genes=3), "gaussian", seed=1, generations=40)
    seen = []
    while not evolution.done:
        genes = mt.decode(genomes := evolution.ask())
        seen += map(tuple, genes)
        if records := evolution.records:
            assert records.changed.all()
            assert evolution.replay(len(records) - 1) == genomes[[len(records) - 1]]
        evolution.tell(-(genes**2).sum(axis=1))
    assert len(seen) - len(set(seen)) <= 0.02 * len(seen)
    assert (
        evolution.fitness.tolist() == (-(mt.decode(evolution.population) ** 2).sum(axis=1)).tolist()
    )


def test_a_forced_change_is_not_diagnosed_as_a_wrong_rate():
    result = mt.evolve(
        lambda x: -x @ x, mt.encoding("flat", genes=3), "basic", seed=1, generations=40
    )
    assert "rate-off" not in [finding.kind for finding in result.diagnosis]


def test_masked_values_count_as_worst():
    evolution = mt.Evolution(G, "basic", seed=1, population=3)
    evolution.ask()
    assert evolution.tell(np.ma.masked_greater([1.0, 99.0, 2.0], 9)).non_finite == 1
    assert evolution.best_fitness == 2
    assert mt.evolve(lambda _: np.ma.masked, G, generations=1).best_fitness is None


@pytest.mark.parametrize("moment", ["ask", "tell"])
def test_an_interrupted_call_can_be_made_again(moment):
    def run(interrupts):
        def maybe_interrupt(at):
            if at == moment and interrupts and interrupts.pop():
                raise KeyboardInterrupt

        class Interrupting(mt.extension.Observer):
            def observe(self, operator, genomes, moves):
                maybe_interrupt("ask")

        def confirm(*_):
            maybe_interrupt("tell")
            return False, 0

        evolution = mt.Evolution(
            G, "basic", seed=1, generations=4, target=-9, confirm=confirm, observers=Interrupting()
        )
        while not evolution.done:
            try:
                evolution.tell(-product_error(evolution.ask()))
            except KeyboardInterrupt:
                continue
        assert not interrupts
        return evolution.population

    assert run([True, False, True]) == run([])


@pytest.mark.parametrize("encoding", [G, mt.encoding("flat", genes=3)])
def test_genes_are_young_just_after_a_restart(encoding):
    evolution = mt.Evolution(
        encoding, "basic", seed=1, population=10, restart=EAGER | {"patience": 200}
    )
    while not (statistics := evolution.tell(np.zeros(len(evolution.ask())))).restarts:
        oldest = statistics.mean_age
    assert (oldest > 3, statistics.mean_age) == (True, 0)


@pytest.mark.parametrize(
    "fitness",
    [
        lambda x: x.sum(),
        np.sum,
        sum,
        lambda x, scale=1: scale * x.sum(),
        mt.batched(lambda x: x.sum(axis=1)),
    ],
)
def test_a_fitness_function_of_one_argument_works(fitness):
    result = mt.evolve(fitness, mt.encoding("flat", genes=2), seed=1, generations=3)
    assert result.best_fitness == pytest.approx(mt.decode(result.champion).sum())


def test_a_fitness_function_of_three_arguments_is_refused_by_name():
    with pytest.raises(mt.MutatisError, match=r"<lambda>\(a, b, c\) must take a decoded genome"):
        mt.evolve(lambda a, b, c: 0, G)


def test_a_decoder_can_be_chosen_and_is_resumed(tmp_path):
    def edges(network):
        return network.number_of_edges()

    mt.evolve(edges, G, "basic", decoder="networkx", seed=1, generations=3, out=tmp_path / "run")
    assert mt.Run(tmp_path / "run").settings["task"]["decoder"]["name"] == "networkx"
    result = mt.resume(tmp_path / "run", task=edges, generations=6)
    assert result.best_fitness == sum(edge.enabled for edge in result.champion[0].edges)
    assert edges(result.decode()) == result.best_fitness
    with pytest.raises(mt.MutatisError, match="chooses its own decoder"):
        mt.evolve("rastrigin", decoder="networkx")
