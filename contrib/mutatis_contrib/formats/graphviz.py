"""Drawings in Graphviz's DOT language."""

from typing import Any, ClassVar

import attrs

from mutatis import Population
from mutatis.extension import Encoding, Format
from mutatis_contrib.formats.networks import genes_of, graph_misfit, only_graph, role_of
from mutatis_plugins.decoders.further_genes import further_genes

_FILLS = {"input": "#e8e8e8", "hidden": "#ffffff", "output": "#fdf0c4"}
_POSITIVE, _NEGATIVE, _DISABLED = "#2166ac", "#b2182b", "#999999"


@attrs.frozen(kw_only=True)
class Graphviz(Format):
    """Writes a drawing of one network. Positive weights are blue, negative ones red, and disabled
    edges dashed. It needs no Graphviz to write.
    """

    suffixes: ClassVar[tuple[str, ...]] = (".dot", ".gv")

    def misfit(self, encoding: Encoding) -> str | None:
        return graph_misfit(encoding)

    def write(self, population: Population) -> bytes:
        graph = only_graph(population, self.name)
        encoding: Any = graph.encoding
        nodes, edges = genes_of(graph)
        largest = max((abs(edge.weight) for edge in edges), default=0) or 1
        lines = [
            "rankdir=LR",
            'node [shape=box, style="filled,rounded", fontname=Helvetica, fontsize=11]',
            "edge [fontname=Helvetica, fontsize=9]",
        ]
        for rank, role in (("source", "input"), ("sink", "output")):
            ids = (str(node.id) for node in nodes if role_of(node.id, encoding) == role)
            lines.append(f"{{rank={rank}; {'; '.join(ids)}}}")
        further = further_genes(encoding, ())
        of_nodes, of_edges = (
            [name for name in further if name in encoding.schema[table].columns]
            for table in ("nodes", "edges")
        )
        lines += [_node(node, encoding, of_nodes) for node in nodes]
        lines += [_edge(edge, largest, of_edges) for edge in edges]
        return ("digraph genome {\n" + "".join(f"  {line};\n" for line in lines) + "}\n").encode()


def _node(node: Any, encoding: Any, further: list[str]) -> str:
    role = role_of(node.id, encoding)
    if role == "input":
        offset, scale = (v[node.id % len(v)] for v in (encoding.input_offset, encoding.input_scale))
        facts = {f"offset {offset:.3g}": offset != 0, f"scale {scale:.3g}": scale != 1}
    else:
        facts = {
            node.activation: True,
            f"of the {node.aggregation}": node.aggregation != "sum",
            f"bias {node.bias:.3g}": node.bias != 0,
            f"gain {node.gain:.3g}": node.gain != 1,
        }
    if hasattr(node, "channels"):
        facts[f"{node.channels} x {node.height} x {node.width}"] = True
    facts["frozen"] = node.frozen
    # A split's id has 16 digits. Its start tells nodes apart, and the tooltip has it whole.
    name = str(node.id) if node.id < 10**6 else f"{str(node.id)[:5]}…"
    lines = [f"{role} {name}", *(fact for fact, shown in facts.items() if shown)]
    if role == "input":
        lines[0] = encoding.input_names[node.id] if encoding.input_names else lines[0]
    elif further:
        lines += _further(node, further)
    label = _label(lines)
    return f'{node.id} [label="{label}", tooltip="{node.id}", fillcolor="{_FILLS[role]}"]'


def _edge(edge: Any, largest: float, further: list[str]) -> str:
    colour = _DISABLED if not edge.enabled else _NEGATIVE if edge.weight < 0 else _POSITIVE
    style = f"penwidth={0.5 + 2.5 * abs(edge.weight) / largest:.2f}"
    label = f"{edge.weight:.3g}{' frozen' * edge.frozen}"
    if further:
        label = _label([label, *_further(edge, further)])
    return (
        f'{edge.source} -> {edge.target} [label="{label}", '
        f'color="{colour}", {style if edge.enabled else "style=dashed"}]'
    )


def _further(row: Any, names: list[str]) -> list[str]:
    """A node's or an edge's further genes."""
    cells = {name: getattr(row, name) for name in names}
    return [
        f"{n} {cell:.3g}" if isinstance(cell, float) else f"{n} {cell}" for n, cell in cells.items()
    ]


def _label(lines: list[str]) -> str:
    """Users' names stay text: Graphviz reads escapes and HTML's entities in a label."""
    if not all(map(str.isprintable, lines)):
        lines = ["".join(c if c.isprintable() else " " for c in line) for line in lines]
    text = "\n".join(lines).replace("\\", "\\\\").replace('"', '\\"')
    return text.replace("&", "&amp;").replace("\n", "\\n")
