"""The decoder."""

from functools import partial
from typing import Any

import numpy as np

from mutatis import Population
from mutatis.extension import Decoder, Encoding
from mutatis_trees.encoding import Tree


class Classifier(Decoder):
    """A function for each tree, from rows of features to their labels."""

    api_version = 1

    def misfit(self, encoding: Encoding) -> str | None:
        return None if isinstance(encoding, Tree) else "it reads trees only"

    def decode(self, population: Population) -> list[Any]:
        return [partial(_classify, genome.nodes) for genome in population]


def _classify(nodes: list[Any], rows: Any) -> Any:
    rows = np.asarray(rows)
    at, labels = np.ones(len(rows), np.int64), np.zeros(len(rows), np.int64)
    for node in nodes:  # In order of id, so parents come before their children.
        here = at == node.id
        if node.enabled:
            at[here] = 2 * node.id + (rows[here, node.feature] > node.threshold)
        else:
            labels[here] = node.label
    return labels
