"""neat-python and MultiNEAT, each by its quickest route to the same work."""

import random
import tempfile
from pathlib import Path

import multineat
import neat

import mutatis as mt
from tests.benchmarks.graphs import SIZES, population
from tests.benchmarks.timing import Job
from tests.neat_peer import neat_config, to_neat


def _neat_parents(name):
    size = SIZES[name]
    config = neat_config(
        size.inputs,
        size.outputs,
        single_structural_mutation=True,
        conn_add_prob=1 / 3,
        node_add_prob=1 / 3,
        conn_delete_prob=1 / 3,
    )
    return config, [to_neat(g, config) for g in population(name)[: size.for_python_peers]]


def neat_child(name, mutate=neat.DefaultGenome.mutate):
    """Copy gene by gene, which is many times quicker than deepcopy, and mutate."""
    config, parents = _neat_parents(name)
    random.seed(1)

    def breed():
        config.genome_config.innovation_tracker.reset_generation()
        children = []
        for parent in parents:
            child = neat.DefaultGenome(0)
            child.nodes = {key: gene.copy() for key, gene in parent.nodes.items()}
            child.connections = {key: gene.copy() for key, gene in parent.connections.items()}
            mutate(child, config.genome_config)
            children.append(child)
        return children

    return Job(breed, len(parents))


def neat_split(name):
    return neat_child(name, neat.DefaultGenome.mutate_add_node)


def neat_rows(name, rows):
    """Run networks that are decoded already. Each row costs the same, so a few stand for all."""
    config, parents = _neat_parents(name)
    networks = [neat.nn.FeedForwardNetwork.create(parent, config) for parent in parents]
    rows = rows[:8].tolist()
    return Job(lambda: [[n.activate(r) for r in rows] for n in networks], len(networks) * len(rows))


def neat_xor(size, generations):
    """A whole run, with the rates of the XOR example that neat-python ships."""
    rates = {"conn_add_prob": 0.5, "conn_delete_prob": 0.5, "node_add_prob": 0.2}
    config = neat_config(2, 1, **rates, node_delete_prob=0.2, weight_mutate_power=0.5)
    config.pop_size = size
    rows = [((a, b), a ^ b) for a in (0, 1) for b in (0, 1)]

    def score(genomes, config):
        for _, genome in genomes:
            network = neat.nn.FeedForwardNetwork.create(genome, config)
            genome.fitness = 4 - sum((network.activate(row)[0] - y) ** 2 for row, y in rows)

    def run():
        random.seed(1)
        config.genome_config.node_indexer = None
        neat.Population(config).run(score, generations)

    return Job(run, generations)


def _multineat_parameters(**settings):
    parameters = multineat.Parameters()
    for name in dir(parameters):
        if name.startswith("Mutate") and name.endswith("Prob"):
            setattr(parameters, name, 0.0)
    for name, value in {"RecurrentProb": 0.0, "DontUseBiasNeuron": True, **settings}.items():
        setattr(parameters, name, value)
    return parameters


def to_multineat(genomes):
    """MultiNEAT builds a given graph only from a file. Equal edges get equal innovations."""
    inputs, ports = genomes.encoding.inputs, genomes.encoding.inputs + genomes.encoding.outputs
    neurons, innovations, converted = {}, {}, []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "genome.txt"
        for genome in genomes:
            lines = ["GenomeStart 0"]
            for node in genome.nodes:
                kind, depth = (
                    (1, 0) if node.id < inputs else (4, 1) if node.id < ports else (3, 0.5)
                )
                number = neurons.setdefault(node.id, len(neurons) + 1)
                lines.append(f"Neuron {number} {kind} {depth} 2 1 0 0 {node.bias}")
            links = {
                innovations.setdefault((e.source, e.target), len(innovations) + 1): e
                for e in genome.edges
                if e.enabled
            }
            for number, e in sorted(links.items()):
                lines.append(f"Link {neurons[e.source]} {neurons[e.target]} {number} 0 {e.weight}")
            path.write_text("\n".join([*lines, "GenomeEnd", ""]))
            converted.append(multineat.Genome(str(path)))
            assert converted[-1].NumLinks() == len(links)
    return converted


def multineat_child(name):
    """Copy, mutate the weights, then the structure, with no check for the cycles it may make."""
    parents = to_multineat(population(name)[: 5 * SIZES[name].for_python_peers])
    weights = _multineat_parameters(
        MutateWeightsProb=1.0, WeightMutationRate=0.8, MutateWeightsSevereProb=0.0
    )
    structure = _multineat_parameters(
        MutateAddLinkProb=1.0, MutateAddNeuronProb=1.0, MutateRemLinkProb=1.0
    )
    rng, innovations = multineat.RNG(), multineat.InnovationDatabase()
    rng.Seed(1)
    innovations.Init_i_i(10_000_000, 10_000_000)
    blended = multineat.SearchMode.BLENDED

    def breed():
        children = []
        for parent in parents:
            innovations.Flush()  # It is searched linearly, so an empty one is quickest.
            child = multineat.Genome(parent)
            child.Mutate(False, blended, innovations, weights, rng)
            child.Mutate(False, blended, innovations, structure, rng)
            children.append(child)
        return children

    return Job(breed, len(parents))


def multineat_crossover(name, mates):
    count = 5 * SIZES[name].for_python_peers // (10 if name == "L" else 1)
    both = to_multineat(mt.concatenate([population(name)[:count], mates[:count]]))
    parameters, rng = _multineat_parameters(), multineat.RNG()
    rng.Seed(1)
    for number, genome in enumerate(both):
        genome.SetID(number)  # Parents with one id are not crossed, only copied.
        genome.SetFitness(float(number < count))  # The fitter parent gives the structure.
    mixed = both[0].Mate(both[count], False, False, rng, parameters)
    assert {link.Weight for link in mixed.LinkGenes} - {link.Weight for link in both[0].LinkGenes}
    pairs = list(zip(both[:count], both[count:], strict=True))
    return Job(
        lambda: [one.Mate(other, False, False, rng, parameters) for one, other in pairs], count
    )
