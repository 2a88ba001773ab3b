"""Helpers for compiled operators: the kernel decorators, random streams, ragged rows, threads."""

from mutatis.kernels.compiler import Array, at, count_bits, inline, kernel
from mutatis.kernels.keys import below, derive, uniform
from mutatis.kernels.rows import count_marked, find_marked
from mutatis.kernels.threads import spread

__all__ = [
    "Array",
    "at",
    "below",
    "count_bits",
    "count_marked",
    "derive",
    "find_marked",
    "inline",
    "kernel",
    "spread",
    "uniform",
]
