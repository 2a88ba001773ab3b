"""What neat-python's users do with genomes, with ours in place of the stock one."""

import copy
import json
import math
import pickle
import random
from pathlib import Path

import neat
import neat.export
import numpy as np
import pytest

import mutatis as mt
from mutatis_contrib.adapters.neat_python import DefaultGenome, to_population
from tests.contrib.adapters.test_neat_genome import STRUCTURE, bred, score_xor
from tests.neat_peer import neat_config
from tests.samples import graph, grown

RELEASED = Path(__file__).parents[2] / "fixtures" / "neat-python-1"
STILL = {f"{gene}_{rate}_rate": 0 for gene in ("weight", "bias") for rate in ("mutate", "replace")}
ROW = [0.3, -0.2]


def output(genome, config):
    return neat.nn.FeedForwardNetwork.create(genome, config).activate(ROW)[0]


def evolved(kind=DefaultGenome, generations=5, **settings):
    config = neat_config(2, 1, kind, **STRUCTURE | settings)
    run = neat.Population(config, seed=1)
    return run, run.run(score_xor, generations)


def test_a_winner_prints_as_the_stock_genome_does():
    (genome,) = bred(neat_config(2, 1, DefaultGenome, **STILL, node_add_prob=1), 1, 1)
    lines = str(genome).splitlines()
    assert lines[:3] == ["Key: 0", "Fitness: None", "Nodes:"]
    assert lines[4] == (
        "\t1 DefaultNodeGene(key=1, bias=0.0, response=1.0, activation=tanh, aggregation=sum, "
        "time_constant=1.0)"
    )
    assert [line.split(", inn")[0] for line in lines[6:]] == [
        f"\tDefaultConnectionGene(key={key}" for key in sorted(genome.connections)
    ]


def test_an_assignment_reaches_the_children_the_graph_and_a_pickle_but_no_relative():
    config = neat_config(2, 1, DefaultGenome, **STILL)
    (genome,) = bred(config, 1, 1)
    genome.fitness, before = 1, genome.population
    twin, early, late = copy.deepcopy(genome), DefaultGenome(1), DefaultGenome(2)
    early.configure_crossover(genome, genome, config.genome_config)
    genome.connections[-1, 0].weight, genome.nodes[0].activation = 2.5, "relu"
    del genome.connections[-2, 0]
    late.configure_crossover(genome, genome, config.genome_config)
    late.mutate(config.genome_config)
    for each in (genome, late, pickle.loads(pickle.dumps(genome))):
        view = each.population[0]
        assert ([edge.weight for edge in view.edges], view.nodes[2].activation) == ([2.5], "relu")
    assert twin.population == before
    assert early.population[0].edges == before[0].edges


def test_neat_pythons_own_methods_edit_our_genome():
    config = neat_config(2, 1, DefaultGenome, **STILL)
    (genome,) = bred(config, 1, 1)
    genome.mutate_add_node(config.genome_config)
    neat.nn.FeedForwardNetwork.create(genome, config, unique_value=2.0)
    genome.mutate(config.genome_config)
    assert [gene.weight for gene in genome.connections.values() if gene.enabled] == [2.0] * 3
    assert all(isinstance(gene, neat.genes.DefaultNodeGene) for gene in genome.nodes.values())


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda g, c: g.add_connection(c, 0, 0, 1.0, True), "self-loop"),
        (lambda g, c: g.add_connection(c, 9, 0, 1.0, True), "needs the node 9"),
        (lambda g, c: setattr(g.nodes[0], "activation", "rellu"), "unknown activation 'rellu'"),
        (lambda g, c: setattr(g.nodes[0], "bias", math.nan), "must be finite"),
        (lambda g, c: setattr(g.connections[-1, 0], "weight", "high"), "high"),
    ],
)
def test_an_edit_that_makes_no_network_is_refused_with_the_genomes_key(edit, message):
    config = neat_config(2, 1, DefaultGenome)
    genomes = bred(config, 3, 1)
    edit(genomes[1], config.genome_config)
    nodes = genomes[1].nodes
    for genome in genomes:
        genome.mutate(config.genome_config)
    with pytest.raises(mt.MutatisError, match=f"the key 1: .*{message}"):
        genomes[1].size()
    assert genomes[1].nodes is nodes


def test_a_subclass_keeps_its_own_attribute_and_its_own_move():
    class Counting(DefaultGenome):
        splits = 0

        @classmethod
        def parse_config(cls, params):
            return DefaultGenome.parse_config(params)

        def mutate_add_node(self, config):
            self.splits += 1
            super().mutate_add_node(config)

    config, genome = neat_config(2, 1, DefaultGenome, node_add_prob=1).genome_config, Counting(0)
    genome.configure_new(config)
    for _ in range(3):
        genome.mutate(config)
    assert (genome.splits, len(genome.population[0].hidden)) == (3, 3)


def test_genes_of_another_class_and_a_stock_config_are_refused():
    with pytest.raises(mt.MutatisError, match="node_gene_type is IZNodeGene"):
        DefaultGenome.parse_config({"node_gene_type": neat.iznn.IZNodeGene})
    (config := neat_config(2, 1)).genome_config.node_gene_type = neat.iznn.IZNodeGene
    with pytest.raises(mt.MutatisError, match="node_gene_type is IZNodeGene"):
        to_population([], config)
    with pytest.raises(mt.MutatisError, match=r"super\(\).parse_config"):
        DefaultGenome(1).configure_new(neat_config(2, 1).genome_config)


@pytest.mark.parametrize("options", ["tanh, relu", "tanh  relu,", "tanh relu not_added"])
def test_options_that_stock_runs_with_run(options):
    settings = {"activation_options": options, "activation_default": "relu"}
    if options.endswith(","):
        settings["activation_default"] = "tanh"
    assert evolved(neat.DefaultGenome, **settings)[1].fitness > 0
    assert evolved(**settings)[1].fitness > 0


def test_every_reporter_and_the_parallel_evaluator_work(tmp_path, capsys):
    config = neat_config(2, 1, DefaultGenome, **STRUCTURE)
    run = neat.Population(config, seed=1)
    run.add_reporter(statistics := neat.StatisticsReporter())
    run.add_reporter(neat.StdOutReporter(True))
    with neat.ParallelEvaluator(1, output) as evaluator:
        winner = run.run(evaluator.evaluate, 3)
    assert output(statistics.best_unique_genomes(1)[0], config) == winner.fitness
    assert "Best fitness" in capsys.readouterr().out
    network = neat.nn.FeedForwardNetwork.create(winner, config)
    neat.export.export_network_json(network, str(path := tmp_path / "winner.json"))
    assert mt.decode(mt.load(path))[0](ROW) == pytest.approx([winner.fitness])


# Version 2.1.


def documented_distance(first, second, excess, disjoint, weight, penalty):
    """The formula for connections in version 2.1's manual, which goes by innovation numbers."""
    one, two = ({g.innovation: g for g in each.connections.values()} for each in (first, second))
    total = 0.0
    for number in sorted(one.keys() | two.keys()):
        if number in one and number in two:
            unlike = one[number].enabled != two[number].enabled
            total += weight * (abs(one[number].weight - two[number].weight) + penalty * unlike)
        else:
            total += excess if number > max(two if number in one else one, default=0) else disjoint
    return total / max(len(one), len(two), 1)


@pytest.mark.parametrize(("excess", "penalty"), [("auto", 1.0), ("2.5", 0.25)])
def test_version_2_1s_keys_act_on_the_distance(excess, penalty):
    config = neat_config(2, 2, DefaultGenome, **STRUCTURE, enabled_mutate_rate=0.2)
    genomes, settings = bred(config, 8, 6), config.genome_config
    settings.compatibility_excess_coefficient = excess
    settings.compatibility_enable_penalty, settings.compatibility_include_node_genes = (
        penalty,
        False,
    )
    for genome in genomes:
        terms = 1 if excess == "auto" else float(excess), 1, 0.5, penalty
        expected = documented_distance(genome, genomes[0], *terms)
        assert genome.distance(genomes[0], settings) == pytest.approx(expected)


def test_innovation_numbers_name_connections_and_rise_with_their_nodes():
    genomes = bred(neat_config(2, 2, DefaultGenome, **STRUCTURE, feed_forward=False), 30, 6)
    genomes += bred(neat_config(2, 2, DefaultGenome), 1, 0)
    pairs = {(g.innovation, g.key) for genome in genomes for g in genome.connections.values()}
    assert len(pairs) == len(dict(pairs)) == len({key for _, key in pairs}) > 50
    newest = [max(key) for _, key in sorted(pairs) if max(key) >= 2]
    assert newest == sorted(newest)


# What users have stored.


@pytest.mark.parametrize("feed_forward", [True, False])
def test_stock_genomes_become_graphs_that_compute_the_same(feed_forward, rng):
    settings = {"enabled_mutate_rate": 0.3, "feed_forward": feed_forward, "num_hidden": 2}
    settings |= {"aggregation_options": "sum product max", "aggregation_mutate_rate": 0.3}
    run, _ = evolved(neat.DefaultGenome, **settings)
    genomes, inputs = pickle.loads(pickle.dumps(run.population)), rng.normal(size=(3, 2))
    next(iter(genomes.values())).nodes[0].bias = -7.0  # Beyond the config's bounds.
    kind = neat.nn.FeedForwardNetwork if feed_forward else neat.nn.RecurrentNetwork
    graphs = to_population(genomes, run.config)
    for genome, ours in zip(genomes.values(), mt.decode(graphs), strict=True):
        network = kind.create(genome, run.config)
        assert ours(inputs) == pytest.approx(np.array([*map(network.activate, inputs.tolist())]))
    assert to_population(list(genomes.items()), run.config.genome_config) == graphs
    assert to_population(run, run.config)[1].edges == graphs[1].edges


def test_a_stock_winner_is_taken_on_by_a_genome_and_by_a_population():
    _, winner = evolved(neat.DefaultGenome, 10)
    winner, config = pickle.loads(pickle.dumps(winner)), neat_config(2, 1, DefaultGenome, **STILL)
    (ours := DefaultGenome(1)).configure_from(winner, config.genome_config)
    assert output(ours, config) == pytest.approx(output(winner, config))
    assert ours.distance(winner, config.genome_config) == 0

    run = neat.Population(config, seed=1)
    winner.key, run.population[1] = 1, winner
    run.species.speciate(config, run.population, 0)

    def likeness(genomes, config):
        for _, genome in genomes:
            genome.fitness = -genome.distance(winner, config.genome_config)

    run.run(likeness, 6)
    children = [genome for genome in run.population.values() if type(genome) is DefaultGenome]
    assert any(set(child.nodes) == set(winner.nodes) != {0} for child in children)


def test_a_graph_with_our_tanh_and_sigmoid_computes_the_same_in_neat_python(rng):
    encoding = mt.encoding("graph", inputs=2, outputs=1, output_activation="sigmoid")
    champion, config = grown(encoding, 1, rng, 12), neat_config(2, 1, DefaultGenome)
    (genome := DefaultGenome(1)).configure_from(champion, config.genome_config)
    assert champion[0].hidden
    assert mt.decode(champion)[0](ROW) == pytest.approx([output(genome, config)], rel=1e-4)


def checkpoint(folder, kind, **settings):
    run = neat.Population(neat_config(2, 1, kind, **STRUCTURE | settings), seed=1)
    run.add_reporter(neat.Checkpointer(4, filename_prefix=f"{folder}/at-"))
    run.run(score_xor, 4)
    return min(folder.iterdir())


@pytest.mark.parametrize("kind", [neat.DefaultGenome, DefaultGenome])
@pytest.mark.parametrize(("old", "new"), [(1, 30), (30, 0.5)])
def test_a_restored_checkpoint_follows_the_new_config(kind, old, new, tmp_path):
    def bounds(limit):
        ends = {"min_value": -limit, "max_value": limit, "mutate_power": 20, "mutate_rate": 1}
        both = {f"{gene}_{key}": ends[key] for gene in ("weight", "bias") for key in ends}
        return both | {"compatibility_weight_coefficient": 0}

    config = neat_config(2, 1, DefaultGenome, **STRUCTURE | bounds(new))
    run = neat.Checkpointer.restore_checkpoint(checkpoint(tmp_path, kind, **bounds(old)), config)
    restored = set(run.population)
    run.run(score_xor, 3)
    children = [genome for key, genome in run.population.items() if key not in restored]
    assert {type(child) for child in children} == {DefaultGenome}
    assert max(abs(g.weight) for child in children for g in child.connections.values()) == new


def test_each_new_node_has_a_key_of_its_own_above_those_of_the_parents():
    config = neat_config(2, 1, DefaultGenome, node_add_prob=1).genome_config
    _, parent = evolved(neat.DefaultGenome)
    parent.nodes[70] = parent.create_node(config, 70)
    children = [DefaultGenome(key) for key in range(3)]
    for child in children:
        child.configure_crossover(parent, parent, config)
        child.mutate(config)
    assert [max(child.nodes) for child in children] == [71, 72, 73]


def test_settings_may_change_in_place_between_generations():
    run, _ = evolved(activation_mutate_rate=1, generations=2)
    run.config.genome_config.activation_options[:] = ["sin"]
    run.config.genome_config.weight_max_value = -4
    run.run(score_xor, 1)
    child = run.population[max(run.population)]
    assert {node.activation for node in child.nodes.values()} == {"sin"}
    assert all(gene.weight <= -4 for gene in child.connections.values())


def test_what_the_released_genome_pickled_still_loads_and_breeds():
    expected = json.loads((RELEASED / "outputs.json").read_text())
    run = neat.Checkpointer.restore_checkpoint(RELEASED / "checkpoint-4")
    winner, pruned = pickle.loads((RELEASED / "winner.pickle").read_bytes())
    outputs = [output(genome, run.config) for genome in run.population.values()]
    assert outputs == pytest.approx(expected["population"])
    computed = output(winner, run.config), output(pruned, run.config)
    assert (*computed, *mt.decode(winner.population)[0](ROW)) == pytest.approx(
        [expected["winner"]] * 3
    )
    assert "innovation" in str(pruned)
    run.run(score_xor, 3)
    assert mt.check(to_population(run, run.config)) == []


@pytest.mark.parametrize("version_2_1", [False, True])
def test_frozen_genes_and_a_disabled_edge_that_would_close_a_cycle_stay_so(version_2_1):
    config = neat_config(1, 1, DefaultGenome, **STRUCTURE, enabled_mutate_rate=0.3).genome_config
    config.structural_mutation_surer = "true"
    if version_2_1:
        config.compatibility_enable_penalty = 1.0
    plain = graph((0, 5), (5, 6), (6, 1), (0, 1))[0].to_dict()
    plain["edges"].append({"source": 6, "target": 5, "enabled": False})
    for node in plain["nodes"]:
        node["activation"] = "identity"
    start = config.encoding.freeze(config.encoding.encode(plain), nodes=[6], edges=[(5, 6)])
    random.seed(1)
    genomes = [DefaultGenome(key) for key in range(40)]
    for genome in genomes:
        genome.configure_from(start[0], config)
    for _ in range(8):
        for genome in genomes:
            genome.mutate(config)
        genomes = pickle.loads(pickle.dumps(genomes))
    for genome in genomes:
        gene = genome.connections[4, 5]
        assert (gene.weight, gene.enabled, genome.nodes[5].bias) == (
            start[0].edges[-1].weight,
            True,
            0,
        )
        assert not getattr(genome.connections.get((5, 4)), "enabled", False)


# Functions of the user's own.


def sinc(x):
    return math.sin(x) / x if x else 1.0


@pytest.mark.parametrize("name", ["my_sinc", "sin", "gelu", "Sinc-2"])
def test_an_added_or_redefined_function_is_followed(name, rng):
    settings = {"activation_options": f"tanh {name}", "activation_mutate_rate": 0.5}
    settings |= {"aggregation_options": "sum max norm", "aggregation_mutate_rate": 0.5}
    config = neat_config(2, 1, DefaultGenome, **STRUCTURE, **settings)
    config.genome_config.add_activation(name, sinc)
    config.genome_config.add_aggregation("norm", lambda terms: math.hypot(*terms))
    config.genome_config.add_aggregation("max", lambda terms: max(terms, default=-1.0))
    genomes = pickle.loads(pickle.dumps(bred(config, 20, 4)))
    nodes = [node for genome in genomes for node in genome.nodes.values()]
    assert {node.activation for node in nodes} == {"tanh", name}
    assert {node.aggregation for node in nodes} == {"sum", "max", "norm"}
    for genome in genomes:
        assert mt.decode(genome.population)[0](ROW) == pytest.approx([output(genome, config)])


# Bounds, and the genes of nodes.


@pytest.mark.parametrize("plan", [None, mt.operator("gaussian", rate=1, sigma_base=40)])
@pytest.mark.parametrize(("low", "high"), [(-1, 1), (31, 32)])
def test_weights_and_biases_have_their_own_bounds(plan, low, high):
    settings = {"weight_min_value": -30, "weight_max_value": 30, "weight_mutate_power": 40}
    settings |= {"bias_min_value": low, "bias_max_value": high, "bias_mutate_power": 40}
    config = neat_config(2, 1, DefaultGenome, **settings)
    config.genome_config.mutator = plan
    genomes = bred(config, 40, 2)
    weights = [gene.weight for genome in genomes for gene in genome.connections.values()]
    biases = [genome.nodes[0].bias for genome in genomes]
    assert (min(weights), max(weights), min(biases), max(biases)) == (-30, 30, low, high)


def test_the_attributes_that_the_config_mutates_are_genes_for_any_plan():
    settings = {"response_mutate_rate": 0.1, "time_constant_replace_rate": 0.1}
    settings |= {"activation_options": "tanh relu", "activation_mutate_rate": 0.1}
    config = neat_config(2, 1, DefaultGenome, **settings, aggregation_options="sum max")
    config.genome_config.mutator = mt.operator("reset", rate=1)
    nodes = [genome.nodes[0] for genome in bred(config, 20, 1)]
    assert len({n.response for n in nodes}) == len({n.time_constant for n in nodes}) == 20
    assert {(n.activation, n.aggregation) for n in nodes} == {("tanh", "sum"), ("relu", "sum")}


def test_a_ctrnn_config_evolves_the_time_constant_that_a_task_needs():
    settings = {
        "feed_forward": False,
        "time_constant_init_stdev": 0.3,
        "time_constant_min_value": 0.05,
    }
    settings |= {"time_constant_mutate_rate": 0.8, "time_constant_mutate_power": 0.3}
    settings |= {"weight_init_stdev": 0, "bias_init_stdev": 0, "bias_init_mean": 5}
    config = neat_config(1, 1, DefaultGenome, **settings, **STILL)

    def rise(genome):
        return neat.ctrnn.CTRNN.create(genome, config).advance([0.0], 2, 0.05)[0]

    (model,) = bred(config, 1, 0)
    model.nodes[0].time_constant = 3.0

    def likeness(genomes, config):
        for _, genome in genomes:
            genome.fitness = -abs(rise(genome) - rise(model))

    winner = neat.Population(config, seed=1).run(likeness, 20)
    assert winner.nodes[0].time_constant == pytest.approx(3, rel=0.1)
    assert winner.population[0].nodes[1].time_constant == winner.nodes[0].time_constant


def test_a_time_constant_is_inherited_and_is_exported_only_if_it_was_set(tmp_path):
    config = neat_config(2, 1, DefaultGenome, response_mutate_rate=0.5, response_mutate_power=1)
    (genome,) = bred(config, 1, 1)
    mt.save(genome.population, tmp_path / "plain.json", format="neat-python")
    genome.nodes[0].time_constant = 0.001
    genome.mutate(config.genome_config)
    assert genome.nodes[0].time_constant == genome.population[0].nodes[2].time_constant == 0.001


@pytest.mark.parametrize("name", ["winner.pickle", "checkpoint-4"])
def test_convert_says_that_a_pickle_is_one_and_where_the_recipe_is(name, cli):
    result = cli("convert", str(RELEASED / name), "winner.json")
    assert result.returncode != 0
    assert "pickle" in result.stderr.replace(name, "")
    assert "to_population" in result.stderr
