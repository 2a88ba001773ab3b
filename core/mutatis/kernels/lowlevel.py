"""What the built-in operators need for their last share of speed. Little here is checked.

These names are provisional: they follow the driver, and may change in any release.
"""

from mutatis.kernels.callbacks import c_function, call
from mutatis.kernels.compiler import by_type, multiply_add, same_bits
from mutatis.kernels.coordinates import (
    coordinate_of,
    domain_of,
    to_coordinates,
    to_values,
    value_at,
)
from mutatis.kernels.keys import branch_of, draw_first, draw_keys, word
from mutatis.kernels.memory import array_at
from mutatis.kernels.noise import (
    BLOCK,
    NORMAL,
    UNIFORM,
    WAIT,
    fill_noise,
    fill_waits,
    normals,
    one_uniform,
)
from mutatis.kernels.pointers import cells_at
from mutatis.kernels.powers import logarithm, power
from mutatis.kernels.row_edits import revive_row
from mutatis.kernels.rows import aligned, nth_of_equals, ranges, read_only
from mutatis.kernels.workspace import (
    find_next_mark,
    input_rows,
    is_edited,
    may_have_gained,
    overwrite,
    own_cells,
    peek,
    put,
    read_mate,
    reserve,
    tally,
)

__all__ = [
    "BLOCK",
    "NORMAL",
    "UNIFORM",
    "WAIT",
    "aligned",
    "array_at",
    "branch_of",
    "by_type",
    "c_function",
    "call",
    "cells_at",
    "coordinate_of",
    "domain_of",
    "draw_first",
    "draw_keys",
    "fill_noise",
    "fill_waits",
    "find_next_mark",
    "input_rows",
    "is_edited",
    "logarithm",
    "may_have_gained",
    "multiply_add",
    "normals",
    "nth_of_equals",
    "one_uniform",
    "overwrite",
    "own_cells",
    "peek",
    "power",
    "put",
    "ranges",
    "read_mate",
    "read_only",
    "reserve",
    "revive_row",
    "same_bits",
    "tally",
    "to_coordinates",
    "to_values",
    "value_at",
    "word",
]
