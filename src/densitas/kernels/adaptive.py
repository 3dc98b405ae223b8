"""A bandwidth for each row: Abramson's square-root law, or the user's own factors."""

import math
from collections.abc import Callable

import numpy as np

from densitas._compute.arrays import Data, Floats
from densitas.core.masses import read_amounts, read_masses
from densitas.core.rows import read_numbers
from densitas.core.sample import Sample
from densitas.core.subsample import thin
from densitas.core.tally import tally
from densitas.kernels.domain import Domain
from densitas.kernels.mixture import MOST_LOG_VOLUME_RATIO, Mixture
from densitas.kernels.scale import Bandwidth
from densitas.kernels.shapes import KERNELS
from densitas.kernels.tuning import ROUGH_RTOL, best_multiple

# Factors are powers of 2^¼. That costs under 1% in squared error, and lets rows share lattices.
_STEPS_PER_DOUBLING = 4
_FEWEST_DOUBLINGS, _MOST_DOUBLINGS = -3, 4
# Where no lattice applies, a pilot from every row would take quadratic time.
_PILOT_ROWS_IN_MANY_COLUMNS = 2**13
_ROWS_FOR_ROUNDING = 2**14


def read_factors(factors: Data, rows: int, dimension: int, weights: Data, counts: Data) -> Floats:
    """The user's factors for the rows that have any mass, given for those or for every row."""
    masses, values = (
        read_masses(rows, weights, counts).each,
        read_numbers(factors, "adaptive").values,
    )
    kept = np.arange(rows) if masses is None else np.flatnonzero(masses)
    if values.shape == kept.shape:
        values = read_amounts(values, "adaptive", len(kept))
    else:
        values = read_amounts(values, "adaptive", rows)[kept]
    if not values.all():
        raise ValueError(f"adaptive must be positive, but row {kept[np.argmin(values)]} is 0.")
    if np.ptp(np.log(values)) * max(dimension, 2) > MOST_LOG_VOLUME_RATIO:
        raise ValueError("The factors in adaptive differ by more than floating point can hold.")
    return values


def abramson(
    rows: Sample, pilot: Bandwidth, domain: Domain, *, rescale: bool
) -> tuple[Floats, float]:
    """Factors ∝ 1/√(pilot density), and the multiple of the pilot's bandwidth that suits them."""
    some = thin(rows, _ROWS_FOR_ROUNDING)
    narrowest = [
        tally(some, at).without_atoms().rounding().narrowest for at in range(rows.dimension)
    ]

    def factors_for(rows: Sample, pilot: Bandwidth) -> Callable[[float], Floats]:
        steps = _ladder_steps(rows, pilot, domain)
        # A crowd of tied rows must not narrow their kernels into a comb.
        least = max(min(float(np.max(narrowest / pilot.scales)), 1.0), 1e-9)

        def factors_at(multiple: float) -> Floats:
            lowest = math.ceil(_STEPS_PER_DOUBLING * math.log2(least / multiple) - 1e-6)
            return np.exp2(np.maximum(steps, lowest) / _STEPS_PER_DOUBLING)

        return factors_at

    # In one column the pilot minimises squared error, and kernels that narrow at the peaks then
    # always call for more. Likelihood alone would go below that where tails are light.
    doublings = np.arange(6) / 2 + (0.25 if rows.dimension == 1 else -0.5)
    multiple = best_multiple(rows, pilot, domain, doublings, factors_for) if rescale else 1.0
    return factors_for(rows, pilot)(multiple), multiple


def _ladder_steps(rows: Sample, pilot: Bandwidth, domain: Domain) -> Floats:
    sources = rows if rows.dimension <= 3 else thin(rows, _PILOT_ROWS_IN_MANY_COLUMNS)
    mixture = Mixture(sources, pilot, KERNELS["gaussian"], domain)
    logs = mixture.log_density(rows.coordinates, ROUGH_RTOL)
    if sources is not rows:
        # As if each row were among the sources, so that being drawn makes no difference.
        logs = np.logaddexp(logs, -mixture.log_volume - math.log(_PILOT_ROWS_IN_MANY_COLUMNS))
    doublings = (np.average(logs, weights=rows.masses) - logs) / (2 * math.log(2))
    room = MOST_LOG_VOLUME_RATIO / rows.dimension / 2
    doublings = np.clip(doublings, max(_FEWEST_DOUBLINGS, -room), min(_MOST_DOUBLINGS, room))
    return np.round(doublings * _STEPS_PER_DOUBLING)
