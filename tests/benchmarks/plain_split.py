"""Splitting an edge in plain Python, as the manual teaches it."""

import statistics
import sys
import tempfile
import time
from graphlib import TopologicalSorter
from pathlib import Path

from mutatis.extension import PlainOperator, discovery


class Split(PlainOperator):
    def moves(self, genome):
        return genome.mutable_edges if genome.has_room(edges=1, nodes=1) else []

    def edit(self, draft, move, rng):
        source, target = move
        node = draft.add_node(between=move)
        draft.add_edge(source, node, 1.0)
        draft.add_edge(node, target, draft.weight(source, target))
        draft.disable_edge(source, target)


class SplitByRows(Split):
    def moves(self, genome):
        return [(e.source, e.target) for e in genome.edges if e.enabled and not e.frozen]


class AddEdge(PlainOperator):
    """An operator that has to search the graph: it lists every pair that closes no cycle."""

    def moves(self, genome):
        sources = {node: [] for node in genome.inputs + genome.outputs + genome.hidden}
        for source, target in genome.mutable_edges:
            sources[target].append(source)
        above = {}
        for node in TopologicalSorter(sources).static_order():
            above[node] = {node}.union(*(above[source] for source in sources[node]))
        return [
            (source, target)
            for target in genome.outputs + genome.hidden
            for source in genome.inputs + genome.hidden
            if target not in above[source] and source not in sources[target]
        ]

    def edit(self, draft, move, rng):
        draft.add_edge(*move, rng.normal(0, 0.05))


def among_many_plugins(job):
    """The job's median seconds an item, by turns with and without 100 more installed operators."""
    samples = {"ours": [], "with none": []}
    with tempfile.TemporaryDirectory() as site:
        for number in range(100):
            info = Path(site, f"extra{number}-1.dist-info")
            info.mkdir()
            (info / "METADATA").write_text(f"Name: extra{number}\nVersion: 1\n")
            (info / "entry_points.txt").write_text(
                f"[mutatis.operators]\nextra{number} = {__name__}:SplitByRows"
            )
        for name in [*samples] * 30:
            usual = list(sys.path)
            sys.path += [site] * (name == "ours")
            discovery.forget()
            assert ("extra99" in discovery.names("operator")) == (name == "ours")
            start = time.perf_counter()
            job.call()
            samples[name].append((time.perf_counter() - start) / job.items)
            sys.path[:] = usual
    return {name: statistics.median(times) for name, times in samples.items()}
