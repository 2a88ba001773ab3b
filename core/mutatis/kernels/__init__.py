"""Generic compiled code: the kernel decorators, random streams, ragged rows and threads."""

from mutatis.kernels.compiler import Array, at, count_bits, inline, kernel
from mutatis.kernels.threads import spread

__all__ = ["Array", "at", "count_bits", "inline", "kernel", "spread"]
