"""Helpers for compiled operators: the kernel decorators, random streams, ragged rows, threads."""

from mutatis.kernels.callbacks import c_function
from mutatis.kernels.cells import Cells, cells
from mutatis.kernels.compiler import Array, at, by_type, count_bits, helper, inline, kernel
from mutatis.kernels.keys import below, derive, uniform
from mutatis.kernels.noise import draw_each, draw_rows
from mutatis.kernels.rows import count_marked, find_marked
from mutatis.kernels.threads import spread

__all__ = [
    "Array",
    "Cells",
    "at",
    "below",
    "by_type",
    "c_function",
    "cells",
    "count_bits",
    "count_marked",
    "derive",
    "draw_each",
    "draw_rows",
    "find_marked",
    "helper",
    "inline",
    "kernel",
    "spread",
    "uniform",
]
