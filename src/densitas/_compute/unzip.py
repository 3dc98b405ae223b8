"""Parting the two columns of a table in C order, within registers."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from densitas._compute.vector_type import VectorType


@intrinsic
def unzip(_typing: Any, vector: Any) -> Any:
    """The even lanes of a vector, and the odd ones."""
    half = VectorType(vector.dtype, vector.lanes // 2)

    def generate(context: Any, builder: Any, call: Any, values: Any) -> Any:
        positions = ir.VectorType(ir.IntType(32), half.lanes)
        masks = [positions(list(range(first, vector.lanes, 2))) for first in (0, 1)]
        halves = [builder.shuffle_vector(values[0], values[0], mask) for mask in masks]
        return context.make_tuple(builder, call.return_type, halves)

    return types.UniTuple(half, 2)(vector), generate
