"""A Gaussian estimate as weights on a lattice. docs/scale.md derives the error.

A Gaussian is two narrower ones convolved. The estimate with the first is sampled at the nodes, and
each node then carries the second: the trapezoidal rule, which errs by a tiny part of every term.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from densitas._compute.arrays import Floats, Integers
from densitas.core.checks import check_size, real_number
from densitas.core.sample import Sample
from densitas.distributed.pieces import Piece, Pieces
from densitas.kernels.domain import REFLECT, Side, with_coordinates
from densitas.kernels.estimate import KernelEstimate
from densitas.kernels.mixture import Mixture
from densitas.kernels.scale import Bandwidth
from densitas.kernels.shapes import GAUSSIAN

MOST_NODES = 2**23
# Nodes are laid in cubes of this side, and only in those near a row.
_BLOCK = 4
# A box of no more nodes than this is cheaper to fill than to search for empty cubes.
_SMALL_BOX = 2**14
_ADVICE = "Use a wider bandwidth or a larger rtol, or take a marginal."


class _Lattice(NamedTuple):
    """Node j is at j · steps, exactly. A key numbers a node within the box from `first`."""

    steps: Floats
    first: Integers  # in blocks, as are the next two
    blocks: Integers
    margins: Integers  # how far each row is followed
    bandwidth: Bandwidth  # of each of the two Gaussians
    tolerance: float  # of each source of error
    floor: float  # the mass of a node below which its error is absolute

    def nodes(self, keys: Integers) -> Floats:
        places = np.array(np.unravel_index(keys, self.blocks * _BLOCK))
        return (places + _BLOCK * self.first[:, None]) * self.steps[:, None]

    def floor_for(self, nodes: int) -> float:
        """Low enough also that all the nodes together can lose little mass."""
        return min(self.floor, 1 / nodes)


def summarise(frame: KernelEstimate, pieces: Pieces, rows: int, rtol: float) -> KernelEstimate:
    rtol = real_number(rtol, "rtol", least=1e-10, most=0.1)
    corners, bandwidth, kernel, domain, _ = frame._parts
    if kernel.form != GAUSSIAN or frame.dimension > 3:
        reason = "that takes the Gaussian kernel in up to three columns. Use persist, or a marginal"
        raise frame._unanswerable("be summarised", reason)
    if bandwidth.correlation is not None and any(side.kind == REFLECT for side in domain):
        reason = "a mirror tilts a correlated kernel. Pass one bandwidth for each column"
        raise frame._unanswerable("be summarised", reason)
    lattice = _plan(frame, rows, rtol / 16)
    keys, masses = pieces.ask(partial(_weigh, lattice), _add)
    kept = masses > lattice.tolerance * lattice.floor_for(len(keys))
    pairs = zip(domain, lattice.nodes(keys[kept]), strict=True)
    nodes = with_coordinates(corners, np.stack([side.fold(y) for side, y in pairs]))
    nodes = nodes._replace(masses=masses[kept] / masses.max())
    rule = f"a summary of {rows:,} rows, to rtol={rtol:g}"
    parts = nodes, lattice.bandwidth, kernel, domain, None
    return KernelEstimate(parts, min(frame.rtol, rtol / 4), rule, None)


def _plan(frame: KernelEstimate, rows: int, tolerance: float) -> _Lattice:
    corners, (scales, correlation), _, domain, _ = frame._parts
    dimension, half = len(scales), Bandwidth(scales / math.sqrt(2), correlation)
    thinnest = 1.0 if correlation is None else math.sqrt(np.linalg.eigvalsh(correlation)[0])
    # By Poisson's formula, steps δ err by about 2D·exp(−2π²(σ/δ)²), where σ is half the bandwidth.
    steps = scales * thinnest * math.pi / math.sqrt(2 * math.log(2.5 * dimension / tolerance))
    fractions, powers = np.frexp(steps)
    steps = np.ldexp(np.floor(32 * fractions) / 32, powers)  # Short, so that multiples are exact.

    # The corners of a periodic column were wrapped, and no longer bound its rows.
    low, high = np.where(frame._periodic(), frame._support().T, [corners.low, corners.high])
    # Folding piles the errors of several stretches of the lattice on one. No reach exceeds 16.
    overlaps = math.prod(
        2 + (32 * width + 4 * _BLOCK * step) / (side.high - side.low)
        for side, width, step in zip(domain, half.scales, steps, strict=True)
        if side.folds
    )
    # In masses of one node: a single row's peak density, times the volume of a cell.
    log_cell = np.log(steps).sum() - Bandwidth(scales, correlation).log_volume()
    floor = math.exp(log_cell - dimension / 2 * math.log(2 * math.pi)) / rows / overlaps
    # Chernoff's bound on the mass beyond the reach, which can raise a peak 2^(D/2) times as high.
    lost = tolerance / (rows * overlaps * 2 ** (dimension / 2))
    reach = math.sqrt(2 * math.log(2 * dimension / lost))

    margins = np.ceil(reach * half.scales / steps / _BLOCK + 0.01)
    first = np.floor(low / (steps * _BLOCK)) - margins
    blocks = np.floor(high / (steps * _BLOCK)) + margins + 1 - first
    check_size(int((_BLOCK * (2 * margins + 1)).prod()), "The summary", _ADVICE, limit=MOST_NODES)
    if (np.abs(first) + blocks).max() > 2**45 or np.log2(blocks * _BLOCK).sum() > 62:
        raise ValueError(
            "The rows lie too many bandwidths apart, or from zero, for one lattice. Subtract an "
            "offset, drop the outliers, or use a wider bandwidth."
        )
    first, blocks, margins = (each.astype(np.int64) for each in (first, blocks, margins))
    return _Lattice(steps, first, blocks, margins, half, tolerance, floor)


def _weigh(lattice: _Lattice, piece: Piece) -> tuple[Integers, Floats]:
    """The keys of the nodes near this partition's rows, rising, and the mass of each."""
    rows, _, kernel, _, _ = piece.model._parts
    keys = _keys_near(lattice, rows)
    mixture = Mixture(rows, lattice.bandwidth, kernel, (Side(),) * rows.dimension)
    log_cell = float(np.log(lattice.steps).sum())
    floor = math.log(lattice.floor_for(len(keys)) * mixture.total) - log_cell + mixture.log_volume
    logs = mixture.log_density(lattice.nodes(keys), lattice.tolerance, np.full(len(keys), floor))
    return keys, np.exp(logs + log_cell) * piece.place


def _keys_near(lattice: _Lattice, rows: Sample) -> Integers:
    dimension, shape = rows.dimension, lattice.blocks * _BLOCK
    if shape.prod() <= _SMALL_BOX:
        return np.arange(shape.prod())
    blocks = np.zeros(rows.rows, np.int64)
    for x, step, first, count in zip(rows.coordinates, *lattice[:3], strict=True):
        blocks *= count
        blocks += np.floor(x / (step * _BLOCK)).astype(np.int64) - first
    blocks = _distinct(blocks)
    for axis, margin in enumerate(lattice.margins):
        stride = lattice.blocks[axis + 1 :].prod()
        _check_nodes(len(blocks) * _BLOCK**dimension)
        blocks = _distinct((blocks[:, None] + stride * np.arange(-margin, margin + 1)).ravel())
    _check_nodes(len(blocks) * _BLOCK**dimension)
    starts = np.ravel_multi_index(
        _BLOCK * np.array(np.unravel_index(blocks, lattice.blocks)), shape
    )
    within = np.ravel_multi_index(np.indices((_BLOCK,) * dimension).reshape(dimension, -1), shape)
    return np.sort(np.add.outer(starts, within).ravel())


def _distinct(keys: Integers) -> Integers:
    keys.sort()
    return keys[np.r_[True, keys[1:] != keys[:-1]]]


def _add(
    first: tuple[Integers, Floats], second: tuple[Integers, Floats]
) -> tuple[Integers, Floats]:
    keys = _distinct(np.concatenate([first[0], second[0]]))
    _check_nodes(len(keys))
    masses = np.zeros(len(keys))
    for some, amounts in first, second:
        masses[np.searchsorted(keys, some)] += amounts
    return keys, masses


def _check_nodes(nodes: int) -> None:
    check_size(nodes, "The summary", _ADVICE, limit=MOST_NODES)
