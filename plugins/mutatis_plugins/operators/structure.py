"""What the structure operators share: the encodings that they fit, and why they have no move."""

from collections.abc import Sequence
from typing import Any, ClassVar

import attrs

from mutatis.extension import Batch, Binding, CompiledOperator, Encoding, Operator
from mutatis.kernels import Workspace, marks, size
from mutatis.kernels.lowlevel import find_next_mark
from mutatis_plugins.encodings.wired import Wired
from mutatis_plugins.topology.moves import ends_of, node_id

# What `count_moves` gives for a genome that has no room to grow.
AT_MAX_EDGES, AT_MAX_NODES = -1, -2


@attrs.frozen(kw_only=True)
class StructureOperator(Operator):
    """An operator on nodes and edges."""

    grows: ClassVar[tuple[str, ...]] = ()  # For `explain`: the tables in which a move needs room.
    exhausted: ClassVar[str] = "it has none"  # Why a genome under its caps has no move.

    def misfit(self, encoding: Encoding) -> str | None:
        if isinstance(encoding, Wired):
            return None
        return "it changes nodes and edges, so use an encoding that has them, such as graph"

    def explain(self, batch: Batch) -> Sequence[str]:
        reasons = [self.exhausted] * len(batch.genomes)
        for table in self.grows:
            if (room := wired(batch).room(batch, table)) is not None:
                for place in (room == 0).nonzero()[0]:
                    reasons[place] = f"the genome is at max_{table}"
        return reasons


@attrs.frozen(kw_only=True)
class NodeOperator(CompiledOperator, StructureOperator):
    """A compiled one, whose moves are the nodes that `count_moves` marks first of all.

    Its constants are the encoding's `Wiring`, and then its own.
    """

    def constants(self, binding: Binding) -> Any:
        encoding: Any = binding.encoding
        if encoding.fixed_slots:
            binding.only_sets(*self.slot_columns(encoding))
        return encoding.wiring_of(encoding.blueprint), self.own_constants(binding)

    def own_constants(self, binding: Binding) -> Any:
        """The operator's settings, as its compiled functions take them."""
        return None

    def slot_columns(self, encoding: Wired) -> list[tuple[str, str]]:
        """The columns that it may set, where no row comes or goes."""
        return [("edges", "enabled")]

    def reasons(self) -> Sequence[str]:
        return self.exhausted, "the genome is at max_edges", "the genome is at max_nodes"

    @staticmethod
    def select_move(genome: Workspace, constants: Any, rank: int) -> Any:
        return find_next_mark(genome, marks(genome, size(genome, constants[0].nodes)), rank)

    @staticmethod
    def locate_move(genome: Workspace, constants: Any, move: Any) -> Any:
        return node_id(genome, constants[0], move)


@attrs.frozen(kw_only=True)
class EdgeOperator(NodeOperator):
    """The same for edges."""

    locus_size: ClassVar[int] = 2

    @staticmethod
    def select_move(genome: Workspace, constants: Any, rank: int) -> Any:
        return find_next_mark(genome, marks(genome, size(genome, constants[0].edges)), rank)

    @staticmethod
    def locate_move(genome: Workspace, constants: Any, move: Any) -> Any:
        source, target = ends_of(genome, constants[0], move)
        return node_id(genome, constants[0], source), node_id(genome, constants[0], target)


def wired(batch: Batch) -> Wired:
    """The batch's encoding, which `misfit` has made sure has nodes and edges."""
    return batch.population.encoding  # type: ignore[return-value]


def reborn_columns(encoding: Wired, table: str) -> list[tuple[str, str]]:
    """The columns that may be set in a row that is born again."""
    flags = ["enabled"] if table == "edges" else []
    return [(table, name) for name in (*encoding.schema[table].genes, "born", *flags)]
