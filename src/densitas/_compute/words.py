"""Bytes read eight at a time."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic


@intrinsic
def word_at(_typing: Any, array: Any, index: Any) -> Any:
    """The eight bytes from `array[index]` on, as one unsigned integer. No bounds are checked."""

    def generate(context: Any, builder: Any, call: Any, values: Any) -> Any:
        data = context.make_array(call.args[0])(context, builder, values[0]).data
        address = builder.bitcast(builder.gep(data, [values[1]]), ir.IntType(64).as_pointer())
        return builder.load(address, align=1)

    return types.uint64(array, types.intp), generate
