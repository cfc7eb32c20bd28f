"""Vectors of eight floats for the kernels.

A variable has a handful of values, and LLVM leaves so short a loop scalar. Nothing here checks an index.
"""

from collections.abc import Callable, Sequence

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core.base import BaseContext
from numba.core.datamodel import DataModelManager
from numba.core.typing import Context, Signature

from orderopt.support.lanes import _INDEX, _Definition, _intrinsic, _shuffle

WIDTH = 8


class _Octet(types.Type):
    def __init__(self, dtype: types.Type) -> None:
        self.dtype = dtype
        super().__init__(f"Octet({dtype})")


@extending.register_model(_Octet)
class _OctetModel(extending.models.PrimitiveModel):
    def __init__(self, manager: DataModelManager, octet: _Octet) -> None:
        super().__init__(manager, octet, ir.VectorType(manager.lookup(octet.dtype).get_value_type(), WIDTH))


def zeros(rows: int, columns: int, dtype: type = np.float32) -> np.ndarray:
    """With more columns, up to whole octets. No octet lies across two cache lines."""
    width = -(-columns // WIDTH) * WIDTH
    room: np.ndarray = np.zeros(rows * width + WIDTH, dtype)
    start = -(room.ctypes.data // room.itemsize) % WIDTH
    return room[start : start + rows * width].reshape(rows, width)


def _pointer(context: BaseContext, builder: ir.IRBuilder, kind: types.Array, arguments: Sequence[ir.Value]) -> ir.Value:
    array = context.make_array(kind)(context, builder, arguments[0])
    start = builder.add(builder.mul(arguments[1], builder.extract_value(array.shape, 1)), arguments[2])
    return builder.bitcast(builder.gep(array.data, [start]), context.get_value_type(_Octet(kind.dtype)).as_pointer())


@_intrinsic
def load(_: Context, array: types.Type, row: types.Type, start: types.Type) -> _Definition:
    """`array[row, start : start + 8]` of a contiguous matrix."""

    def emit(context: BaseContext, builder: ir.IRBuilder, _: Signature, arguments: Sequence[ir.Value]) -> ir.Value:
        return builder.load(_pointer(context, builder, array, arguments), align=1)

    return _Octet(array.dtype)(array, types.intp, types.intp), emit


@_intrinsic
def store(_: Context, array: types.Type, row: types.Type, start: types.Type, octet: types.Type) -> _Definition:
    def emit(context: BaseContext, builder: ir.IRBuilder, _: Signature, arguments: Sequence[ir.Value]) -> None:
        builder.store(arguments[3], _pointer(context, builder, array, arguments), align=1)

    return types.void(array, types.intp, types.intp, _Octet(array.dtype)), emit


def _repeating(dtype: types.Type) -> Callable[..., ir.Value]:
    def emit(_: BaseContext, builder: ir.IRBuilder, __: Signature, arguments: Sequence[ir.Value]) -> ir.Value:
        empty = ir.Constant(ir.VectorType(arguments[0].type, WIDTH), ir.Undefined)
        return _shuffle(builder, builder.insert_element(empty, arguments[0], _INDEX(0)), [0] * WIDTH)

    return _intrinsic(lambda _, value: (_Octet(dtype)(dtype), emit))


repeat, repeat_double = _repeating(types.float32), _repeating(types.float64)


@_intrinsic
def total(_: Context, octet: types.Type) -> _Definition:
    def emit(_: BaseContext, builder: ir.IRBuilder, __: Signature, arguments: Sequence[ir.Value]) -> ir.Value:
        vector = arguments[0]
        for distance in 4, 2, 1:
            vector = builder.fadd(vector, _shuffle(builder, vector, [lane ^ distance for lane in range(WIDTH)]))
        return builder.extract_element(vector, _INDEX(0))

    return octet.dtype(octet), emit


def _arithmetic(instruction: str) -> Callable[..., ir.Value]:
    def define(_: Context, left: types.Type, right: types.Type) -> _Definition:
        def emit(_: BaseContext, builder: ir.IRBuilder, __: Signature, arguments: Sequence[ir.Value]) -> ir.Value:
            return getattr(builder, instruction)(*arguments)

        return left(left, left), emit

    return _intrinsic(define)


add, subtract, multiply, divide = map(_arithmetic, ["fadd", "fsub", "fmul", "fdiv"])
