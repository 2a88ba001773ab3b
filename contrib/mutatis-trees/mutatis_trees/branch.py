"""The structural operator."""

import numpy as np

from mutatis import Genome
from mutatis.extension import Draft, PlainOperator
from mutatis_trees.encoding import Tree

_LAST_PARENT = 2**51  # Ids stay small enough for JSON.


class Branch(PlainOperator):
    """Turn a leaf into a test, with the old label on one side and another on the other."""

    api_version = 1
    encodings = (Tree,)

    def moves(self, genome: Genome) -> list[tuple[int, int]]:
        leaves = [node.id for node in genome.nodes if not node.enabled and node.id < _LAST_PARENT]
        features = range(Tree.of(genome.encoding).features)
        return [(leaf, feature) for leaf in leaves for feature in features]

    def edit(self, draft: Draft, move: tuple[int, int], rng: np.random.Generator) -> None:
        (leaf, feature), tree = move, Tree.of(draft.parent.encoding)
        limits, old = tree.limits["nodes"], int(draft.get("nodes", leaf, "label"))
        threshold = rng.uniform(limits.init_low, limits.init_high)
        draft.set(
            "nodes",
            leaf,
            enabled=True,
            feature=feature,
            threshold=threshold,
            born=draft.parent.generation,
        )
        labels = rng.permutation([old, (old + int(rng.integers(1, tree.classes))) % tree.classes])
        for side, label in enumerate(labels):
            draft.add("nodes", id=2 * leaf + side, label=label)
