"""Give one node another activation."""

from typing import Any, ClassVar, cast

import attrs
import numpy as np

from mutatis.extension import Binding, Encoding
from mutatis.extension.settings import flag, setting
from mutatis.kernels import Array, Workspace, cells_of, count_marks, marks, size, write
from mutatis.kernels.lowlevel import find_next_mark
from mutatis_plugins.activations.codes import ACTIVATIONS
from mutatis_plugins.encodings.wired import Wired
from mutatis_plugins.operators.structure import NodeOperator
from mutatis_plugins.topology.moves import node_id
from mutatis_plugins.topology.search import is_spare, mark_ends
from mutatis_plugins.topology.wiring import graph_of, scratch_of


@attrs.frozen(kw_only=True)
class MutateActivation(NodeOperator):
    """Change one node's activation to another from the encoding's pool, and nothing else.

    Where `node_genes` gives the activation a domain, its options are the pool.

    pin_outputs: whether the outputs keep theirs.
    """

    move_size: ClassVar[int] = 2  # A node, and the code of an activation.
    exhausted: ClassVar[str] = "no unfrozen node could take another activation from the pool"

    pin_outputs: bool = setting(flag, False)

    def own_constants(self, binding: Binding) -> Any:
        encoding = cast(Wired, binding.encoding)
        binding.only_sets(("nodes", "activation"))
        pool = getattr(encoding.node_genes.get("activation"), "options", encoding.activation_pool)
        codes = np.unique([encoding.activation_names.index(name.lower()) for name in pool])
        return codes.astype(np.int64), encoding.inputs + encoding.outputs * self.pin_outputs

    @staticmethod
    def count_moves(genome: Workspace, constants: Any) -> Any:
        wiring, (pool, first) = constants
        graph, own = graph_of(genome, wiring), cells_of(genome, wiring.activation, np.uint8)
        marked, scratch = marks(genome, graph.nodes * len(pool)), scratch_of(genome, graph)
        if graph.fixed_slots:
            mark_ends(graph, scratch)
        for node in range(graph.nodes):
            is_open = node >= first and not graph.node_frozen[node]
            is_open &= not (graph.fixed_slots and is_spare(graph, scratch, node))
            for place in range(len(pool)):
                marked[node * len(pool) + place] = is_open & (pool[place] != own[node])
        return count_marks(marked, graph.nodes * len(pool))

    @staticmethod
    def select_move(genome: Workspace, constants: Any, rank: int) -> Any:
        wiring, (pool, _) = constants
        found = find_next_mark(genome, marks(genome, size(genome, wiring.nodes) * len(pool)), rank)
        return found // len(pool), pool[found % len(pool)]

    @staticmethod
    def make_move(genome: Workspace, constants: Any, move: Any, key: Any) -> None:
        write(genome, constants[0].activation, move[0], move[1])

    @staticmethod
    def locate_move(genome: Workspace, constants: Any, move: Any) -> Any:
        return node_id(genome, constants[0], move[0]), move[1]

    def logged_loci(self, encoding: Encoding, pairs: Array) -> Array:
        if not cast(Wired, encoding).activations:
            return pairs
        # Records outlive the encoding that gives the codes of its own activations a meaning.
        names = np.array(cast(Wired, encoding).activation_names, object)
        return np.column_stack([pairs[:, 0], names[pairs[:, 1]]])

    def show(self, locus: list[Any]) -> Any:
        return locus if isinstance(locus[1], str) else [locus[0], ACTIVATIONS[locus[1]]]
