"""Small working arrays that cost nothing to make, and little to compile."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

_CACHE_LINE = 64


@intrinsic
def on_stack(_typing: Any, shape: Any, dtype: Any) -> Any:
    """`np.empty` for a few kilobytes. It ends with the calling function, so never return it.

    Call it outside loops: each call takes more of the stack.
    """
    kind = types.Array(dtype.instance_type, len(shape), "C")

    def generate(context: Any, builder: Any, _call: Any, values: Any) -> Any:
        element, sides = context.get_data_type(kind.dtype), cgutils.unpack_tuple(builder, values[0])
        width = context.get_constant(types.intp, context.get_abi_sizeof(element))
        strides: list[Any] = []
        count = width.type(1)
        for side in reversed(sides):
            strides.insert(0, builder.mul(count, width))
            count = builder.mul(count, side)
        data = builder.alloca(element, size=count)
        data.align = _CACHE_LINE
        array = context.make_array(kind)(context, builder)
        populate_array(array, data, sides, strides, width, meminfo=None)
        return array._getvalue()

    return kind(types.UniTuple(types.intp, len(shape)), dtype), generate
