"""Vectors of 64 numbers for the kernels, one lane for each bit of a word.

Spins are packed across draws, so the inner loops add a number to the draws whose bit is set. LLVM does not find that
form in a scalar loop, but given it as a vector, it emits masked additions or the machine's nearest equivalent.
Nothing here checks an index.
"""

from collections.abc import Callable, Sequence
from typing import cast

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.datamodel import DataModelManager
from numba.core.typing import Context, Signature

WIDTH = 64
"""The bits of a word."""
_INDEX = ir.IntType(32)

_Definition = tuple[Signature, Callable[[BaseContext, ir.IRBuilder, Signature, Sequence[ir.Value]], ir.Value]]
"""What an intrinsic is written as: from its arguments' types, a signature and a function that emits its code."""


def _intrinsic(define: Callable[..., _Definition]) -> Callable[..., ir.Value]:
    """Kernels call the result with values, and without the first argument."""
    return cast(Callable[..., ir.Value], extending.intrinsic(define))


class _Lanes(types.Type):
    def __init__(self, dtype: types.Type) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@extending.register_model(_Lanes)
class _LanesModel(extending.models.PrimitiveModel):
    def __init__(self, manager: DataModelManager, lanes: _Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), WIDTH))


def _pointer(
    context: BaseContext, builder: ir.IRBuilder, array_type: types.Array, array: ir.Value, start: ir.Value
) -> ir.Value:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(
        cgutils.gep(builder, data, start), context.get_value_type(_Lanes(array_type.dtype)).as_pointer()
    )


def _add(builder: ir.IRBuilder, dtype: types.Type, left: ir.Value, right: ir.Value) -> ir.Value:
    return builder.fadd(left, right) if isinstance(dtype, types.Float) else builder.add(left, right)


def _shuffle(builder: ir.IRBuilder, vector: ir.Value, places: list[int]) -> ir.Value:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INDEX, len(places)), places))


@_intrinsic
def load(_: Context, array: types.Type, start: types.Type) -> _Definition:
    """`array[start : start + 64]` of a contiguous vector."""

    def emit(context: BaseContext, builder: ir.IRBuilder, _: Signature, arguments: Sequence[ir.Value]) -> ir.Value:
        return builder.load(_pointer(context, builder, array, *arguments), align=1)

    return _Lanes(array.dtype)(array, types.intp), emit


@_intrinsic
def store(_: Context, array: types.Type, start: types.Type, lanes: types.Type) -> _Definition:
    def emit(context: BaseContext, builder: ir.IRBuilder, _: Signature, arguments: Sequence[ir.Value]) -> None:
        builder.store(arguments[2], _pointer(context, builder, array, *arguments[:2]), align=1)

    return types.void(array, types.intp, _Lanes(array.dtype)), emit


@_intrinsic
def repeat(_: Context, value: types.Type) -> _Definition:
    """`value` in every lane."""

    def emit(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Sequence[ir.Value]
    ) -> ir.Value:
        empty = ir.Constant(context.get_value_type(signature.return_type), ir.Undefined)
        return _shuffle(builder, builder.insert_element(empty, arguments[0], _INDEX(0)), [0] * WIDTH)

    return _Lanes(value)(value), emit


@_intrinsic
def add_where(_: Context, lanes: types.Type, word: types.Type, addend: types.Type) -> _Definition:
    """`lanes`, plus `addend` in the lanes whose bit of `word` is set."""

    def emit(_: BaseContext, builder: ir.IRBuilder, __: Signature, arguments: Sequence[ir.Value]) -> ir.Value:
        mask = builder.bitcast(arguments[1], ir.VectorType(ir.IntType(1), WIDTH))
        return builder.select(mask, _add(builder, lanes.dtype, arguments[0], arguments[2]), arguments[0])

    return lanes(lanes, types.uint64, lanes), emit


@_intrinsic
def add_product(_: Context, lanes: types.Type, left: types.Type, right: types.Type) -> _Definition:
    """`lanes + left * right`, for integer lanes."""

    def emit(_: BaseContext, builder: ir.IRBuilder, __: Signature, arguments: Sequence[ir.Value]) -> ir.Value:
        return builder.add(arguments[0], builder.mul(*arguments[1:]))

    return lanes(lanes, lanes, lanes), emit


@_intrinsic
def below(_: Context, left: types.Type, right: types.Type) -> _Definition:
    """The word whose bits are set where `left < right`, for lanes with a sign."""

    def emit(_: BaseContext, builder: ir.IRBuilder, __: Signature, arguments: Sequence[ir.Value]) -> ir.Value:
        compare = builder.fcmp_ordered if isinstance(left.dtype, types.Float) else builder.icmp_signed
        return builder.bitcast(compare("<", *arguments), ir.IntType(WIDTH))

    return types.uint64(left, left), emit


@_intrinsic
def sharing_bits(_: Context, left: types.Type, right: types.Type) -> _Definition:
    """The word whose bits are set where `left & right` is not 0, for integer lanes."""

    def emit(_: BaseContext, builder: ir.IRBuilder, __: Signature, arguments: Sequence[ir.Value]) -> ir.Value:
        shared = builder.and_(*arguments)
        return builder.bitcast(builder.icmp_unsigned("!=", shared, shared.type(None)), ir.IntType(WIDTH))

    return types.uint64(left, left), emit


@_intrinsic
def total(_: Context, lanes: types.Type) -> _Definition:
    def emit(_: BaseContext, builder: ir.IRBuilder, __: Signature, arguments: Sequence[ir.Value]) -> ir.Value:
        vector = arguments[0]
        while half := vector.type.count // 2:
            lower, upper = (_shuffle(builder, vector, list(range(start, start + half))) for start in (0, half))
            vector = _add(builder, lanes.dtype, lower, upper)
        return builder.extract_element(vector, _INDEX(0))

    return lanes.dtype(lanes), emit
