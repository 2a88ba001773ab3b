"""Genomes for tests: written out by hand, or random and untidy."""

import itertools

import numpy as np

import mutatis as mt


def graph(*edges, nodes=(), inputs=1, outputs=1, **settings):
    """One genome from (source, target[, weight][, {cells}]) tuples. Hidden nodes are implied."""
    rows = []
    for source, target, *rest in edges:
        cells = rest.pop() if rest and isinstance(rest[-1], dict) else {}
        rows.append(
            {"source": source, "target": target, "weight": rest[0] if rest else 0.5, **cells}
        )
    implied = {end: {"id": end} for edge in edges for end in edge[:2]}
    listed = list((implied | {node["id"]: node for node in nodes}).values())
    encoding = mt.encoding("graph", inputs=inputs, outputs=outputs, **settings)
    return encoding.encode({"nodes": listed, "edges": rows})


def copies(population, count):
    return population[np.zeros(count, int)]


def enabled_pairs(genome):
    return {(edge.source, edge.target) for edge in genome.edges if edge.enabled}


def untidy_genome(
    encoding, rng, *, most_hidden=6, frozen=0.08, activations=("tanh",), aggregations=("sum",)
):
    """A legal genome such as other tools make: dead nodes, outputs as sources, frozen genes."""
    ports = encoding.inputs + encoding.outputs
    if encoding.name == "conv":  # Sizes tie edges to nodes, so grow one and then freeze parts.
        genome = grown(encoding, 1, rng, generations=rng.integers(12))[0].to_dict()
        return genome | {
            t: [row | {"frozen": rng.random() < frozen} for row in genome[t]]
            for t in ("nodes", "edges")
        }
    if encoding.fixed_slots:
        ids = list(range(sum(encoding.layers)))
        pairs = list(
            zip(encoding.slots.source.tolist(), encoding.slots.target.tolist(), strict=True)
        )
    else:
        hidden = ports + rng.choice(
            10 * most_hidden + 1, rng.integers(most_hidden + 1), replace=False
        )
        ids = [*range(ports), *hidden.tolist()]
        pairs = list(itertools.product(ids, ids[encoding.inputs :]))
    rank = {node: -1 if node < encoding.inputs else rng.random() for node in ids}
    rank |= {node: 0.5 + rng.random() for node in range(encoding.inputs, ports)}
    density = min(rng.uniform(1, 6) / len(ids), 0.9)
    frozen *= rng.random() < 0.5
    edges = []
    for source, target in pairs:
        if (source != target or encoding.self_loops) and rng.random() < density:
            onward = encoding.recurrent or encoding.fixed_slots or rank[source] < rank[target]
            cells = {"enabled": onward and rng.random() < 0.85, "frozen": rng.random() < frozen}
            edges.append(
                {"source": source, "target": target, "weight": rng.uniform(-1, 1), **cells}
            )
    nodes = [
        {
            "id": node,
            "bias": rng.uniform(-1, 1),
            "gain": rng.uniform(0.5, 1.5),
            "activation": str(rng.choice(activations)),
            "aggregation": str(rng.choice(aggregations)),
            "frozen": rng.random() < frozen,
        }
        for node in ids[encoding.inputs :]
    ]
    return {"nodes": nodes, "edges": edges}


def untidy(encoding, count, rng, **options):
    return encoding.encode([untidy_genome(encoding, rng, **options) for _ in range(count)])


def grown(encoding, count, rng, generations=8):
    """Genomes of uneven size, with a history."""
    population = encoding.create(count, rng)
    for _ in range(generations):
        population = mt.preset("basic", probability=0.9).mutate(population, rng).children
    return population


WIRED = {
    "conv": mt.encoding("conv", image=[2, 7, 5], classes=3, hidden_channels=2),
    "conv-narrow": mt.encoding(
        "conv", image=[8, 8], classes=1, hidden_channels=2, max_kernel=4, max_edges=7
    ),
    "graph": mt.encoding("graph", inputs=2, outputs=2),
    "graph-capped": mt.encoding("graph", inputs=2, outputs=1, max_edges=7, max_nodes=6),
    "recurrent": mt.encoding("graph", inputs=2, outputs=2, recurrent=True),
    "self-loops": mt.encoding("graph", inputs=1, outputs=1, recurrent=True, self_loops=True),
    "masked": mt.encoding("masked", layers=[2, 2, 3, 2]),
    "masked-capped": mt.encoding("masked", layers=[2, 3, 2, 1], max_edges=7, max_nodes=6),
    "masked-no-skip": mt.encoding("masked", layers=[2, 3, 2, 2], skip=False),
    "masked-recurrent": mt.encoding("masked", layers=[2, 3, 2, 1], recurrent=True, self_loops=True),
}
FLAT = {
    "flat": mt.encoding("flat", genes=30),
    "flat-float64": mt.encoding(
        "flat", genes=3, dtype="float64", bounds=([-1, 0, 2], [1, 0.1, 9]), frozen=[1]
    ),
    "flat-layers": mt.encoding("flat", layers=[2, 3, 1]),
}
ENCODINGS = WIRED | FLAT
