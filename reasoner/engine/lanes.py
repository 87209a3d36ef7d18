"""Short vectors for the kernel: one lane for each row of a block.

numba leaves a loop over a few rows scalar, or pays for alias checks on each pass. These intrinsics keep the rows in
SIMD registers instead. The width comes from the length of a tuple, so one source compiles for any width, 1 included.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model


class Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(name=f"Lanes({width})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(ir.DoubleType(), lanes.width))


def _pointer(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [index])


def _vector_pointer(context: Any, builder: Any, array_type: Any, array: Any, index: Any, width: int) -> Any:
    first = _pointer(context, builder, array_type, array, builder.mul(index, index.type(width)))
    return builder.bitcast(first, ir.VectorType(ir.DoubleType(), width).as_pointer())


@intrinsic
def entry(typing: Any, array: Any, index: Any) -> Any:
    """An integer from a vector, without the test for a negative index."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.sext(builder.load(_pointer(context, builder, array, *arguments)), ir.IntType(64))

    return types.int64(array, types.int64), emit


@intrinsic
def spread(typing: Any, array: Any, index: Any, block: Any) -> Any:
    """One number of an array in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        empty = ir.VectorType(ir.DoubleType(), len(block))(None)
        number = builder.load(_pointer(context, builder, array, *arguments[:2]))
        first = builder.insert_element(empty, number, ir.IntType(32)(0))
        return builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), len(block))(None))

    return Lanes(len(block))(array, types.int64, block), emit


@intrinsic
def load(typing: Any, array: Any, index: Any, block: Any) -> Any:
    """Vector number `index` of an array."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_vector_pointer(context, builder, array, arguments[0], arguments[1], len(block)), align=8)

    return Lanes(len(block))(array, types.int64, block), emit


@intrinsic
def store(typing: Any, array: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = _vector_pointer(context, builder, array, arguments[0], arguments[1], value.width)
        builder.store(arguments[2], pointer, align=8)

    return types.void(array, types.int64, value), emit


@intrinsic
def gather(typing: Any, array: Any, index: Any, starts: Any, first: Any, block: Any) -> Any:
    """`array[starts[first + lane] + index]` in each lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(ir.DoubleType(), len(block))(None)
        for lane in range(len(block)):
            place = builder.add(arguments[3], ir.IntType(64)(lane))
            start = builder.load(_pointer(context, builder, starts, arguments[2], place))
            number = builder.load(_pointer(context, builder, array, arguments[0], builder.add(start, arguments[1])))
            vector = builder.insert_element(vector, number, ir.IntType(32)(lane))
        return vector

    return Lanes(len(block))(array, types.int64, starts, types.int64, block), emit


def _arithmetic(instruction: str) -> Any:
    @intrinsic
    def operation(typing: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return getattr(builder, instruction)(*arguments, flags=["contract"])

        return left(left, right), emit

    return operation


plus, times, over = map(_arithmetic, ("fadd", "fmul", "fdiv"))
