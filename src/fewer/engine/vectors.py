"""Short vectors for kernels, so that one instruction serves many columns.

A vector supports arithmetic, comparisons and bit operations, with another vector or a number. Everything lowers to
LLVM's generic vector types: AVX-512 where there is one, narrower instructions elsewhere. Integers are unsigned.
"""

import operator
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

VECTOR_BYTES = 64
LANE_NUMBERS = np.arange(VECTOR_BYTES, dtype=np.uint32)
_I32, _I64 = ir.IntType(32), ir.IntType(64)


class Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def instruction(define: Callable[..., Any]) -> Any:
    """Define an operation by a function from argument types to the result's type and a function that emits it."""

    def typer(_: Any, *given: Any) -> Any:
        result, emit = define(*given)

        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            value = emit(Emitter(context, builder), *cgutils.unpack_tuple(builder, values[0]))
            return context.get_dummy_value() if value is None else value

        return result(types.StarArgTuple(given)), generate

    typer.__name__ = typer.__qualname__ = getattr(define, "__name__", "instruction")
    return intrinsic(prefer_literal=True)(typer)


class Emitter:
    """The steps that operations share."""

    def __init__(self, context: Any, builder: Any) -> None:
        self.context, self.builder = context, builder

    def spread(self, value: Any, given: Any, vector: Vector) -> Any:
        """`value` itself if it is a vector, or else that number in every lane."""
        if isinstance(given, Vector):
            return value
        return self.repeat(self.context.cast(self.builder, value, given, vector.dtype), vector.lanes)

    def repeat(self, value: Any, lanes: int) -> Any:
        first = self.builder.insert_element(ir.VectorType(value.type, lanes)(ir.Undefined), value, _I32(0))
        return self.builder.shuffle_vector(first, first, ir.VectorType(_I32, lanes)(None))

    def address(self, array: Any, array_type: Any, start: Any, vector: Vector) -> Any:
        """Where a vector begins in a contiguous array, counted in elements from the array's first."""
        parts = self.context.make_array(array_type)(self.context, self.builder, array)
        start = self.builder.zext(start, parts.nitems.type)
        if self.context.enable_boundscheck:
            for index in (start, self.builder.add(start, start.type(vector.lanes - 1))):
                cgutils.do_boundscheck(self.context, self.builder, index, parts.nitems)
        pointer = self.builder.gep(parts.data, [start])
        return self.builder.bitcast(pointer, self.context.get_value_type(vector).as_pointer())

    def lane_addresses(self, array: Any, array_type: Any, start: Any, offsets: Any) -> Iterator[tuple[Any, Any]]:
        builder, element = self.builder, self.context.get_value_type(array_type.dtype)
        for lane in map(_I32, range(offsets.type.count)):
            position = builder.add(
                builder.zext(start, _I64), builder.zext(builder.extract_element(offsets, lane), _I64)
            )
            address = self.address(array, array_type, position, Vector(array_type.dtype, 1))
            yield lane, builder.bitcast(address, element.as_pointer())

    def compare(self, symbol: str, dtype: Any, left: Any, right: Any) -> Any:
        emit = self.builder.fcmp_ordered if isinstance(dtype, types.Float) else self.builder.icmp_unsigned
        return emit(symbol, left, right)

    def extreme(self, symbol: str, dtype: Any, left: Any, right: Any) -> Any:
        return self.builder.select(self.compare(symbol, dtype, left, right), left, right)


def _first_vector(*arguments: Any) -> Vector:
    return next(argument for argument in arguments if isinstance(argument, Vector))


def _lanes(like: Any) -> int:
    return like.lanes if isinstance(like, Vector) else like.literal_value


def _define_operator(function: Any, emit: Callable[..., Any], *, gives_mask: bool = False) -> None:
    def typer(left: Any, right: Any) -> Vector | None:
        if not isinstance(left, Vector) and not isinstance(right, Vector):
            return None
        vector = _first_vector(left, right)
        return Vector(types.boolean, vector.lanes) if gives_mask else vector

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        emitter, vector = Emitter(context, builder), _first_vector(*signature.args)
        operands = [emitter.spread(value, given, vector) for value, given in zip(values, signature.args, strict=True)]
        return emit(emitter, vector.dtype, *operands)

    type_callable(function)(lambda _: typer)
    for operands in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
        lower_builtin(function, *operands)(lower)


def _define_arithmetic(name: str, for_integers: str, for_floats: str = "") -> None:
    def emit(emitter: Emitter, dtype: Any, left: Any, right: Any) -> Any:
        return getattr(emitter.builder, for_floats if isinstance(dtype, types.Float) else for_integers)(left, right)

    _define_operator(getattr(operator, f"__{name}__"), emit)
    _define_operator(getattr(operator, f"__i{name}__"), emit)


def _define_comparison(function: Any, symbol: str) -> None:
    _define_operator(function, lambda emitter, *operands: emitter.compare(symbol, *operands), gives_mask=True)


_define_arithmetic("add", "add", "fadd")
_define_arithmetic("sub", "sub", "fsub")
_define_arithmetic("mul", "mul", "fmul")
_define_arithmetic("truediv", "udiv", "fdiv")
_define_arithmetic("and", "and_")
_define_arithmetic("or", "or_")
_define_arithmetic("xor", "xor")
_define_arithmetic("lshift", "shl")
_define_arithmetic("rshift", "lshr")
_define_comparison(operator.lt, "<")
_define_comparison(operator.le, "<=")
_define_comparison(operator.eq, "==")
_define_comparison(operator.ne, "!=")
_define_comparison(operator.ge, ">=")
_define_comparison(operator.gt, ">")


def _constant(number: int) -> Any:
    return types.literal(number), lambda emitter, _: emitter.context.get_constant(types.intp, number)


@instruction
def lane_count(array: Any) -> Any:
    """How many of this array's elements fill a vector, as a constant."""
    return _constant(8 * VECTOR_BYTES // array.dtype.bitwidth)


@instruction
def half_lane_count(array: Any) -> Any:
    return _constant(4 * VECTOR_BYTES // array.dtype.bitwidth)


@instruction
def load(array: Any, start: Any, like: Any) -> Any:
    """Neighbouring elements from `start`: as many as the vector `like` has lanes, or as the constant `like` says."""
    vector = Vector(array.dtype, _lanes(like))
    return vector, lambda emitter, data, at, _: emitter.builder.load(emitter.address(data, array, at, vector), align=1)


@instruction
def store(array: Any, start: Any, vector: Vector) -> Any:
    def emit(emitter: Emitter, data: Any, at: Any, value: Any) -> None:
        emitter.builder.store(value, emitter.address(data, array, at, vector), align=1)

    assert array.dtype == vector.dtype
    return types.none, emit


@instruction
def gather(array: Any, start: Any, offsets: Vector, count: Any = None) -> Any:
    """The elements at `start + offsets`, or with a constant `count` only the first so many, and then zeros."""
    vector = Vector(array.dtype, offsets.lanes)

    def emit(emitter: Emitter, data: Any, at: Any, steps: Any, *_: Any) -> Any:
        result = emitter.context.get_value_type(vector)(None)
        for lane, address in islice(emitter.lane_addresses(data, array, at, steps), count and count.literal_value):
            result = emitter.builder.insert_element(result, emitter.builder.load(address), lane)
        return result

    return vector, emit


@instruction
def scatter(array: Any, start: Any, offsets: Vector, vector: Vector) -> Any:
    def emit(emitter: Emitter, data: Any, at: Any, steps: Any, value: Any) -> None:
        for lane, address in emitter.lane_addresses(data, array, at, steps):
            emitter.builder.store(emitter.builder.extract_element(value, lane), address)

    return types.none, emit


@instruction
def full(like: Any, value: Any) -> Any:
    """One number in every lane."""
    vector = Vector(types.unliteral(value), _lanes(like))
    return vector, lambda emitter, _, number: emitter.spread(number, value, vector)


@instruction
def convert(vector: Vector, like: Any) -> Any:
    """To the element type of an array or vector. Floats take integers below 2**31, or from 64 bits below 2**52."""
    target = Vector(like.dtype, vector.lanes)

    def emit(emitter: Emitter, value: Any, _: Any) -> Any:
        builder, wanted = emitter.builder, emitter.context.get_value_type(target)
        if vector == target:
            return value
        if isinstance(vector.dtype, types.Float):
            return builder.fpext(value, wanted)
        if isinstance(target.dtype, types.Integer):
            return (builder.zext if target.dtype.bitwidth > vector.dtype.bitwidth else builder.trunc)(value, wanted)
        if vector.dtype.bitwidth == 32:
            return builder.sitofp(value, wanted)
        # Only AVX-512 converts 64-bit integers. Writing them into the mantissa of 2**52 works everywhere.
        offset = emitter.repeat(ir.DoubleType()(2.0**52), vector.lanes)
        return builder.fsub(builder.bitcast(builder.or_(value, builder.bitcast(offset, value.type)), wanted), offset)

    return target, emit


@instruction
def reinterpret(vector: Vector) -> Any:
    """The bits of floats as 64-bit integers, or the reverse."""
    target = Vector(types.uint64 if vector.dtype == types.float64 else types.float64, vector.lanes)
    return target, lambda emitter, value: emitter.builder.bitcast(value, emitter.context.get_value_type(target))


@instruction
def where(mask: Vector, chosen: Any, other: Any) -> Any:
    vector = _first_vector(chosen, other)
    return vector, lambda emitter, test, first, second: emitter.builder.select(
        test, emitter.spread(first, chosen, vector), emitter.spread(second, other, vector)
    )


@instruction
def minimum(left: Vector, right: Vector) -> Any:
    return left, lambda emitter, *operands: emitter.extreme("<", left.dtype, *operands)


@instruction
def maximum(left: Vector, right: Vector) -> Any:
    return left, lambda emitter, *operands: emitter.extreme(">", left.dtype, *operands)


def _across_lanes(symbol: str, vector: Vector) -> Any:
    def emit(emitter: Emitter, value: Any) -> Any:
        half = vector.lanes // 2
        while half:
            order = ir.VectorType(_I32, vector.lanes)([lane ^ half for lane in range(vector.lanes)])
            value = emitter.extreme(symbol, vector.dtype, value, emitter.builder.shuffle_vector(value, value, order))
            half //= 2
        return emitter.builder.extract_element(value, _I32(0))

    return vector.dtype, emit


@instruction
def smallest(vector: Vector) -> Any:
    return _across_lanes("<", vector)


@instruction
def largest(vector: Vector) -> Any:
    return _across_lanes(">", vector)


@instruction
def bits(mask: Vector) -> Any:
    """A mask as an integer, with the first lane in the lowest bit."""
    return types.uint64, lambda emitter, value: emitter.builder.zext(
        emitter.builder.bitcast(value, ir.IntType(mask.lanes)), _I64
    )


@instruction
def count_bits(word: Any) -> Any:
    return types.int64, lambda emitter, value: emitter.builder.ctpop(value)


@instruction
def lowest_bit(word: Any) -> Any:
    return types.int64, lambda emitter, value: emitter.builder.cttz(value, cgutils.true_bit)


@instruction
def is_raised(flag: Any) -> Any:
    """Whether another thread has set `flag[0]`. A plain read would be hoisted out of the loop and never see it."""

    def emit(emitter: Emitter, array: Any) -> Any:
        data = emitter.context.make_array(flag)(emitter.context, emitter.builder, array).data
        return cgutils.is_not_null(emitter.builder, emitter.builder.load_atomic(data, "monotonic", align=4))

    return types.boolean, emit
