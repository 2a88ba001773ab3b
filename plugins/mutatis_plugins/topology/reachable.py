"""A search of one graph in plain Python, for callers that hold it as sets and not as tables."""

from collections.abc import Iterable, Mapping


def reachable(starts: Iterable[int], links: Mapping[int, set[int]]) -> set[int]:
    """These nodes, and all that the links lead to from them."""
    found = set(starts)
    stack = list(found)
    while stack:
        new = links.get(stack.pop(), set()) - found
        found |= new
        stack += new
    return found
