"""Join two nodes."""

from collections.abc import Mapping
from typing import Any, ClassVar

import attrs

from mutatis.extension import Binding
from mutatis.extension.settings import choice, interval, number, setting
from mutatis.kernels import Workspace, one_normal
from mutatis.kernels.lowlevel import one_uniform
from mutatis_plugins.encodings.wired import Wired
from mutatis_plugins.operators.structure import AT_MAX_EDGES, NodeOperator, reborn_columns
from mutatis_plugins.topology.moves import connect, node_id
from mutatis_plugins.topology.open_pairs import count_pairs, select_pair
from mutatis_plugins.topology.wiring import edge_room, graph_of


@attrs.frozen(kw_only=True)
class PairOperator(NodeOperator):
    """An operator that joins two nodes. Its `count_moves` calls `count_pairs`."""

    adds: ClassVar[Mapping[str, int | None]] = {"edges": 1}
    move_size: ClassVar[int] = 2

    def slot_columns(self, encoding: Wired) -> list[tuple[str, str]]:
        return reborn_columns(encoding, "edges")

    @staticmethod
    def select_move(genome: Workspace, constants: Any, rank: int) -> Any:
        return select_pair(genome, graph_of(genome, constants[0]), constants[0].maps, rank)

    @staticmethod
    def locate_move(genome: Workspace, constants: Any, move: Any) -> Any:
        return node_id(genome, constants[0], move[0]), node_id(genome, constants[0], move[1])


@attrs.frozen(kw_only=True)
class AddEdge(PairOperator):
    """Add an edge with a small weight, or enable a disabled one, wherever that is legal.

    In a feed-forward network an output is never the source.

    distribution: of the weight: "normal" or "uniform".
    sigma: the normal's standard deviation.
    weight_range: the uniform's range.
    """

    exhausted: ClassVar[str] = "every pair that could be joined is joined already"

    distribution: str = setting(choice("normal", "uniform"), "normal")
    sigma: float = setting(number(0), 0.05)
    weight_range: tuple[float, float] = setting(interval, (-0.1, 0.1))

    def own_constants(self, binding: Binding) -> Any:
        return self.distribution == "normal", self.sigma, *self.weight_range

    @staticmethod
    def count_moves(genome: Workspace, constants: Any) -> Any:
        wiring = constants[0]
        graph = graph_of(genome, wiring)
        return count_pairs(genome, graph, wiring.maps) if edge_room(graph, wiring) else AT_MAX_EDGES

    @staticmethod
    def make_move(genome: Workspace, constants: Any, move: Any, key: Any) -> None:
        wiring, (is_normal, sigma, low, high) = constants
        weight = sigma * one_normal(key) if is_normal else low + (high - low) * one_uniform(key)
        connect(genome, wiring, graph_of(genome, wiring), move, weight, key)
