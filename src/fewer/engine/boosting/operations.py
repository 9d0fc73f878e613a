"""Vector operations that only boosting needs."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from fewer.engine.boosting.arrays.workspace import PLACES
from fewer.engine.compiling.vector_type import I32, Emitter, Vector, instruction


@instruction
def halves(pairs: Vector, which: Any) -> Any:
    """The low (0) or high (1) halves of a bin's eight pairs, from the order of `PLACES` into that of the lanes."""

    def emit(emitter: Emitter, value: Any, _: Any) -> Any:
        words = emitter.builder.bitcast(value, ir.VectorType(I32, 2 * pairs.lanes))
        order = ir.VectorType(I32, pairs.lanes)([2 * place + which.literal_value for place in PLACES])
        return emitter.builder.shuffle_vector(words, words, order)

    return Vector(types.uint32, pairs.lanes), emit


@instruction
def truncate(floats: Vector) -> Any:
    """Towards zero, into 32 bits. A negative number comes out in two's complement."""
    words = Vector(types.uint32, floats.lanes)
    return words, lambda emitter, value: emitter.builder.fptosi(value, emitter.context.get_value_type(words))


@instruction
def to_floats(words: Vector) -> Any:
    """From two's complement."""
    floats = Vector(types.float32, words.lanes)
    return floats, lambda emitter, value: emitter.builder.sitofp(value, emitter.context.get_value_type(floats))


@instruction
def prefetch(array: Any, start: Any) -> Any:
    """Ask for an element to be brought near. It may lie outside the array."""

    def emit(emitter: Emitter, data: Any, at: Any) -> None:
        builder = emitter.builder
        address = builder.gep(emitter.context.make_array(array)(emitter.context, builder, data).data, [at])
        signature = ir.FunctionType(ir.VoidType(), [address.type, I32, I32, I32])
        function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        builder.call(function, [address, I32(0), I32(3), I32(1)])

    return types.none, emit
