"""Vector primitives for search: unfused products, moves between lanes, and 16-bit dot products."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from densitas._compute.vector_type import VectorType, element_type, with_element


def _shuffle(builder: Any, first: Any, second: Any, picks: range) -> Any:
    order = ir.VectorType(ir.IntType(32), len(picks))(list(picks))
    return builder.shuffle_vector(first, second, order)


@intrinsic
def rounded_square(_typing: Any, value: Any) -> Any:
    """value², never fused into a following sum, so that every processor rounds it alike."""

    def generate(_context: Any, builder: Any, _call: Any, values: Any) -> Any:
        # Numba adds its "contract" flag only to instructions that have no flag of their own.
        return builder.fmul(values[0], values[0], flags=("nsz",))

    return value(value), generate


@intrinsic
def shifted(_typing: Any, previous: Any, vector: Any) -> Any:
    """`vector` moved up by one lane, with the last lane of `previous` as its first."""
    picks = range(vector.lanes - 1, 2 * vector.lanes - 1)
    return vector(previous, vector), lambda _c, builder, _s, v: _shuffle(builder, v[0], v[1], picks)


@intrinsic
def lowest_bit(_typing: Any, bits: Any) -> Any:
    """The position of the lowest set bit of an int64 that is not zero."""
    return bits(bits), lambda _c, builder, _s, v: builder.cttz(v[0], ir.IntType(1)(1))


@intrinsic
def bit_count(_typing: Any, bits: Any) -> Any:
    return bits(bits), lambda _c, builder, _s, values: builder.ctpop(values[0])


@intrinsic
def pair_products(_typing: Any, a: Any, b: Any) -> Any:
    """Each int32 lane holds two int16 values: a₀b₀ + a₁b₁. It is one instruction on x86."""

    def generate(_context: Any, builder: Any, _call: Any, values: Any) -> Any:
        count = 2 * a.lanes
        halves = (builder.bitcast(v, ir.VectorType(ir.IntType(16), count)) for v in values)
        terms = builder.mul(
            *(builder.sext(v, ir.VectorType(ir.IntType(32), count)) for v in halves)
        )
        return builder.add(*(_shuffle(builder, terms, terms, range(i, count, 2)) for i in (0, 1)))

    return a(a, b), generate


@intrinsic
def as_single(_typing: Any, value: Any) -> Any:
    """The float32 values that have these int32 bits."""
    kind = with_element(value, types.float32)
    return kind(value), lambda c, builder, _s, v: builder.bitcast(v[0], c.get_value_type(kind))


@intrinsic
def convert(_typing: Any, vector: Any, dtype: Any) -> Any:
    """A vector in the NumPy type `dtype`. Floats become integers by rounding toward zero."""
    source, target = element_type(vector), dtype.instance_type
    kind = VectorType(target, vector.lanes)
    if isinstance(source, types.Integer):
        instruction = "sitofp" if isinstance(target, types.Float) else "trunc"
    elif isinstance(target, types.Integer):
        instruction = "fptosi"
    else:
        instruction = "fpext" if target.bitwidth > source.bitwidth else "fptrunc"

    def generate(context: Any, builder: Any, _call: Any, values: Any) -> Any:
        if source == target:
            return values[0]
        return getattr(builder, instruction)(values[0], context.get_value_type(kind))

    return kind(vector, dtype), generate
