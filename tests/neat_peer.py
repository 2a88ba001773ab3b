"""neat-python as an oracle and a peer: its settings, and our genomes as its own."""

import tempfile
from pathlib import Path

import neat

_NO_CHANGE = {"mutate_power": 0, "mutate_rate": 0, "replace_rate": 0}
_GAUSSIAN = {"mutate_power": 0.1, "mutate_rate": 0.72, "replace_rate": 0.08}
_VALUES = {
    "init_mean": 0,
    "init_stdev": 1,
    "min_value": -5,
    "max_value": 5,
    "init_type": "gaussian",
}


def neat_config(inputs, outputs, genome_type=neat.DefaultGenome, **settings):
    genome = {
        "num_inputs": inputs,
        "num_outputs": outputs,
        "num_hidden": 0,
        "feed_forward": True,
        "initial_connection": "full_direct",
        "activation_default": "tanh",
        "activation_options": "tanh",
        "activation_mutate_rate": 0,
        "aggregation_default": "sum",
        "aggregation_options": "sum",
        "aggregation_mutate_rate": 0,
        "enabled_default": True,
        "enabled_mutate_rate": 0,
        "enabled_rate_to_true_add": 0,
        "enabled_rate_to_false_add": 0,
        "conn_add_prob": 0,
        "conn_delete_prob": 0,
        "node_add_prob": 0,
        "node_delete_prob": 0,
        "single_structural_mutation": False,
        "structural_mutation_surer": "default",
        "compatibility_disjoint_coefficient": 1,
        "compatibility_weight_coefficient": 0.5,
    }
    for gene, distribution in (
        ("weight", _GAUSSIAN),
        ("bias", _GAUSSIAN),
        ("response", _NO_CHANGE),
    ):
        genome |= {f"{gene}_{name}": value for name, value in (_VALUES | distribution).items()}
    sections = {
        "NEAT": {
            "fitness_criterion": "max",
            "fitness_threshold": 1,
            "pop_size": 10,
            "reset_on_extinction": False,
            "no_fitness_termination": True,
        },
        "DefaultGenome": genome | {"response_init_mean": 1, "response_init_stdev": 0} | settings,
        "DefaultSpeciesSet": {"compatibility_threshold": 3},
        "DefaultStagnation": {
            "species_fitness_func": "max",
            "max_stagnation": 9,
            "species_elitism": 1,
        },
        "DefaultReproduction": {"elitism": 1, "survival_threshold": 0.2, "min_species_size": 1},
    }
    lines = []
    for section, values in sections.items():
        given = (f"{name} = {value}" for name, value in values.items() if value is not None)
        lines += [f"[{section}]", *given]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "config.ini"
        path.write_text("\n".join(lines))
        kinds = genome_type, neat.DefaultReproduction, neat.DefaultSpeciesSet
        config = neat.Config(*kinds, neat.DefaultStagnation, str(path))
    config.genome_config.innovation_tracker = neat.InnovationTracker()
    return config


def to_neat(genome, config):
    """A graph genome with the same structure and values. Ids must be below a million."""
    settings, peer = config.genome_config, neat.DefaultGenome(0)
    keys = {n.id: n.id - settings.num_inputs for n in genome.nodes}
    keys |= dict(enumerate(settings.input_keys))
    for node in genome.nodes[settings.num_inputs :]:
        peer.nodes[keys[node.id]] = peer.create_node(settings, keys[node.id])
        peer.nodes[keys[node.id]].bias = node.bias
    for edge in genome.edges:
        peer.add_connection(
            settings, keys[edge.source], keys[edge.target], edge.weight, edge.enabled
        )
    return peer
