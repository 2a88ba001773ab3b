"""A picture of one network."""

from graphlib import TopologicalSorter
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse, FancyArrowPatch

from mutatis import MutatisError, Population
from mutatis_contrib.report.canvas import BLUE, GREEN, GREY, ORANGE, RED, blank
from mutatis_plugins.encodings.network import NetworkEncoding
from mutatis_plugins.encodings.wired import Wired

MOST_EDGES = 400
_MOST_LABELS = 40


def is_drawable(population: Population) -> bool:
    """Whether its genomes are networks."""
    encoding = population.encoding
    return isinstance(encoding, Wired) or (
        isinstance(encoding, NetworkEncoding) and bool(encoding.ports)
    )


def network_figure(population: Population) -> Figure:
    """The first genome, inputs to the left. Of a large one, the strongest 400 edges are drawn."""
    if not (len(population) and is_drawable(population)):
        raise MutatisError(f"{population!r} has no network to draw.")
    encoding: Any = population.encoding
    graphs = encoding.as_graphs(population[:1])
    genome, edges, ports = (
        graphs[0],
        graphs.tables["edges"],
        graphs.encoding.inputs + graphs.encoding.outputs,
    )
    enabled = edges["enabled"].nonzero()[0]
    shown = enabled[np.argsort(-abs(edges["weight"][enabled]), kind="stable")[:MOST_EDGES]]
    pairs = list(zip(edges["source"][shown].tolist(), edges["target"][shown].tolist(), strict=True))
    nodes = sorted(
        {*range(ports if ports <= MOST_EDGES else 0), *(end for pair in pairs for end in pair)}
    )
    places = _lay_out(nodes, pairs, graphs.encoding.inputs, ports)
    part = f"the strongest {len(shown)} of " if len(shown) < len(enabled) else ""
    title = f"Champion: {part}{len(enabled):,} edges; blue is positive, and orange negative"
    figure, axes = blank(title, size=(10.4, 4.2))
    radius = 9 if len(nodes) <= _MOST_LABELS else 3
    _draw_edges(axes, [(places[s], places[t]) for s, t in pairs], edges["weight"][shown], radius)
    colours = [
        GREEN if n < graphs.encoding.inputs else ORANGE if n < ports else GREY for n in nodes
    ]
    axes.scatter(
        *np.transpose([places[n] for n in nodes]), s=(2 * radius) ** 2, c=colours, zorder=3
    )
    for node in nodes if len(nodes) <= _MOST_LABELS else ():
        name = str(genome.cell("nodes", "id", node))  # A split's id has 16 digits.
        label = name if len(name) <= 5 else f"…{name[-4:]}"
        label += (
            "" if node < graphs.encoding.inputs else f" {genome.cell('nodes', 'activation', node)}"
        )
        axes.annotate(
            label, places[node], (0, -19), textcoords="offset points", ha="center", fontsize=8
        )
    axes.set(xlim=(-0.07, 1.07), ylim=(-0.05, 1.02))
    axes.set_axis_off()
    return figure


def _draw_edges(axes: Any, ends: list[tuple[Any, Any]], weights: Any, radius: int) -> None:
    for (start, stop), weight in zip(ends, weights.tolist(), strict=True):
        size = abs(weight) / (float(abs(weights).max()) or 1)
        style = {
            "color": BLUE if weight >= 0 else RED,
            "linewidth": 0.4 + 2.4 * size,
            "alpha": 0.75,
        }
        if start == stop:
            axes.add_patch(Ellipse((start[0], start[1] + 0.06), 0.03, 0.11, fill=False, **style))
        else:  # Curved, so that edges in a line, or both ways, stay apart.
            shape: dict[str, Any] = {
                "arrowstyle": "-|>",
                "connectionstyle": "arc3,rad=0.08",
                "mutation_scale": radius,
            }
            axes.add_patch(
                FancyArrowPatch(start, stop, shrinkA=radius, shrinkB=radius, **shape, **style)
            )


def _lay_out(
    nodes: list[int], pairs: list[tuple[int, int]], inputs: int, ports: int
) -> dict[int, tuple[float, float]]:
    """Columns by the longest path from the inputs. An edge that closes a cycle is not followed."""
    before: dict[int, set[int]] = {node: set() for node in nodes}
    above: dict[int, set[int]] = {node: {node} for node in nodes}
    for source, target in pairs:
        if target not in above[source] and not inputs <= source < ports:
            before[target].add(source)
            for ancestors in above.values():
                if target in ancestors:
                    ancestors |= above[source]
    depths: dict[int, int] = {}
    for node in TopologicalSorter(before).static_order():
        depths[node] = max(
            (depths[source] + 1 for source in before[node]), default=int(node >= inputs)
        )
    last = 1 + max((depths[node] for node in nodes if node >= ports), default=0)
    columns: dict[int, list[int]] = {}
    for node in nodes:
        columns.setdefault(last if inputs <= node < ports else depths[node], []).append(node)
    # Hidden columns are shifted up and down in turn, so that a skipping edge passes them by.
    return {
        node: (
            depth / last,
            1 - (place + 0.5 + 0.25 * (0 < depth < last) * (-1) ** depth) / len(column),
        )
        for depth, column in columns.items()
        for place, node in enumerate(column)
    }
