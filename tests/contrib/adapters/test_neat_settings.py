"""Each config key has the effect on our genome's children that it has on the stock genome's."""

import copy
import random
from collections import Counter

import neat
import numpy as np
import pytest
from scipy import stats

from mutatis_contrib.adapters.neat_python import DefaultGenome
from tests.neat_peer import neat_config

CHILDREN = 2500
STILL = {f"{gene}_{rate}_rate": 0 for gene in ("weight", "bias") for rate in ("mutate", "replace")}
ALL = {"node_add_prob": 0.2, "node_delete_prob": 0.2, "conn_add_prob": 0.5, "conn_delete_prob": 0.5}
GROWN = {
    (-1, 0): False, (-2, 0): True, (-1, 5): True, (5, 0): True, (5, 6): False, (6, 1): True,
    (-2, 6): True,
}  # fmt: skip
FULL = dict.fromkeys([(-1, 0), (-2, 0), (-1, 1), (-2, 1)], True)


class Pruning(neat.DefaultGenome):
    """The deletions that neat-python 2.1's changelog describes."""

    def mutate_delete_node(self, config):
        if super().mutate_delete_node(config) != -1:
            self.prune()

    def mutate_delete_connection(self):
        super().mutate_delete_connection()
        self.prune()

    def prune(self):
        enabled = [key for key, gene in self.connections.items() if gene.enabled]
        kept = neat.graphs.required_for_output([-1, -2], [0, 1], enabled)
        self.nodes = {key: self.nodes[key] for key in kept}
        ends = kept | {-1, -2}
        self.connections = {k: gene for k, gene in self.connections.items() if ends >= set(k)}


def stock(edges, config, value=0.5):
    genome = neat.DefaultGenome(0)
    for key in sorted({0, 1} | {end for pair in edges for end in pair if end >= 0}):
        node = genome.nodes[key] = genome.create_node(config, key)
        node.bias, node.response, node.time_constant = value, value, value
        node.activation, node.aggregation = "tanh", "sum"
    for key, enabled in edges.items():
        genome.add_connection(config, *key, value, enabled)
    genome.fitness = value
    return genome


def both(settings, edges, peer=neat.DefaultGenome, **later):
    """The children of one parent, by the stock genome and by ours."""
    random.seed(3)
    for kind, parsed in ((peer, neat.DefaultGenome), (DefaultGenome, DefaultGenome)):
        config = neat_config(2, 2, parsed, **STILL | settings).genome_config
        vars(config).update(later)
        parent, children = stock(edges, config), [kind(key) for key in range(CHILDREN)]
        for child in children:
            child.nodes = {key: copy.copy(gene) for key, gene in parent.nodes.items()}
            child.connections = {key: gene.copy() for key, gene in parent.connections.items()}
            child.mutate(config)
        yield [renamed(child, parent) for child in children]


def renamed(child, parent):
    """The child's genes, with the key "new" for a new node."""

    def name(key):
        return key if key < 0 or key in parent.nodes else "new"

    genes = {name(key): gene for key, gene in child.nodes.items()}
    return genes | {tuple(map(name, key)): gene for key, gene in child.connections.items()}


def assert_alike(theirs, ours):
    """Two samples of categories, or of numbers, could have one distribution."""
    if isinstance(theirs[0], float):
        assert stats.ks_2samp(theirs, ours, method="asymp").pvalue > 1e-4
        return
    counts = Counter(theirs), Counter(ours)
    usual = [kind for kind, count in (counts[0] + counts[1]).items() if count >= 12]
    table = np.array([[own[kind] for kind in usual] for own in counts])
    table = np.column_stack([table, [len(theirs), len(ours)] - table.sum(axis=1) + 1])
    assert stats.chi2_contingency(table).pvalue > 1e-4


def assert_children_alike(theirs, ours):
    def shape(genes):
        return frozenset((key, getattr(gene, "enabled", None)) for key, gene in genes.items())

    for summary in (shape, len):
        assert_alike(list(map(summary, theirs)), list(map(summary, ours)))
    for key, count in Counter(key for genes in theirs for key in genes).items():
        sides = [[genes[key] for genes in side if key in genes] for side in (theirs, ours)]
        assert_alike(*([key in genes for genes in side] for side in (theirs, ours)))
        for attribute in sides[0][0]._gene_attributes if count > 50 else ():
            assert_alike(*([getattr(gene, attribute.name) for gene in side] for side in sides))


def law(gene, **settings):
    return {f"{gene}_{name}": value for name, value in settings.items()}


NUMBERS = [
    {"mutate_rate": 0.6, "mutate_power": 0.7},
    {"replace_rate": 0.7, "init_mean": 2, "init_stdev": 0.5},
    {"mutate_rate": 0.7, "mutate_power": 0.1, "replace_rate": 0.8, "init_stdev": 2},
    {"replace_rate": 1, "init_type": "uniform", "init_stdev": 1, "min_value": 0, "max_value": 30},
    {"mutate_rate": 1, "mutate_power": 3, "min_value": -1, "max_value": 1},
]


@pytest.mark.parametrize("settings", NUMBERS)
@pytest.mark.parametrize("gene", ["weight", "bias", "response", "time_constant"])
def test_a_numbers_keys_have_stocks_effect(gene, settings):
    assert_children_alike(*both(law(gene, **settings), {(-1, 0): True, (-2, 1): False}))


@pytest.mark.parametrize(
    ("settings", "edges"),
    [
        *(({key: 0.7}, GROWN) for key in ALL),
        (ALL, GROWN),
        (ALL, FULL),
        (ALL | {"feed_forward": False}, GROWN | {(0, 5): True, (6, 6): False}),
        (ALL | {"single_structural_mutation": True}, FULL),
        (ALL | {"single_structural_mutation": None}, GROWN),
        ({"node_add_prob": 0.2, "conn_add_prob": 0.3, "single_structural_mutation": True}, GROWN),
        ({"conn_add_prob": 1, "structural_mutation_surer": True}, GROWN),
        ({"node_add_prob": 0.6, "structural_mutation_surer": True}, {}),
        (ALL, {}),
        ({"conn_add_prob": 1, "enabled_default": "random", "weight_init_mean": 3}, GROWN),
        ({"conn_add_prob": 1, "enabled_default": False, "weight_init_type": "uniform"}, GROWN),
        ({"enabled_mutate_rate": 0.4}, GROWN),
        ({"enabled_rate_to_true_add": 0.5, "enabled_rate_to_false_add": 0.1}, GROWN),
        (law("activation", options="tanh relu sin", mutate_rate=0.5), FULL),
        (law("aggregation", options="sum max", mutate_rate=0.3), FULL),
        (
            {"node_add_prob": 1, "response_init_stdev": 1, "time_constant_init_stdev": 2}
            | law("activation", options="relu sin", default="random")
            | law("aggregation", options="sum max", default="max"),
            FULL,
        ),
    ],
    ids=lambda value: " ".join(f"{k}={v}" for k, v in value.items() if isinstance(k, str))[-70:],
)
def test_the_other_keys_have_stocks_effect(settings, edges):
    assert_children_alike(*both(settings, edges))


def test_the_comparison_tells_a_rate_from_one_that_is_a_fifth_higher():
    (theirs, _), (_, ours) = (both({"conn_delete_prob": rate}, FULL) for rate in (0.5, 0.6))
    with pytest.raises(AssertionError):
        assert_children_alike(theirs, ours)


@pytest.mark.parametrize("key", ["node_delete_prob", "conn_delete_prob"])
def test_from_version_2_1_a_deletion_takes_the_dangling_nodes_too(key):
    edges = GROWN | {(5, 6): True, (-1, 7): True, (7, 5): True}
    assert_children_alike(*both({key: 0.8}, edges, Pruning, compatibility_enable_penalty=1.0))


def crossed(kind, **later):
    config = neat_config(2, 2, kind).genome_config
    vars(config).update(later)
    mate = GROWN | {(-2, 0): False, (5, 6): True, (-1, 1): True}
    del mate[6, 1]
    fitter, other = stock(GROWN, config, 0.5), stock(mate, config, 0.25)
    other.nodes[5].activation, other.nodes[0].aggregation = "relu", "max"
    children = [kind(key) for key in range(CHILDREN)]
    for child in children:
        child.configure_crossover(other, fitter, config)
    return [renamed(child, fitter) for child in children]


def test_crossover_mixes_every_attribute_as_stocks_does():
    random.seed(3)
    theirs, ours = crossed(neat.DefaultGenome), crossed(DefaultGenome)
    assert_children_alike(theirs, ours)
    assert_alike(*([(g[5].bias, g[5].response) for g in side] for side in (theirs, ours)))


def test_from_version_2_1_a_connection_that_a_parent_disabled_is_enabled_in_a_quarter():
    random.seed(3)
    children = crossed(DefaultGenome, compatibility_enable_penalty=1.0)
    for key in ((-1, 0), (-2, 0), (5, 6)):
        enabled = sum(genes[key].enabled for genes in children)
        assert stats.binomtest(enabled, CHILDREN, 0.25).pvalue > 1e-3
    assert all(genes[5, 0].enabled for genes in children)


def test_no_key_of_this_version_is_left_unmeasured():
    numbers = {key for settings in NUMBERS for key in settings}
    measured = {
        f"{gene}_{key}"
        for gene in ("weight", "bias", "response", "time_constant")
        for key in numbers
    }
    measured |= {
        f"{g}_{k}"
        for g in ("activation", "aggregation")
        for k in ("default", "options", "mutate_rate")
    }
    measured |= set(
        law("enabled", default=0, mutate_rate=0, rate_to_true_add=0, rate_to_false_add=0)
    )
    measured |= {*ALL, "single_structural_mutation", "structural_mutation_surer", "feed_forward"}
    founders = {
        "num_inputs",
        "num_outputs",
        "num_hidden",
        "initial_connection",
    }  # Stock's own code.
    keys = {each.name for each in neat_config(1, 1).genome_config._params}
    assert {key for key in keys - measured - founders if "compatibility" not in key} == set()
