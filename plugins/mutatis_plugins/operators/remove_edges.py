"""Disable several edges."""

import attrs

from mutatis.extension import Operator
from mutatis.extension.settings import setting, whole
from mutatis_plugins.operators.remove_edge import RemoveEdge

_ONE_EDGE = RemoveEdge()


@attrs.frozen(kw_only=True)
class RemoveEdges(RemoveEdge):
    """`remove_edge` several times over, with the candidates worked out again after each.

    count: the most edges to disable.
    """

    count: int = setting(whole(1), 3)

    @property
    def rounds(self) -> int:
        return self.count

    @property
    def enumerator(self) -> Operator:
        return _ONE_EDGE
