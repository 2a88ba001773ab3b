"""The constraint."""

from typing import Any

import attrs

from mutatis import Population
from mutatis.extension import Constraint, Encoding
from mutatis_trees.encoding import Tree


@attrs.frozen(kw_only=True)
class MaxLeaves(Constraint):
    """Keep trees small.

    limit: the most leaves that a tree may have.
    """

    api_version = 1

    limit: int = 16

    def misfit(self, encoding: Encoding) -> str | None:
        return None if isinstance(encoding, Tree) else "only trees have leaves"

    def excess(self, population: Population) -> Any:
        return (population.tables["nodes"].sizes + 1) // 2 - self.limit
