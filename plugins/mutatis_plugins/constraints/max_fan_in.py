"""A limit on each node's inputs."""

import attrs
import numpy as np

from mutatis import Population
from mutatis.extension import Constraint, Encoding
from mutatis.extension.settings import setting, whole
from mutatis.kernels import Array
from mutatis_plugins.encodings.wired import Wired


@attrs.frozen(kw_only=True)
class MaxFanIn(Constraint):
    """Strike moves that would give a node too many enabled edges in.

    limit: the most that a node may have.
    """

    limit: int = setting(whole(1))

    def misfit(self, encoding: Encoding) -> str | None:
        return None if isinstance(encoding, Wired) else "it has no edges that could change"

    def excess(self, population: Population) -> Array:
        nodes, edges = population.tables["nodes"], population.tables["edges"]
        targets = (nodes.offsets[edges.owners()] + edges["target"])[edges["enabled"]]
        over = np.maximum(np.bincount(targets, minlength=len(nodes)) - self.limit, 0)
        return np.bincount(nodes.owners(), over, len(population))
