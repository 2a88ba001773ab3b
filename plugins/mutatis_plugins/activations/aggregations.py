"""The built-in aggregations. With no terms a product is 1, and the others are 0."""

import statistics

from mutatis.extension import Math, Value, aggregation


@aggregation(name="sum")
def added(total: Value, term: Value, xp: Math) -> Value:
    """The sum."""
    return total + term


@aggregation(start=1)
def product(total: Value, term: Value, xp: Math) -> Value:
    """The product."""
    return total * term


@aggregation(name="max")
def largest(total: Value, term: Value, xp: Math) -> Value:
    """The largest term."""
    return xp.maximum(total, term)


@aggregation(name="min")
def smallest(total: Value, term: Value, xp: Math) -> Value:
    """The smallest term."""
    return xp.minimum(total, term)


@aggregation
def maxabs(total: Value, term: Value, xp: Math) -> Value:
    """The term that is furthest from 0."""
    return xp.where(xp.abs(term) > xp.abs(total), term, total)


@aggregation(finish=lambda total, count, xp: total / count)
def mean(total: Value, term: Value, xp: Math) -> Value:
    """The mean."""
    return total + term


@aggregation
def median(terms: list[float]) -> float:
    """The middle term, or the mean of the two in the middle."""
    return statistics.median(terms or [0.0])  # It is no fold, so each back end has its own.


# A node stores its aggregation's place here, and an encoding's own follow. So this never changes.
STANDARD_AGGREGATIONS = (added, product, largest, smallest, maxabs, mean, median)
