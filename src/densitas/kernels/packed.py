"""An estimate of one column with its far rows moved in, if floats cannot resolve their kernels."""

import numpy as np

from densitas.core.answers.packing import Packed, Packing
from densitas.kernels.domain import TRANSFORM, Side, with_coordinates
from densitas.kernels.estimate import KernelEstimate
from densitas.kernels.landmarks import cell_size

# In bandwidths. Floats this far apart put an error of about as much into a kernel's mass.
_COARSEST = 2.0**-22


def packed(estimate: KernelEstimate) -> Packed | None:
    rows, bandwidth, kernel, domain, factors = estimate._parts
    if len(domain) > 1 or (side := domain[0]).kind == TRANSFORM:
        return None
    mixture, x, support = estimate._mixture, rows.coordinates[0], np.array(side[1:])
    if np.spacing(max(-rows.low[0], rows.high[0])) <= _COARSEST * cell_size(mixture, 0):
        return None
    marks = np.sort(np.append(x, support[np.isfinite(support)]))
    # Twice the reach, so that a compact kernel's islands do not touch.
    packing = Packing(marks, 2 * kernel.reach(1, 1e-300) * mixture.widest[0])
    moved = with_coordinates(rows, packing.pack(x)[None])
    parts = moved, bandwidth, kernel, (Side(side.kind, *packing.pack(support).tolist()),), factors
    density = KernelEstimate(parts, estimate.rtol, None, None)
    density._packed = None  # Packing it again would move nothing.
    return Packed(density, packing, support)
