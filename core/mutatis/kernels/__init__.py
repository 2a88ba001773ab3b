"""What compiled code is written with: decorators, edits, random numbers, rows and threads."""

from mutatis.kernels.compiler import Array, at, count_bits, helper, inline, kernel
from mutatis.kernels.keys import below, derive, uniform
from mutatis.kernels.noise import draw_each, draw_rows, one_normal
from mutatis.kernels.pointers import Cells, cells
from mutatis.kernels.row_edits import add_row, drop_row, write
from mutatis.kernels.rows import count_marked, find_marked
from mutatis.kernels.threads import spread
from mutatis.kernels.workspace import (
    Workspace,
    cells_of,
    context_value,
    count_marks,
    find_mark,
    generation,
    marks,
    note,
    read,
    size,
    strength,
)

__all__ = [
    "Array",
    "Cells",
    "Workspace",
    "add_row",
    "at",
    "below",
    "cells",
    "cells_of",
    "context_value",
    "count_bits",
    "count_marked",
    "count_marks",
    "derive",
    "draw_each",
    "draw_rows",
    "drop_row",
    "find_mark",
    "find_marked",
    "generation",
    "helper",
    "inline",
    "kernel",
    "marks",
    "note",
    "one_normal",
    "read",
    "size",
    "spread",
    "strength",
    "uniform",
    "write",
]
