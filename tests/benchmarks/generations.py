"""Row 10: a whole generation of `xor`, beside neat-python and Radiate."""

from functools import partial

import mutatis as mt
from tests.benchmarks import graph_peers, radiate_peer
from tests.benchmarks.timing import Job, compare, ours, race

# The size, the generations, and the targets against neat-python and Radiate.
SIZES = ((10, 200, None, 0.06), (150, 40, 15, 0.25), (10_000, 4, 50, 4))


def whole_generation():
    """All start from founders, and run on past the solution for the same generations."""
    for size, generations, *targets in SIZES:
        # Two elites, as neat-python keeps, so that both make and score as many children.
        limits = {"generations": generations, "evaluations": None, "target": None}

        def run(workers, size=size, limits=limits):
            result = mt.evolve(
                "xor", seed=1, population=size, elites=2 / size, workers=workers, **limits
            )
            assert result.generations == limits["generations"]

        peers = {"neat-python": graph_peers.neat_xor(size, generations)} if targets[0] else {}
        peers["Radiate"] = Job(partial(radiate_peer.run, size, generations), generations)
        seconds = race(ours(run, generations) | peers)
        for peer, target in zip(("neat-python", "Radiate"), targets, strict=True):
            if peer in peers:
                yield compare(f"xor, {size:,} genomes", "ms a generation", seconds, peer, target)
