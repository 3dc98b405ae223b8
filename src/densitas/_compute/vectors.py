"""Vector primitives for compiled code, so that a register tile is written in plain Python.

Loads and stores take a flat index into a contiguous array and check no bounds. The lane-wise
functions also take scalars. A `lanes` argument must be a global or captured constant.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from densitas._compute.vector_type import (
    VectorType,
    broadcast,
    common_type,
    element_type,
    with_element,
)

# In annotations: a value that exists only inside compiled code.
Vector: TypeAlias = Any

_with_constants = intrinsic(prefer_literal=True)


def _call(builder: Any, name: str, result: Any, values: list[Any], **options: Any) -> Any:
    """Call the LLVM intrinsic `name`, in its version for the type of the last value."""
    kind = values[-1].type
    is_vector = isinstance(kind, ir.VectorType)
    suffix = f"v{kind.count}{kind.element.intrinsic_name}" if is_vector else kind.intrinsic_name
    declaration = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, declaration, f"llvm.{name}.{suffix}")
    return builder.call(function, values, **options)


def _lanewise(emit: Callable[..., Any], *kinds: Any) -> Any:
    """The intrinsic that applies `emit(builder, *operands)` to operands of one common type."""
    kind = common_type(*kinds)

    def generate(context: Any, builder: Any, call: Any, values: Any) -> Any:
        pairs = zip(values, call.args, strict=True)
        return emit(builder, *(broadcast(context, builder, *pair, kind) for pair in pairs))

    return kind(*kinds), generate


def _llvm(name: str) -> Callable[..., Any]:
    return lambda builder, *values: _call(builder, name, values[0].type, list(values))


def _address(context: Any, builder: Any, call: Any, values: Any, kind: Any) -> Any:
    """Where the array and index that open the arguments point, as a pointer to `kind`."""
    data = context.make_array(call.args[0])(context, builder, values[0]).data
    pointer = builder.gep(data, [values[1]], inbounds=True)
    return builder.bitcast(pointer, context.get_value_type(kind).as_pointer())


@_with_constants
def load(_typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    """The `lanes` values from `array.flat[index]` on."""
    kind = VectorType(array.dtype, lanes.literal_value)

    def generate(context: Any, builder: Any, call: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, call, values, kind), align=1)

    return kind(array, types.intp, lanes), generate


@intrinsic
def peek(_typing: Any, array: Any, index: Any) -> Any:
    """`array.flat[index]`, without the test for a negative index."""

    def generate(context: Any, builder: Any, call: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, call, values, array.dtype))

    return array.dtype(array, types.intp), generate


@intrinsic
def store(_typing: Any, array: Any, index: Any, value: Any) -> Any:
    """Write a vector, or a scalar, from `array.flat[index]` on."""
    kind = value if isinstance(value, VectorType) else array.dtype
    if element_type(kind) != array.dtype:
        return None

    def generate(context: Any, builder: Any, call: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, call, values, kind), align=1)

    return types.void(array, types.intp, kind), generate


@_with_constants
def splat(_typing: Any, value: Any, lanes: Any) -> Any:
    """`value` in each of `lanes` lanes."""
    kind = VectorType(types.unliteral(value), lanes.literal_value)

    def generate(context: Any, builder: Any, call: Any, values: Any) -> Any:
        return broadcast(context, builder, values[0], kind.dtype, kind)

    return kind(kind.dtype, lanes), generate


@_with_constants
def lane_numbers(_typing: Any, lanes: Any) -> Any:
    """The integers 0, 1, …, `lanes` − 1."""
    kind = VectorType(types.int64, lanes.literal_value)
    return kind(lanes), lambda context, *_: context.get_value_type(kind)(list(range(kind.lanes)))


@intrinsic
def lane(_typing: Any, vector: Any, index: Any) -> Any:
    """The value in one lane."""
    return vector.dtype(vector, types.intp), lambda _c, builder, _s, v: builder.extract_element(*v)


@intrinsic
def fma(_typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c, in one instruction where the processor has it."""
    return _lanewise(_llvm("fmuladd"), a, b, c)


@intrinsic
def sqrt(_typing: Any, value: Any) -> Any:
    return _lanewise(_llvm("sqrt"), value)


@intrinsic
def floor(_typing: Any, value: Any) -> Any:
    return _lanewise(_llvm("floor"), value)


@intrinsic
def absolute(_typing: Any, value: Any) -> Any:
    return _lanewise(_llvm("fabs"), value)


def _pick(symbol: str, a: Any, b: Any) -> Any:
    is_float = isinstance(element_type(common_type(a, b)), types.Float)

    def emit(builder: Any, left: Any, right: Any) -> Any:
        compare = builder.fcmp_ordered if is_float else builder.icmp_signed
        return builder.select(compare(symbol, left, right), left, right)

    return _lanewise(emit, a, b)


@intrinsic
def minimum(_typing: Any, a: Any, b: Any) -> Any:
    """The smaller value; `b` where either is NaN."""
    return _pick("<", a, b)


@intrinsic
def maximum(_typing: Any, a: Any, b: Any) -> Any:
    """The larger value; `b` where either is NaN."""
    return _pick(">", a, b)


@intrinsic
def select(_typing: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    """`chosen` where `mask` holds and `otherwise` elsewhere, without a branch."""
    kind = with_element(mask, element_type(common_type(chosen, otherwise)))

    def generate(context: Any, builder: Any, call: Any, values: Any) -> Any:
        pairs = zip(values[1:], call.args[1:], strict=True)
        return builder.select(values[0], *(broadcast(context, builder, *p, kind) for p in pairs))

    return kind(mask, chosen, otherwise), generate


@intrinsic
def lane_bits(_typing: Any, mask: Any) -> Any:
    """A mask as an integer, lane 0 in the lowest bit. It is zero when no lane holds."""

    def generate(_context: Any, builder: Any, _call: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(mask.lanes)), ir.IntType(64))

    return types.int64(mask), generate


def _reduction(name: str, vector: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        element = values[0].type.element
        operands = [element(-0.0), *values] if name == "fadd" else list(values)
        flags = ("reassoc",) if name == "fadd" else ("nnan",)
        return _call(builder, f"vector.reduce.{name}", element, operands, fastmath=flags)

    return vector.dtype(vector), generate


@intrinsic
def sum_lanes(_typing: Any, vector: Any) -> Any:
    return _reduction("fadd", vector)


@intrinsic
def min_lanes(_typing: Any, vector: Any) -> Any:
    """The smallest of float lanes, none of them NaN."""
    return _reduction("fmin", vector)


@intrinsic
def max_lanes(_typing: Any, vector: Any) -> Any:
    """The largest of float lanes, none of them NaN."""
    return _reduction("fmax", vector)


def _conversion(instruction: str, value: Any, dtype: Any) -> Any:
    kind = with_element(value, dtype)

    def generate(context: Any, builder: Any, _call: Any, values: Any) -> Any:
        return getattr(builder, instruction)(values[0], context.get_value_type(kind))

    return kind(value), generate


@intrinsic
def to_bits(_typing: Any, value: Any) -> Any:
    """The bits of float64 values, as int64."""
    return _conversion("bitcast", value, types.int64)


@intrinsic
def from_bits(_typing: Any, value: Any) -> Any:
    """The float64 values that have these int64 bits."""
    return _conversion("bitcast", value, types.float64)


@intrinsic
def to_float(_typing: Any, value: Any) -> Any:
    """Signed integers or float32 values, as float64."""
    is_integer = isinstance(element_type(value), types.Integer)
    return _conversion("sitofp" if is_integer else "fpext", value, types.float64)


@intrinsic
def to_integer(_typing: Any, value: Any) -> Any:
    """Floats that fit in int64, rounded toward zero."""
    return _conversion("fptosi", value, types.int64)
