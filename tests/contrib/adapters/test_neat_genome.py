import copy
import pickle
import random

import neat
import numpy as np
import pytest
from scipy import stats

import mutatis as mt
from mutatis_contrib.adapters import neat_keys
from mutatis_contrib.adapters.neat_genes import Genes
from mutatis_contrib.adapters.neat_python import DefaultGenome
from tests.contrib.adapters.problems import XOR_ANSWERS, XOR_INPUTS
from tests.core.mutation.test_driver import Wrapper
from tests.neat_peer import neat_config, to_neat
from tests.samples import graph

STRUCTURE = {
    "conn_add_prob": 0.5,
    "conn_delete_prob": 0.3,
    "node_add_prob": 0.3,
    "node_delete_prob": 0.2,
}


def score_xor(genomes, config):
    for _, genome in genomes:
        network = neat.nn.FeedForwardNetwork.create(genome, config)
        outputs = [network.activate(row)[0] for row in XOR_INPUTS]
        genome.fitness = 4 - float(((outputs - XOR_ANSWERS) ** 2).sum())


def genes(run):
    return mt.concatenate(genome.population for genome in run.population.values())


def bred(config, count, generations):
    random.seed(1)
    genomes = [DefaultGenome(key) for key in range(count)]
    for genome in genomes:
        genome.configure_new(config.genome_config)
    for genome in genomes * generations:
        genome.mutate(config.genome_config)
    return genomes


def test_neat_pythons_own_example_solves_xor_with_one_word_changed(shared_data):
    kinds = neat.DefaultReproduction, neat.DefaultSpeciesSet, neat.DefaultStagnation
    config = neat.Config(DefaultGenome, *kinds, shared_data / "neat-python" / "xor-config-2.0.ini")
    assert neat.Population(config, seed=1).run(score_xor, 300).fitness >= 3.9


def test_neat_pythons_loop_solves_xor_repeatably():
    settings = dict.fromkeys(["weight_mutate_power", "bias_mutate_power"], 0.5)
    settings |= dict.fromkeys(["activation_default", "activation_options"], "sigmoid")
    config = neat_config(2, 1, DefaultGenome, **settings, node_add_prob=0.2, conn_add_prob=0.5)
    config.pop_size, config.fitness_threshold, config.no_fitness_termination = 80, 3.9, False
    first, second = (neat.Population(config, seed=1).run(score_xor, 300) for _ in "ab")
    assert first.fitness >= 3.9
    assert first.population == second.population


def test_a_checkpoint_resumes_the_same_run(tmp_path):
    run = neat.Population(neat_config(2, 1, DefaultGenome, **STRUCTURE), seed=1)
    run.add_reporter(neat.Checkpointer(3, filename_prefix=f"{tmp_path}/at-"))
    run.add_reporter(statistics := neat.StatisticsReporter())
    run.run(score_xor, 5)
    resumed = neat.Checkpointer.restore_checkpoint(min(tmp_path.iterdir()))
    resumed.run(score_xor, 5 - resumed.generation)
    assert genes(resumed) == genes(run)
    assert statistics.best_genome().population == run.best_genome.population


@pytest.mark.parametrize("feed_forward", [True, False])
def test_neat_pythons_networks_compute_what_our_decoder_does(feed_forward, rng):
    options = {
        "activation_options": "tanh sin relu gauss",
        "aggregation_options": "sum max mean product",
        **dict.fromkeys(["activation_mutate_rate", "aggregation_mutate_rate"], 0.2),
        **dict.fromkeys(["response_mutate_rate", "response_mutate_power"], 0.3),
    }
    config = neat_config(3, 2, DefaultGenome, feed_forward=feed_forward, **options, **STRUCTURE)
    kind = neat.nn.FeedForwardNetwork if feed_forward else neat.nn.RecurrentNetwork
    inputs, seen = rng.normal(size=(3, 3)), set()
    for genome in bred(config, 30, 10):
        network = kind.create(genome, config)
        expected = mt.decode(genome.population)[0](inputs)
        assert [network.activate(row) for row in inputs.tolist()] == pytest.approx(expected)
        seen |= {(node.activation, node.aggregation) for node in genome.nodes.values()}
    assert len(seen) > 12


def test_the_files_rates_and_powers_are_those_of_the_children():
    settings = {
        "weight_mutate_rate": 0.5, "weight_replace_rate": 0, "weight_mutate_power": 0.2,
        "bias_mutate_rate": 0, "bias_replace_rate": 0.3, "bias_init_mean": 2,
        "response_mutate_rate": 0.4, "response_mutate_power": 0.7, "response_max_value": 99,
        "activation_options": "tanh relu", "activation_mutate_rate": 0.5,
    }  # fmt: skip
    config = neat_config(1, 2000, DefaultGenome, **settings)
    (parent,) = bred(config, 1, 0)
    (child := copy.deepcopy(parent)).mutate(config.genome_config)

    def changes(table, cell):
        pairs = zip(*(getattr(genome, table).values() for genome in (parent, child)), strict=True)
        return np.array(
            [
                (getattr(a, cell), getattr(b, cell))
                for a, b in pairs
                if getattr(a, cell) != getattr(b, cell)
            ]
        )

    for table, cell, rate, power in (
        ("connections", "weight", 0.5, 0.2),
        ("nodes", "response", 0.4, 0.7),
    ):
        steps = np.diff(changes(table, cell)).ravel()
        assert stats.binomtest(len(steps), 2000, rate).pvalue > 0.001
        assert stats.kstest(steps / power, "norm").pvalue > 0.001
    fresh = changes("nodes", "bias")[:, 1]
    assert (len(fresh) / 2000, fresh.mean(), fresh.std()) == pytest.approx((0.3, 2, 1), rel=0.1)
    assert stats.binomtest(len(changes("nodes", "activation")), 2000, 0.25).pvalue > 0.001


@pytest.mark.parametrize(("single", "most"), [(True, 1), (False, 2)])
def test_one_structural_move_or_several(single, most):
    chances = {"node_add_prob": 0.9, "conn_delete_prob": 0.9, "single_structural_mutation": single}
    genomes = bred(neat_config(3, 1, DefaultGenome, **chances), 20, 1)
    assert max(sum(s.move is not None for s in g.record.steps) for g in genomes) == most


def test_distance_and_size_are_neat_pythons_own():
    config = neat_config(3, 2, DefaultGenome, **STRUCTURE)
    ours = bred(config, 6, 5)
    theirs = [to_neat(genome.population[0], config) for genome in ours]
    for one, other in zip(ours, theirs, strict=True):
        assert one.size() == other.size()
        distance = other.distance(theirs[0], config.genome_config)
        assert one.distance(ours[0], config.genome_config) == pytest.approx(distance)
        pruned = (each.get_pruned_copy(config.genome_config) for each in (one, other))
        assert next(pruned).size() == next(pruned).size()


@pytest.mark.parametrize(("criterion", "edges"), [(None, 1), ("max", 1), ("min", 2)])
def test_the_fitter_parent_gives_the_structure(criterion, edges):
    config = neat_config(1, 1, DefaultGenome).genome_config
    parents = DefaultGenome(1), DefaultGenome(2)
    for parent, genome, fitness in zip(
        parents, (graph((0, 1)), graph((0, 5), (5, 1))), (9, 1), strict=True
    ):
        parent.configure_from(genome, config)
        parent.fitness = fitness
    for pair in (parents, parents[::-1]):
        (child := DefaultGenome(3)).configure_crossover(*pair, config, fitness_criterion=criterion)
        assert child.population[0].size("edges") == edges


def test_any_plan_can_replace_the_files_and_the_config_still_pickles_and_saves(tmp_path):
    config = neat_config(2, 1, DefaultGenome)
    config.genome_config.mutator = mt.repeat("split_edge", 2)
    (genome,) = bred(config, 1, 1)
    genome, config = pickle.loads(pickle.dumps((genome, config)))
    genome.mutate(config.genome_config)
    assert len(genome.nodes) == 5
    config.genome_config.mutator, config.genome_config.node_add_prob = None, 1
    genome.mutate(config.genome_config)
    assert len(genome.nodes) == 6
    config.save(tmp_path / "saved.ini")
    assert "[DefaultGenome]" in (tmp_path / "saved.ini").read_text()


def test_genes_keep_their_own_keys_when_the_table_of_shared_keys_overflows(monkeypatch):
    monkeypatch.setattr(neat_keys, "_KEYS_KEPT", 4)
    monkeypatch.setattr(neat_keys, "shared_keys", neat_keys._SharedKeys())
    genomes = bred(neat_config(2, 1, DefaultGenome, **STRUCTURE), 20, 8)
    for genome in genomes:
        listing, place = genome._order.row
        edges = listing.graphs[place].edges
        ends = [[n - 2 if n >= 2 else -1 - n for n in (e.source, e.target)] for e in edges]
        assert [
            (list(k), g.key == k, g.weight, g.enabled) for k, g in genome.connections.items()
        ] == [
            (pair, True, edge.weight, edge.enabled) for pair, edge in zip(ends, edges, strict=True)
        ]
    assert not all(gene.enabled for genome in genomes for gene in genome.connections.values())


def test_biases_that_are_held_at_zero_stay_there():
    config = neat_config(2, 1, DefaultGenome, bias_min_value=0, bias_max_value=0, **STRUCTURE)
    assert {node.bias for genome in bred(config, 5, 5) for node in genome.nodes.values()} == {0}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (
            {"activation_options": "tanh my_sinc", "activation_mutate_rate": 0.1},
            "activation_options: unknown activation 'my_sinc'.*add_activation",
        ),
        ({"bias_init_type": "cauchy"}, "bias_init_type must be gaussian or uniform"),
    ],
)
def test_settings_that_cannot_be_followed_are_refused_by_name(settings, message):
    with pytest.raises(mt.MutatisError, match=message):
        neat.Population(neat_config(2, 1, DefaultGenome, **settings))


def test_a_genome_of_another_kind_of_network_is_refused():
    config = neat_config(2, 1, DefaultGenome).genome_config
    with pytest.raises(mt.MutatisError, match=r"ports \(1, 2\), but the config needs \(2, 1\)"):
        DefaultGenome(1).configure_from(graph((0, 1), outputs=2), config)


def test_a_gene_keeps_its_birth_though_every_generation_is_read_and_pickled():
    config = neat_config(2, 1, DefaultGenome, node_add_prob=1)
    (genome,) = bred(config, 1, 0)
    for _ in range(4):
        genome.mutate(config.genome_config)
        genome = pickle.loads(pickle.dumps(genome))
    view = genome.population[0]
    assert sorted(edge.born for edge in view.edges) == [0, 0, 1, 1, 2, 2, 3, 3, 4, 4]
    assert [node.born for node in view.nodes] == [0, 0, 0, 1, 2, 3, 4]


@pytest.mark.parametrize("version_2_1", [False, True])
def test_the_files_plans_make_the_same_children_in_the_driver_as_hook_by_hook(version_2_1):
    config = neat_config(3, 2, DefaultGenome, **STRUCTURE, enabled_mutate_rate=0.2)
    settings = config.genome_config
    if version_2_1:
        settings.compatibility_enable_penalty = 1.0
    parents = settings.translation.encode([Genes.of(each) for each in bred(config, 40, 8)])
    for plan in settings.book.plans:
        driven, hooked = (
            each.mutate(parents, np.random.default_rng(1), mates=parents[::-1])
            for each in (plan, mt.Mutator(plan, observers=[Wrapper()]))
        )
        assert driven.children == hooked.children != parents
        assert list(driven.records) == list(hooked.records)
        assert mt.check(pickle.loads(pickle.dumps(driven.children))) == []


def test_a_graph_with_a_function_that_neat_python_lacks_is_refused():
    config = neat_config(1, 1, DefaultGenome).genome_config
    plain = graph((0, 1))[0].to_dict()
    plain["nodes"][1]["activation"] = "gelu"
    (genome := DefaultGenome(1)).configure_from(config.encoding.encode(plain), config)
    with pytest.raises(mt.MutatisError, match="neat-python lacks the activation gelu"):
        genome.size()
