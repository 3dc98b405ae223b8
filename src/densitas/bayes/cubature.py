"""Integrals of a log-concave function of one or two variables, along rays from its peak.

Along each ray it only falls, so bisection finds where it ends, be that a tail or the edge of its
domain. No ray needs to know which.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple, TypeAlias

import numpy as np

from densitas._compute.arrays import Floats

# Takes offsets from the peak on the last axis. It is 0 at the peak and −inf outside the domain.
LogKernel: TypeAlias = Callable[[Floats], Floats]

_NEGLIGIBLE_DROP = 40.0
_NODES_PER_RAY = 40
_RAYS_PER_SECTOR = 8
_MOST_SECTORS = 128
_TOLERANCE = 1e-9


class Rays(NamedTuple):
    tips: Floats  # the offset at which each ray ends
    volumes: Floats  # what each stands for: dV = volume · r^(K − 1) dr, for r from 0 to 1

    def nodes(self, kernel: LogKernel, count: int = _NODES_PER_RAY) -> tuple[Floats, Floats]:
        """Offsets, rays × count × K, and the integral that each carries."""
        places, weights = _gauss(count)
        # Squaring smooths the power law with which the function may vanish at an edge.
        radii, weights = 1 - places**2, 2 * places * weights
        offsets = self.tips[:, None] * radii[:, None]
        weights = weights * radii ** (self.tips.shape[1] - 1)
        return offsets, self.volumes[:, None] * weights * np.exp(kernel(offsets))


def cast_rays(kernel: LogKernel, widths: Floats) -> Rays:
    """Rays that give the integral to about 1e-8, from a rough width along each axis."""
    if len(widths) == 1:
        directions = np.array([widths, -widths])
        tips = directions * _reach(kernel, directions, _NEGLIGIBLE_DROP)[:, None]
        return Rays(tips, np.abs(tips[:, 0]))
    basis = _round_off(kernel, np.diag(widths))
    places, weights = _gauss(_RAYS_PER_SECTOR)

    def sectors(starts: Floats, width: float) -> tuple[Rays, Floats]:
        directions = _around((starts[:, None] + width * places).ravel()) @ basis
        lengths = _reach(kernel, directions, _NEGLIGIBLE_DROP)
        angles = np.tile(width * weights, len(starts))
        rays = Rays(directions * lengths[:, None], angles * lengths**2 * abs(np.linalg.det(basis)))
        return rays, rays.nodes(kernel)[1].reshape(len(starts), -1).sum(axis=1)

    # A sector is halved until its halves agree with it. A corner of the domain needs many rounds.
    width, finished = np.pi / 4, []
    starts: Floats = np.arange(0, 8 * width, width)
    masses = sectors(starts, width)[1]
    total = masses.sum()
    while len(starts):
        width /= 2
        starts = np.add.outer(starts, [0, width]).ravel()
        rays, halves = sectors(starts, width)
        rough = np.abs(halves[::2] + halves[1::2] - masses) > _TOLERANCE * total
        rough = np.repeat(rough & (len(starts) < _MOST_SECTORS) & (width > 1e-7), 2)
        finished.append([part[np.repeat(~rough, _RAYS_PER_SECTOR)] for part in rays])
        starts, masses = starts[rough], halves[rough]
    return Rays(*map(np.concatenate, zip(*finished, strict=True)))


def _round_off(kernel: LogKernel, basis: Floats) -> Floats:
    """A basis in which a contour is roughly a circle, even if it is a needle along a diagonal."""
    circle = _around(np.arange(32) * np.pi / 16)
    for _ in range(20):
        contour = circle * _reach(kernel, circle @ basis, 4.0, steps=14)[:, None]
        _, lengths, axes = np.linalg.svd(contour, full_matrices=False)
        basis = (lengths[:, None] / 4 * axes) @ basis
        if lengths[0] < 1.5 * lengths[1]:
            break
    return basis


def _reach(kernel: LogKernel, directions: Floats, drop: float, steps: int = 44) -> Floats:
    """How many times each direction can be taken before the kernel has fallen by `drop`."""
    lengths, factor = np.full(len(directions), 2.0**-32), 2.0**32
    for _ in range(steps):
        longer = lengths * factor
        lengths = np.where(kernel(directions * longer[:, None]) > -drop, longer, lengths)
        factor **= 0.5
    return lengths


def _around(angles: Floats) -> Floats:
    return np.column_stack([np.cos(angles), np.sin(angles)])


@cache
def _gauss(count: int) -> tuple[Floats, Floats]:
    """Gauss's rule on [0, 1]."""
    from scipy.special import roots_legendre

    places, weights = roots_legendre(count)
    return (places + 1) / 2, weights / 2
