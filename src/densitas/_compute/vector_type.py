"""A SIMD vector as a Numba type, with Python's operators. Scalars broadcast to every lane."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import config
from numba.core.codegen import get_host_cpu_features
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import lower_builtin, models, register_model


def _target_features() -> list[str]:
    chosen = config.CPU_FEATURES
    return (get_host_cpu_features() if chosen is None else chosen).split(",")


_FEATURES = _target_features()
REGISTER_BYTES = 64 if "+avx512f" in _FEATURES else 32 if "+avx" in _FEATURES else 16
REGISTERS = 32 if "+avx512f" in _FEATURES or "+neon" in _FEATURES else 16
# The float64 values in one register. A wider vector is legal and takes several registers.
LANES = REGISTER_BYTES // 8


class VectorType(types.Type):
    """`lanes` values of one scalar type. With booleans it is a mask."""

    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: VectorType) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.lanes))


def common_type(*kinds: Any) -> Any:
    """The first vector type among `kinds`, or else the first scalar's."""
    vectors = [kind for kind in kinds if isinstance(kind, VectorType)]
    if len(set(vectors)) > 1:
        raise TypeError(f"Vectors of different types do not combine: {vectors}")
    return vectors[0] if vectors else types.unliteral(kinds[0])


def element_type(kind: Any) -> Any:
    return kind.dtype if isinstance(kind, VectorType) else kind


def with_element(kind: Any, dtype: Any) -> Any:
    """The type of `kind`'s width whose elements are `dtype`."""
    return VectorType(dtype, kind.lanes) if isinstance(kind, VectorType) else dtype


def broadcast(context: Any, builder: Any, value: Any, kind: Any, target: Any) -> Any:
    """Emit `value`, of type `kind`, as the scalar or vector type `target`."""
    if isinstance(kind, VectorType):
        return value
    scalar = context.cast(builder, value, kind, element_type(target))
    if not isinstance(target, VectorType):
        return scalar
    empty = context.get_value_type(target)(ir.Undefined)
    first = builder.insert_element(empty, scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), target.lanes)(None))


def _define(function: Any, emit: Callable[..., Any], *, gives_mask: bool = False) -> None:
    """Teach Numba the binary operator `function`; `emit(builder, is_float, a, b)` is its code."""

    @infer_global(function)
    class Template(AbstractTemplate):
        def generic(self, kinds: tuple[Any, ...], _keywords: Any) -> Any:
            if not any(isinstance(kind, VectorType) for kind in kinds):
                return None
            kind = common_type(*kinds)
            result = with_element(kind, types.boolean) if gives_mask else kind
            return signature(result, *map(types.unliteral, kinds))

    def lower(context: Any, builder: Any, call: Any, values: Any) -> Any:
        kind = common_type(*call.args)
        pairs = zip(values, call.args, strict=True)
        operands = [broadcast(context, builder, *pair, kind) for pair in pairs]
        return emit(builder, isinstance(kind.dtype, types.Float), *operands)

    for kinds in (VectorType, VectorType), (VectorType, types.Number), (types.Number, VectorType):
        lower_builtin(function, *kinds)(lower)


def _define_arithmetic(name: str, on_floats: str, on_integers: str) -> None:
    def emit(builder: Any, is_float: bool, left: Any, right: Any) -> Any:
        return getattr(builder, on_floats if is_float else on_integers)(left, right)

    _define(getattr(operator, f"__{name}__"), emit)
    _define(getattr(operator, f"__i{name}__"), emit)


def _define_comparison(function: Any, symbol: str) -> None:
    def emit(builder: Any, is_float: bool, left: Any, right: Any) -> Any:
        # As in Python, NaN is unequal to everything and fails every other comparison.
        on_floats = builder.fcmp_unordered if symbol == "!=" else builder.fcmp_ordered
        return (on_floats if is_float else builder.icmp_signed)(symbol, left, right)

    _define(function, emit, gives_mask=True)


_define_arithmetic("add", "fadd", "add")
_define_arithmetic("sub", "fsub", "sub")
_define_arithmetic("mul", "fmul", "mul")
_define_arithmetic("truediv", "fdiv", "sdiv")
_define_arithmetic("and", "and_", "and_")
_define_arithmetic("or", "or_", "or_")
_define_arithmetic("lshift", "shl", "shl")
_define_arithmetic("rshift", "ashr", "ashr")
_define_comparison(operator.lt, "<")
_define_comparison(operator.le, "<=")
_define_comparison(operator.gt, ">")
_define_comparison(operator.ge, ">=")
_define_comparison(operator.eq, "==")
_define_comparison(operator.ne, "!=")
