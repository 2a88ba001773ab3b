"""A limit on each node's inputs."""

import attrs
import numpy as np

from mutatis import Population
from mutatis.extension import Constraint, Encoding
from mutatis.extension.settings import setting, whole
from mutatis.kernels import Array
from mutatis.kernels.lowlevel import nth_of_equals
from mutatis_plugins.encodings.wired import Wired


@attrs.frozen(kw_only=True)
class MaxFanIn(Constraint):
    """Rule out moves that would give a node too many enabled edges in.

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

    def repair(self, population: Population, rng: np.random.Generator) -> Population:
        """Each node keeps its frozen edges, and others at random up to the limit."""
        nodes, edges = population.tables["nodes"], population.tables["edges"]
        rows = edges["enabled"].nonzero()[0]
        targets = (nodes.offsets[edges.owners()] + edges["target"])[rows]
        order = np.lexsort((rng.random(len(rows)), ~edges["frozen"][rows], targets))
        places = nth_of_equals(targets[order])
        enabled, spare = edges["enabled"].copy(), rows[order[places >= self.limit]]
        enabled[spare] = edges["frozen"][spare]
        return population.replace({"edges": edges.replace({"enabled": enabled})})
