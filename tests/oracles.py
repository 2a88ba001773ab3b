"""The rules again, by brute force with networkx. Nothing here shares code with the kernels."""

import itertools
import math
import statistics

import networkx as nx


class Oracle:
    """One genome with nodes and edges, and what the operators should do to it."""

    def __init__(self, genome):
        self.encoding = encoding = genome.population.encoding
        self.nodes = {node.id: node for node in genome.nodes}
        self.edges = {(edge.source, edge.target): edge for edge in genome.edges}
        self.inputs = set(range(encoding.inputs))
        self.outputs = set(range(encoding.inputs, encoding.inputs + encoding.outputs))
        self.hidden = self.nodes.keys() - self.inputs - self.outputs
        self.graph = nx.DiGraph([pair for pair, edge in self.edges.items() if edge.enabled])
        self.graph.add_nodes_from(self.nodes)
        self.spare = {n for n in self.hidden if encoding.fixed_slots and not self.graph.degree(n)}

    def fed(self, graph):
        return self.inputs.union(*(nx.descendants(graph, node) for node in self.inputs))

    def live(self, graph):
        feeding = set().union(*(nx.ancestors(graph, node) for node in self.outputs))
        return self.fed(graph) & feeding & self.hidden

    def is_legal(self):
        low, high = self.encoding.bounds
        values = [e.weight for e in self.edges.values()] + [n.bias for n in self.nodes.values()]
        return (
            all(low <= value <= high for value in values)
            and all(self.allows(*pair) and set(pair) <= self.nodes.keys() for pair in self.edges)
            and (self.encoding.recurrent or nx.is_directed_acyclic_graph(self.graph))
        )

    def allows(self, source, target):
        if self.encoding.name == "conv":
            one, other = self.nodes[source], self.nodes[target]
            sides = one.height - other.height + 1, one.width - other.width + 1
            if min(sides) < 1 or max(sides) > (self.encoding.max_kernel or 999):
                return False
        return target not in self.inputs and (source != target or self.encoding.self_loops)

    def has_room(self, edges, nodes=0):
        caps = self.encoding.max_edges, self.encoding.max_nodes
        sizes = self.graph.number_of_edges(), len(self.nodes) - len(self.spare)
        return all(
            cap is None or more <= 0 or size + more <= cap
            for cap, size, more in zip(caps, sizes, (edges, nodes), strict=True)
        )

    def is_open(self, pair):
        """Whether this pair could get an enabled edge, cycles aside."""
        if pair in self.edges:
            return not (self.edges[pair].enabled or self.edges[pair].frozen)
        return not self.encoding.fixed_slots and self.allows(*pair)

    def add_edge(self):
        return [
            [source, target]
            for source, target in itertools.product(self.nodes.keys() - self.spare, repeat=2)
            if self.has_room(1)
            and self.is_open((source, target))
            and (
                self.encoding.recurrent
                or not (source in self.outputs or nx.has_path(self.graph, target, source))
            )
        ]

    def fitting_spares(self, source, target):
        return sorted(
            node
            for node in self.spare
            if not self.nodes[node].frozen
            and self.is_open((source, node))
            and self.is_open((node, target))
        )

    def split_edge(self):
        fed = self.fed(self.graph)
        return [
            [source, target]
            for source, target in self.graph.edges
            if self.has_room(1, 1)
            and not self.edges[source, target].frozen
            and source in fed
            and any(nx.has_path(self.graph, target, output) for output in self.outputs)
            and (not self.encoding.fixed_slots or self.fitting_spares(source, target))
        ]

    def without(self, edges=(), nodes=()):
        """The graph after a removal and its sweep, and the nodes swept; None if not legal."""
        after = self.graph.copy()
        after.remove_edges_from(edges)
        after.remove_nodes_from(nodes)
        swept = self.live(self.graph) - self.live(after) - set(nodes)
        if not self.fed(self.graph) & self.outputs <= self.fed(after):
            return None
        after.remove_nodes_from(swept)
        return None if self.touches_frozen(edges, swept | set(nodes)) else (after, swept)

    def touches_frozen(self, edges, nodes):
        lost = [
            edge
            for pair, edge in self.edges.items()
            if pair in edges
            or (nodes & set(pair) and (edge.enabled or not self.encoding.fixed_slots))
        ]
        return any(gene.frozen for gene in (*lost, *(self.nodes[node] for node in nodes)))

    def remove_edge(self):
        return [list(pair) for pair in self.graph.edges if self.without(edges=[pair])]

    def remove_node(self):
        return [node for node in self.hidden - self.spare if self.without(nodes=[node])]

    def bypass(self, node):
        ends = ([n for n in side[node] if n != node] for side in (self.graph.pred, self.graph.succ))
        return list(itertools.product(*ends))

    def dissolve_node(self):
        def is_legal(node):
            pairs = self.bypass(node)
            new = [pair for pair in pairs if not self.graph.has_edge(*pair)]
            lost = sum(node in pair for pair in self.graph.edges)
            heirs = [self.nodes[heir] for heir in self.graph.succ[node]]
            return (
                not self.touches_frozen([pair for pair in pairs if pair in self.edges], {node})
                and all(map(self.is_open, new))
                and self.has_room(len(new) - lost)
                and not (self.nodes[node].bias and any(heir.frozen for heir in heirs))
                and {each.aggregation for each in (self.nodes[node], *heirs)} == {"sum"}
            )

        return list(filter(is_legal, self.live(self.graph)))

    def mutate_activation(self):
        return [
            [node, activation]
            for node in (self.hidden | self.outputs) - self.spare
            for activation in self.encoding.activation_pool
            if activation != self.nodes[node].activation and not self.nodes[node].frozen
        ]

    def union(self, mate):
        """The enabled edges after a union with another oracle's genome, and those skipped."""
        graph, skipped = self.graph.copy(), []
        graph.remove_nodes_from(self.spare)
        shapes = [
            {i: [n._asdict().get(s) for s in ("height", "width")] for i, n in o.nodes.items()}
            for o in (self, mate)
        ]
        barred = {n for n in self.spare if self.nodes[n].frozen}
        barred |= {n for n in self.nodes.keys() & mate.nodes if shapes[0][n] != shapes[1][n]}
        for pair in sorted(mate.graph.edges - self.graph.edges, key=lambda pair: pair[::-1]):
            trial = graph.copy()
            trial.add_edge(*pair)
            if (
                not barred & set(pair)
                and not (pair in self.edges and self.edges[pair].frozen)
                and trial.size() <= (self.encoding.max_edges or 999)
                and len(trial) <= max(self.encoding.max_nodes or 999, len(graph))
                and (self.encoding.recurrent or nx.is_directed_acyclic_graph(trial))
            ):
                graph = trial
            else:
                skipped.append(list(pair))
        feeding = set().union(*(nx.ancestors(graph, node) for node in self.outputs))
        graph.remove_nodes_from(
            set(graph) - (self.nodes.keys() - self.spare) - (self.fed(graph) & feeding)
        )
        return set(graph.edges), skipped


def frozen_genes(genome):
    return [gene._asdict() for gene in (*genome.nodes, *genome.edges) if gene.frozen]


ACTIVATIONS = {
    "identity": lambda x: x,
    "tanh": math.tanh,
    "sigmoid": lambda x: 0.5 + 0.5 * math.tanh(x / 2),
    "relu": lambda x: max(x, 0),
    "leaky_relu": lambda x: max(x, 0.01 * x),
    "gelu": lambda x: x * statistics.NormalDist().cdf(x),
    "sin": math.sin,
    "gauss": lambda x: math.exp(-x * x),
    "sharpneat_leaky_relu": lambda x: max(x, 0.001 * x),
}
AGGREGATIONS = {
    "sum": sum,
    "product": math.prod,
    "max": lambda terms: max(terms, default=0),
    "min": lambda terms: min(terms, default=0),
    "maxabs": lambda terms: max(terms, key=abs, default=0),
    "mean": lambda terms: statistics.mean(terms or [0]),
    "median": lambda terms: statistics.median(terms or [0]),
}


def evaluate(genome, rows):
    """The outputs for each row; a recurrent network takes the rows as a sequence."""
    oracle = Oracle(genome)
    recurrent = oracle.encoding.recurrent
    order = list(oracle.nodes if recurrent else nx.topological_sort(oracle.graph))
    values, outputs = dict.fromkeys(order, 0.0), []
    for row in rows:
        values |= enumerate(row)
        seen = dict(values) if recurrent else values
        for node in (oracle.nodes[node] for node in order if node not in oracle.inputs):
            terms = [oracle.edges[s, node.id].weight * seen[s] for s in oracle.graph.pred[node.id]]
            total = AGGREGATIONS[node.aggregation](terms)
            values[node.id] = ACTIVATIONS[node.activation](node.bias + node.gain * total)
        outputs.append([values[node] for node in sorted(oracle.outputs)])
    return outputs
