"""Sixteen float32 numbers as one value in compiled code.

The compiler vectorises long loops by itself, but not the short rows of a patch or the bins of a histogram.
These vectors are LLVM's own, so each processor splits them over the registers that it has. Arithmetic,
`abs`, `min` and `max` act on each lane, and a plain number beside a vector stands for sixteen of it.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

LANES = 16

intrinsic: Any = extending.intrinsic  # Its own annotation has callers pass the typing context too.

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_ORDER = list(range(LANES))


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__("Vector")


_VECTOR = _VectorType()
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _repeated(builder: Any, number: Any) -> Any:
    first = builder.insert_element(ir.VectorType(number.type, LANES)(None), number, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, LANES)(None))


def _as_vector(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    return value if kind == _VECTOR else _repeated(builder, context.cast(builder, value, kind, types.float32))


def _on_lanes(emit: Callable[..., Any]) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(
            builder,
            *(_as_vector(context, builder, *each) for each in zip(signature.args, values, strict=True)),
        )

    return lower


def _call(builder: Any, name: str, *values: Any) -> Any:
    kind = ir.FunctionType(_FLOATS, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm." + name.format(f"v{LANES}f32"))
    return builder.call(function, values)


def _select(builder: Any, first: Any, second: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", first, second), then, otherwise)


def _define(operation: Any, emit: Callable[..., Any]) -> None:
    type_callable(operation)(lambda _: lambda first, second: _VECTOR if _VECTOR in (first, second) else None)
    for kinds in ((_VECTOR, _VECTOR), (_VECTOR, types.Number), (types.Number, _VECTOR)):
        lower_builtin(operation, *kinds)(_on_lanes(emit))


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.iadd, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.truediv, ir.IRBuilder.fdiv)
# Where the second is NaN, these give the first.
_define(min, lambda builder, first, second: _select(builder, second, first, second, first))
_define(max, lambda builder, first, second: _select(builder, first, second, second, first))
type_callable(abs)(lambda _: lambda vector: _VECTOR if vector == _VECTOR else None)
lower_builtin(abs, _VECTOR)(_on_lanes(lambda builder, vector: _call(builder, "fabs.{}", vector)))


@intrinsic
def filled(_: Any, number: Any) -> Any:
    return _VECTOR(number), _on_lanes(lambda builder, vector: vector)


@intrinsic
def counting(_: Any, first: Any) -> Any:
    """first, first + 1, and so on."""
    return _VECTOR(first), _on_lanes(lambda builder, start: builder.fadd(start, _FLOATS(_ORDER)))


@intrinsic
def sqrt(_: Any, vector: Any) -> Any:
    return _VECTOR(vector), _on_lanes(lambda builder, vector: _call(builder, "sqrt.{}", vector))


@intrinsic
def floor(_: Any, vector: Any) -> Any:
    return _VECTOR(vector), _on_lanes(lambda builder, vector: _call(builder, "floor.{}", vector))


@intrinsic
def where_less(_: Any, first: Any, second: Any, then: Any, otherwise: Any) -> Any:
    return _VECTOR(first, second, then, otherwise), _on_lanes(_select)


@intrinsic
def total(_: Any, vector: Any) -> Any:
    def emit(builder: Any, vector: Any) -> Any:
        while (half := vector.type.count // 2) > 0:
            picks = (ir.VectorType(cgutils.int32_t, half)(list(range(at, at + half))) for at in (0, half))
            vector = builder.fadd(*(builder.shuffle_vector(vector, vector, each) for each in picks))
        return builder.extract_element(vector, cgutils.int32_t(0))

    return types.float32(vector), _on_lanes(emit)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> tuple[Any, Any]:
    """Of the first lane, and the size of the array."""
    kind = signature.args[0]
    assert kind.layout == "C"
    array = context.make_array(kind)(context, builder, values[0])
    lanes = ir.VectorType(context.get_data_type(kind.dtype), LANES)
    return builder.bitcast(builder.gep(array.data, [values[1]]), lanes.as_pointer()), array.nitems


@intrinsic
def load(_: Any, array: Any, at: Any) -> Any:
    """From an index of the flattened array, which must hold all the lanes."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values)[0], align=4)

    return _VECTOR(array, types.intp), lower


@intrinsic
def load_or_zero(_: Any, array: Any, at: Any) -> Any:
    """The same where lanes may lie outside the array."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (address, size), first = _address(context, builder, signature, values), values[1]
        is_whole = builder.and_(
            *(builder.icmp_unsigned("<", builder.add(first, size.type(k)), size) for k in (0, LANES - 1))
        )
        result = cgutils.alloca_once(builder, _FLOATS)
        with builder.if_else(is_whole, likely=True) as (whole, part):
            with whole:
                builder.store(builder.load(address, align=4), result)
            with part:
                lanes = builder.add(_repeated(builder, first), ir.VectorType(size.type, LANES)(_ORDER))
                inside = builder.icmp_unsigned("<", lanes, _repeated(builder, size))
                arguments = address, cgutils.int32_t(4), inside, _FLOATS(None)
                builder.store(_call(builder, "masked.load.{}.p0", *arguments), result)
        return builder.load(result)

    return _VECTOR(array, types.intp), lower


@intrinsic
def unpacked(_: Any, words: Any, at: Any, bit: Any, like: Any) -> Any:
    """The numbers that start at a bit of each of sixteen uint64. They are uint8 or float32, as `like` is."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        packed = builder.load(_address(context, builder, signature, values)[0], align=8)
        lanes = builder.lshr(packed, _repeated(builder, values[2]))
        lanes = builder.trunc(lanes, ir.VectorType(ir.IntType(like.bitwidth), LANES))
        return (builder.bitcast if like == types.float32 else builder.uitofp)(lanes, _FLOATS)

    return _VECTOR(words, types.intp, types.int64, like), lower


@intrinsic
def store(_: Any, array: Any, at: Any, vector: Any) -> Any:
    """At an index of the flattened array, which must hold all the lanes. It may be of uint32."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = values[2]
        if array.dtype == types.uint32:
            lanes = builder.fptosi(lanes, ir.VectorType(cgutils.int32_t, LANES))
        builder.store(lanes, _address(context, builder, signature, values)[0], align=4)
        return context.get_dummy_value()

    return types.none(array, types.intp, _VECTOR), lower


def with_room(*shape: int) -> np.ndarray:
    """An empty array at whose last number a whole vector can be stored or loaded."""
    return np.empty(math.prod(shape) + LANES, np.float32)[:-LANES].reshape(shape)


def aligned(values: np.ndarray) -> np.ndarray:
    """A copy with room that starts on a cache line, from which vectors load in half the time."""
    memory = np.zeros(values.size + 2 * LANES, np.float32)
    copy = memory[-memory.ctypes.data // memory.itemsize % LANES :][: values.size].reshape(values.shape)
    copy[:] = values
    return copy
