"""Convolution along one axis, in place and tap by tap.

An FFT would spread the rounding error of the peak over the tails.
"""

import math

from densitas._compute.arrays import Floats
from densitas._compute.jit import compiled, inlined
from densitas._compute.pool import map_ranges
from densitas._compute.scratch import aligned_empty
from densitas._compute.vector_type import LANES
from densitas._compute.vectors import fma, lane_bits, load, peek, splat, store

_WIDTH = 8 * LANES
_PRODUCTS_PER_TASK = 2**23


def convolve_axis(values: Floats, taps: Floats, axis: int) -> Floats:
    """Filter C-ordered `values` with odd, symmetric `taps`, as if zeros lay beyond. Returns it."""
    length, inner = values.shape[axis], math.prod(values.shape[axis + 1 :])
    unreached = max(len(taps) // 2 - length + 1, 0)
    taps = taps[unreached : len(taps) - unreached]
    lines = values.reshape(-1, length, inner)
    width = min(inner, _WIDTH)
    strips = len(lines) * -(-inner // width)
    step = _PRODUCTS_PER_TASK // (length * width * (len(taps) + 16)) + 1
    map_ranges(lambda start, stop: _convolve_strips(lines, taps, start, stop), strips, step)
    return values


@compiled
def _convolve_strips(lines: Floats, taps: Floats, start: int, stop: int) -> None:
    """A strip is up to _WIDTH neighbouring lines, copied side by side so that loads are whole."""
    _, length, inner = lines.shape
    width = min(inner, _WIDTH)
    per_slab, margin = (inner + width - 1) // width, len(taps) // 2 * width
    strip = aligned_empty(length * width + 2 * margin + _WIDTH)
    for position in range(len(strip)):
        strip[position] = 0.0
    for number in range(start, stop):
        column = number % per_slab * width
        first = number // per_slab * length * inner + column
        # Where lines are not interleaved with others, the whole strip is one run.
        runs, run = (1, length * width) if inner == width else (length, min(width, inner - column))
        for index in range(runs):
            _copy(lines, first + index * inner, strip, margin + index * width, run)
        if _filter(strip, taps, width, length * width):
            for index in range(runs):
                _copy(strip, index * width, lines, first + index * inner, run)
            for position in range(margin):
                store(strip, position, 0.0)
            store(strip, margin + length * width, splat(0.0, _WIDTH))


@inlined
def _copy(source: Floats, start: int, target: Floats, to: int, count: int) -> None:
    whole = count - count % LANES
    for offset in range(0, whole, LANES):
        store(target, to + offset, load(source, start + offset, LANES))
    for offset in range(whole, count):
        store(target, to + offset, peek(source, start + offset))


@inlined
def _filter(strip: Floats, taps: Floats, stride: int, size: int) -> bool:
    """Overwrite the strip from its start, behind the reads. False if it is all zero."""
    margin = len(taps) // 2 * stride
    for position in range(margin, margin + size, _WIDTH):
        if lane_bits(load(strip, position, _WIDTH) != 0.0) != 0:
            break
    else:
        return False
    for position in range(0, size, _WIDTH):
        total = splat(0.0, _WIDTH)
        for tap in range(len(taps)):
            total = fma(load(strip, position + tap * stride, _WIDTH), peek(taps, tap), total)
        store(strip, position, total)
    return True
