"""Order and reachability over enabled edges.

The inner loops add a condition instead of branching on it: in a random graph the processor cannot
guess a branch, and a wrong guess costs more than an edge. They are `while` loops, because the
compiler would unroll a `for` loop, which loses time on a node's few links.
"""

from typing import Any

from numpy import uint64

from mutatis.kernels import Cells, cells, helper, inline
from mutatis_plugins.topology.graphs import AHEAD, BEHIND, Adjacency, Scratch

# The rows of `Scratch.per_node` that this module uses.
WAITING, HAS_IN, HAS_OUT = 0, 1, 2
WORD = 64
SPAN = 4 * WORD  # Following the links costs more than the bits, so each pass serves four words.


@inline
def links(scratch: Scratch, direction: Any) -> tuple[Cells, Cells]:
    """Where each node's neighbours in one direction start, and the list of them all."""
    return cells(scratch.first, direction), cells(scratch.neighbours, direction)


@helper
def link_behind(graph: Adjacency, scratch: Scratch) -> None:
    """List each node's predecessors, and count the successors that it has WAITING."""
    first, neighbours = links(scratch, BEHIND)
    waiting, count = cells(scratch.per_node, WAITING), 0
    for node in range(graph.nodes + 1):
        first[node], waiting[node] = 0, 0
    for edge in range(graph.edges):
        source, enabled = graph.source[edge], graph.enabled[edge]
        neighbours[count] = source
        waiting[source] += enabled
        count += enabled
        first[graph.target[edge] + 1] = count
    count = 0
    for node in range(graph.nodes + 1):
        first[node] = count = first[node] if first[node] > count else count


@helper
def link_ahead(graph: Adjacency, scratch: Scratch) -> None:
    """List each node's successors."""
    first, neighbours = links(scratch, AHEAD)
    for node in range(graph.nodes + 2):
        first[node] = 0
    for edge in range(graph.edges):
        first[graph.source[edge] + 2] += graph.enabled[edge]
    for node in range(graph.nodes + 1):
        first[node + 1] += first[node]
    for edge in range(graph.edges):
        if graph.enabled[edge]:
            slot = graph.source[edge] + 1
            neighbours[first[slot]] = graph.target[edge]
            first[slot] += 1


@helper
def order_backwards(graph: Adjacency, scratch: Scratch) -> int:
    """Queue nodes so that each comes after all its successors. Returns how many could be.

    The rest lie on a cycle or lead to one, and still have successors WAITING.
    """
    link_behind(graph, scratch)
    first, neighbours = links(scratch, BEHIND)
    queue, waiting = cells(scratch.queue, BEHIND), cells(scratch.per_node, WAITING)
    head, tail = 0, 0
    for node in range(graph.nodes):
        queue[tail] = node
        tail += waiting[node] == 0
    while head < tail:
        link, stop, head = first[queue[head]], first[queue[head] + 1], head + 1
        while link < stop:
            source = neighbours[link]
            waiting[source] = left = waiting[source] - 1
            queue[tail] = source
            tail, link = tail + (left == 0), link + 1
    return tail


@inline
def bit(node: Any, base: Any) -> Any:
    """A node's bit in the word for the 64 nodes from `base`; 0 if it is not among them."""
    place = uint64(node - base)
    return uint64(place < uint64(WORD)) << (place & uint64(WORD - 1))


@helper
def close_in_a_word(graph: Adjacency, scratch: Scratch) -> bool:
    """Whether the graph has at most WORD nodes and no cycle.

    If so, `scratch.ancestry` has a word for each node, with the others that reach it. This is
    Warshall's closure: it has no branch to guess, so at this size it beats any search.
    """
    if graph.nodes > WORD:
        return False
    words, padded = cells(scratch.ancestry, 0), (graph.nodes + 3) & -4  # Whole vectors.
    for node in range(padded):
        words[node] = 0
    own, last = uint64(0), -1  # A node's edges lie together, so its word stays in a register.
    for edge in range(graph.edges):
        own &= uint64(graph.target[edge] != last) - uint64(1)
        own |= uint64(graph.enabled[edge]) << uint64(graph.source[edge])
        last = graph.target[edge]
        words[last] = own
    # Each pass waits for the one before, so it goes by way of two nodes at once.
    for via in range(graph.inputs & -2, graph.nodes, 2):
        one, other = uint64(1) << uint64(via), uint64(2) << uint64(via)
        above_other = words[via + 1] | (words[via] if words[via + 1] & one else uint64(0))
        above_one = words[via] | (above_other if words[via] & other else uint64(0))
        if (above_one & one) | (above_other & other):
            return False
        for node in range(padded):
            own = words[node]
            own |= (above_one if own & one else uint64(0)) | (
                above_other if own & other else uint64(0)
            )
            words[node] = own
    return True


@inline
def has_cycle(graph: Adjacency, scratch: Scratch) -> Any:
    """Whether enabled edges form a cycle. If so, `order_backwards` has run."""
    return not close_in_a_word(graph, scratch) and order_backwards(graph, scratch) < graph.nodes


@helper
def trace_ancestry(graph: Adjacency, base: int, scratch: Scratch) -> None:
    """After `order_backwards`: find which of the SPAN nodes from `base` reach each node."""
    first, neighbours = links(scratch, BEHIND)
    queue = cells(scratch.queue, BEHIND)
    for place in range(graph.nodes):
        node = queue[graph.nodes - 1 - place]
        a, b = bit(node, base), bit(node, base + WORD)
        c, d = bit(node, base + 2 * WORD), bit(node, base + 3 * WORD)
        link, stop = first[node], first[node + 1]
        while link < stop:
            above, link = cells(scratch.ancestry, 4 * neighbours[link]), link + 1
            a, b, c, d = a | above[0], b | above[1], c | above[2], d | above[3]
        own = cells(scratch.ancestry, 4 * node)
        own[0], own[1], own[2], own[3] = a, b, c, d


@inline
def ancestors(graph: Adjacency, word: Any, words: Cells, scratch: Scratch) -> None:
    """After `trace_ancestry`: one word of the span for each node, with those that reach it."""
    for node in range(graph.nodes):
        words[node] = cells(scratch.ancestry, word)[4 * node]


@inline
def roots(graph: Adjacency, direction: Any) -> tuple[Any, Any]:
    """Where a search starts: ahead from the inputs, or behind from the outputs."""
    return (0, graph.inputs) if direction == AHEAD else (graph.inputs, graph.first_hidden)


@helper
def reach_both_ways(graph: Adjacency, scratch: Scratch) -> tuple[int, int]:
    """Number, breadth first, the nodes that inputs reach (AHEAD) and that reach outputs (BEHIND).

    Returns how many there are of each.
    """
    link_ahead(graph, scratch)
    link_behind(graph, scratch)
    reached = 0, 0
    for direction in range(2):
        first, neighbours = links(scratch, direction)
        queue, number = cells(scratch.queue, direction), cells(scratch.number, direction)
        start, stop = roots(graph, direction)
        head, tail = 0, 0
        for node in range(graph.nodes):
            is_root = (start <= node) & (node < stop)
            queue[tail] = node
            tail += is_root
            number[node] = tail * is_root
        while head < tail:
            link, end, head = first[queue[head]], first[queue[head] + 1], head + 1
            while link < end:
                queue[tail] = neighbour = neighbours[link]
                new = number[neighbour] == 0
                tail, link = tail + new, link + 1
                number[neighbour] += tail * new
        reached = reached[1], tail
    return reached


@helper
def find_live(graph: Adjacency, scratch: Scratch) -> None:
    """Give a `number` other than 0 to just the nodes that `reach_both_ways` would."""
    if not (graph.acyclic and close_in_a_word(graph, scratch)):
        reach_both_ways(graph, scratch)
        return
    above, feeding = cells(scratch.ancestry, 0), uint64(0)
    inputs = bit(graph.inputs, 0) - uint64(1)
    for node in range(graph.inputs, graph.first_hidden):
        feeding |= above[node] | bit(node, 0)
    for node in range(graph.nodes):
        cells(scratch.number, AHEAD)[node] = (above[node] | bit(node, 0)) & inputs != 0
        cells(scratch.number, BEHIND)[node] = feeding & bit(node, 0) != 0


@inline
def is_live(scratch: Scratch, node: Any) -> Any:
    """After either of those: whether an input reaches the node and it reaches an output."""
    return (cells(scratch.number, AHEAD)[node] != 0) & (cells(scratch.number, BEHIND)[node] != 0)


@helper
def mark_ends(graph: Adjacency, scratch: Scratch) -> bool:
    """Set HAS_IN and HAS_OUT. Returns true only if all edges surely lie on input→output paths.

    Without cycles, that holds where no path stops short, which takes no search to see.
    """
    has_in, has_out = cells(scratch.per_node, HAS_IN), cells(scratch.per_node, HAS_OUT)
    for node in range(graph.nodes):
        has_in[node], has_out[node] = 0, 0
    for edge in range(graph.edges):
        if graph.enabled[edge]:
            has_in[graph.target[edge]], has_out[graph.source[edge]] = 1, 1
    stops_short = False
    for node in range(graph.inputs, graph.nodes):
        dead_end = (has_out[node] < has_in[node]) & (node >= graph.first_hidden)
        stops_short |= dead_end | (has_out[node] > has_in[node])
    return graph.acyclic and not stops_short


@inline
def is_spare(graph: Adjacency, scratch: Scratch, node: Any) -> Any:
    """After `mark_ends`: whether this is a hidden node with no enabled edge."""
    touched = cells(scratch.per_node, HAS_IN)[node] | cells(scratch.per_node, HAS_OUT)[node]
    return (node >= graph.first_hidden) & (touched == 0)
