"""MultiNEAT's side of rows 1 and 5. It has no build after Python 3.12, so it runs by itself.

It reads a job's name and its genomes as one line of JSON. It then does that job once for each
further line, and answers each with an empty one.
"""

import json
import sys
import tempfile
from pathlib import Path

import multineat


def _parameters(**settings):
    parameters = multineat.Parameters()
    for name in dir(parameters):
        if name.startswith("Mutate") and name.endswith("Prob"):
            setattr(parameters, name, 0.0)
    for name, value in {"RecurrentProb": 0.0, "DontUseBiasNeuron": True, **settings}.items():
        setattr(parameters, name, value)
    return parameters


def _genome(text):
    """MultiNEAT builds a given graph only from a file."""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "genome.txt").write_text(text)
        genome = multineat.Genome(str(path))
    assert genome.NumLinks() == text.count("Link")
    return genome


def child(parents):
    """Copy, mutate the weights, then the structure, with no check for the cycles it may make."""
    weights = _parameters(
        MutateWeightsProb=1.0, WeightMutationRate=0.8, MutateWeightsSevereProb=0.0
    )
    structure = _parameters(MutateAddLinkProb=1.0, MutateAddNeuronProb=1.0, MutateRemLinkProb=1.0)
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

    return breed


def crossover(both):
    """Cross each genome of the first half with its mate in the second."""
    count, parameters, rng = len(both) // 2, _parameters(), multineat.RNG()
    rng.Seed(1)
    for number, genome in enumerate(both):
        genome.SetID(number)  # Parents with one id are not crossed, only copied.
        genome.SetFitness(float(number < count))  # The fitter parent gives the structure.
    mixed = both[0].Mate(both[count], False, False, rng, parameters)
    assert {link.Weight for link in mixed.LinkGenes} - {link.Weight for link in both[0].LinkGenes}
    pairs = list(zip(both[:count], both[count:], strict=True))
    return lambda: [one.Mate(other, False, False, rng, parameters) for one, other in pairs]


if __name__ == "__main__":
    name, texts = json.loads(sys.stdin.readline())
    job = {"child": child, "crossover": crossover}[name]([*map(_genome, texts)])
    for _ in sys.stdin:
        job()
        print(flush=True)
