"""`cells(array, start)`: how kernels read and write a part of an array.

A slice is seven words, and each index into one is tested for its sign. Cells are a bare address,
so they compile in half the time and their loops vectorise. With numba's bounds checks on, they
also know their length, and every access is checked against it.
"""

# Numba has no type information.
# mypy: disable-error-code="attr-defined, misc, name-defined, untyped-decorator"

import operator
from collections.abc import Callable
from typing import Any, Protocol, SupportsIndex

from numba.core import cgutils, config, types
from numba.extending import intrinsic, lower_builtin, models, register_model

_CHECKED = bool(config.BOUNDSCHECK)


class Cells(Protocol):
    """What `cells` gives: a pointer into an array, for use in a kernel."""

    def __getitem__(self, index: SupportsIndex, /) -> Any: ...
    def __setitem__(self, index: SupportsIndex, item: object, /) -> None: ...


class _CellsType(types.CPointer):
    def __init__(self, dtype: Any) -> None:
        super().__init__(dtype)
        self.name = f"cells({dtype})"


@register_model(_CellsType)
class _CellsModel(models.StructModel):
    def __init__(self, manager: Any, own: Any) -> None:
        members = [("data", types.CPointer(own.dtype)), ("length", types.intp)]
        super().__init__(manager, own, members[: 1 + _CHECKED])


def _row(source: Any) -> Any:
    """A row of a grid: a pair of cells and the length of a row."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        given, length = cgutils.unpack_tuple(builder, arguments[0])
        first = builder.mul(arguments[1], length)
        _check(context, builder, first, _CHECKED and builder.extract_value(given, 1))
        members = [builder.gep(builder.extract_value(given, 0), [first]), length]
        return cgutils.make_anonymous_struct(builder, members[: 1 + _CHECKED], given.type)

    return source[0](source, types.intp), generate


def _cells(_: Any, source: Any, start: Any) -> Any:
    if isinstance(source, types.BaseTuple):
        return _row(source)
    if isinstance(source, types.Array) and source.layout != "C":
        return None
    result = _CellsType(types.uint8 if source.dtype == types.boolean else source.dtype)

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        given, first = context.make_helper(builder, source, arguments[0]), arguments[1]
        if getattr(source, "ndim", 1) == 2:
            rows, length = cgutils.unpack_tuple(builder, given.shape)
            _check(context, builder, first, rows)
            first = builder.mul(first, length)
        elif _CHECKED:
            length = builder.sub(given.length if source == result else given.nitems, first)
        members = [builder.gep(given.data, [first]), *([length] if _CHECKED else [])]
        return cgutils.make_anonymous_struct(builder, members, context.get_value_type(result))

    return result(source, types.intp), generate


def _cells_at(_: Any, address: Any, kind: Any, count: Any) -> Any:
    result = _CellsType(getattr(kind, "dtype", kind))

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        own = context.get_value_type(result)
        members = [builder.inttoptr(arguments[0], own.elements[0]), arguments[2]]
        return cgutils.make_anonymous_struct(builder, members[: 1 + _CHECKED], own)

    return result(types.int64, kind, types.int64), generate


def _check(context: Any, builder: Any, index: Any, length: Any) -> None:
    if _CHECKED:
        cgutils.do_boundscheck(context, builder, index, length)


def _address(context: Any, builder: Any, own: Any, index: Any) -> Any:
    _check(context, builder, index, _CHECKED and builder.extract_value(own, 1))
    return builder.gep(builder.extract_value(own, 0), [index], inbounds=True)


@lower_builtin(operator.getitem, _CellsType, types.Integer)
def _read(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
    return builder.load(_address(context, builder, *arguments))


@lower_builtin(operator.setitem, _CellsType, types.Integer, types.Any)
def _write(context: Any, builder: Any, _: Any, arguments: Any) -> None:
    builder.store(arguments[2], _address(context, builder, *arguments[:2]))


# The cells of a vector (or of other cells) from `start` on, or those of a matrix's row `start`.
# A pair of cells and the length of a row serves as a matrix.
# They take an index from 0, and nothing else. Flags read as the numbers 0 and 1.
cells: Callable[[object, SupportsIndex], Cells] = intrinsic(_cells)
# cells_at(address, np.int32, count). A number may stand for its type.
cells_at: Callable[[int, object, SupportsIndex], Cells] = intrinsic(_cells_at)
WORDS = _CellsType(types.int64)
