"""The loop that the small built-in experiments share."""

from typing import Any


def few_parents(patience: int) -> dict[str, Any]:
    """The best three of nine breed, and a stall of `patience` evaluations brings a restart."""
    return {
        "population": 9,
        "elites": 1 / 3,
        "breeders": 1 / 3,
        "tournament": 1,
        "immigrants": 0,
        "restart": {"patience": patience, "per_gene": 0, "growth": 1},
        "evaluations": 100_000,
    }
