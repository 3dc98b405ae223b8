"""The metrics that users name, each as a form of key and a plain norm that bounds it."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from densitas._compute.absent import NO_FLOATS
from densitas._compute.arrays import Floats, Integers
from densitas._compute.elementwise import plain
from densitas.core.checks import one_of
from densitas.core.geometry import log_ball_volume
from densitas.neighbors.locating import radii_to_keys, shift_and_scale, sum_offsets
from densitas.neighbors.ranking import (
    LARGEST,
    LARGEST_VALUE,
    MIXED,
    POWERS,
    SCALED,
    SQUARES,
    SUM,
    Ranker,
)
from densitas.neighbors.scaling import minkowski_scales, standard_scales, whitening

# Finite float32 or float64 rows, C-ordered.
Table: TypeAlias = NDArray[Any]

_POWER_OF = {"euclidean": 2.0, "manhattan": 1.0, "chebyshev": math.inf}
_PARAMETERS = {
    **dict.fromkeys([*_POWER_OF, "cosine"], ()),
    "minkowski": ("p", "w"),
    "standardized": ("V",),
    "mahalanobis": ("V", "VI"),
}
_ALIASES = {
    "l2": "euclidean",
    "l1": "manhattan",
    "cityblock": "manhattan",
    "infinity": "chebyshev",
    "p": "minkowski",
    "seuclidean": "standardized",
}
_NORM_OF_POWER = {1.0: SUM, 2.0: SQUARES, math.inf: LARGEST}
_POWER_OF_NORM = {norm: power for power, norm in _NORM_OF_POWER.items()}
_EPSILON = float(np.finfo(float).eps)
_ROWS_AT_ONCE = 2**13
_FAR = 1e6
# Located rows are scaled up to at least this, far above where squares underflow.
_SMALLEST_SIZE = 1e-50
_NO_TRANSFORM, _NO_SINGLES = np.empty((0, 0)), np.empty((0, 0), np.float32)


class Metric(NamedTuple):
    """A metric fitted to a table whose coordinates were multiplied by `unit`, a power of two."""

    name: str
    power: float
    form: int
    norm: int
    unit: float = 1.0
    factor: float = 1.0  # a distance is this times the key, or times its root
    transform: Floats = _NO_TRANSFORM
    centre: Floats = NO_FLOATS
    farthest: float = 0.0  # no fitted row has a larger magnitude
    cancellation: float = 0.0  # if not 0, no difference's magnitude is more times its length

    @property
    def takes_root(self) -> bool:
        return self.norm == SQUARES and self.form != POWERS and self.name != "cosine"

    def distances(self, keys: Floats) -> Floats:
        return (np.sqrt(keys) if self.takes_root else keys) * self.factor

    def reaches(self, radii: Floats) -> Floats:
        """The largest keys whose distances, as they are reported, are within `radii`."""
        keys = np.array(radii, np.float64)
        radii_to_keys(keys, self.takes_root, self.factor)
        return keys

    def locate(self, table: Table) -> Table:
        """Coordinates in which the plain norm bounds this metric."""
        if not self.transform.size:
            return table
        if self.form != MIXED:
            shift_and_scale(table, self.centre, self.transform[0], located := np.empty(table.shape))
            return located
        located, ones = np.empty((len(table), len(self.transform))), np.ones(len(self.centre))
        for start in range(0, len(table), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            shift_and_scale(table[rows], self.centre, ones, offsets := np.empty(table[rows].shape))
            np.matmul(offsets, self.transform.T, out=located[rows])
        return located

    def slacks(self, queries: Floats) -> Floats:
        """For each query, more than rounding in `locate` can add to its distance from a row."""
        if not self.transform.size:
            return NO_FLOATS
        # A row rounds relative to the query's magnitude plus their distance, which `stretch` pays
        # for, so that a far outlier loosens no bound. Mixing may cancel without limit.
        rows = self.farthest if self.form == MIXED and not self.cancellation else _SMALLEST_SIZE
        return _rounding(queries.shape[1]) * (2 * self.magnitudes(queries) + rows)

    def ranker(self, table: Table, copies: Integers) -> Ranker:
        excess = 1 / _POWER_OF_NORM[self.norm] - 1 / self.power
        stretch = (table.shape[1] ** excess if excess > 0 else 1.0) * (1 + 1e-9)
        if self.cancellation:
            stretch *= 1 + 2 * _rounding(table.shape[1]) * self.cancellation
        doubles, singles = (table, _NO_SINGLES) if table.itemsize == 8 else (_NO_TRANSFORM, table)
        return Ranker(doubles, singles, copies, self.transform, self.form, self.power, stretch)

    def log_unit_volume(self, dimension: int) -> float:
        """The log volume, in the user's units, of key 1. Infinite if a direction has no length."""
        if self.form == MIXED:
            square = len(self.transform) == dimension
            log_scale = np.linalg.slogdet(self.transform)[1] if square else -math.inf
        else:
            log_scale = np.log(self.transform).sum() if self.transform.all() else -math.inf
        return (
            log_ball_volume(dimension, self.power)
            - float(log_scale)
            - dimension * math.log(self.unit)
        )

    def magnitudes(self, table: Table) -> Floats:
        """Bounds on the located rows' lengths, and on every term that goes into them."""
        sums = np.empty(len(table))
        sum_offsets(table, self.centre, np.abs(self.transform).sum(axis=0), sums)
        return sums

    def writeable(self) -> "Metric":
        return self._replace(transform=plain(self.transform), centre=plain(self.centre))

    def bounded(self, table: Table) -> "Metric":
        """With the bounds on magnitudes that hold for these rows."""
        magnitudes = self.magnitudes(table)
        farthest, cancellation, typical = float(magnitudes.max()), 0.0, np.sort(_sample(magnitudes))
        # Without a far outlier, `farthest` is as good and costs no inverse.
        if self.form == MIXED and farthest > _FAR * float(typical[len(typical) // 2]):
            cancellation = _cancellation(self.transform)
        return self._replace(farthest=farthest, cancellation=cancellation)


def _rounding(dimension: int) -> float:
    """More than the error of a located row, as a share of its magnitude."""
    return 4 * (dimension + 4) * _EPSILON


def _sample(table: Table) -> Table:
    return table[:: len(table) // 64 + 1]


def _cancellation(transform: Floats) -> float:
    """A bound on a difference's magnitude over its length, or 0 if there is no safe one."""
    sizes = np.abs(transform).sum(axis=0)
    if len(transform) < len(sizes) or not (np.isfinite(sizes) & (sizes > 0)).all():
        return 0.0
    least = float(np.linalg.svd(transform / sizes, compute_uv=False)[-1])
    root = math.sqrt(len(sizes))
    return root / least if _rounding(len(sizes)) * root < 1e-3 * least else 0.0


class MetricChoice(NamedTuple):
    """A user's checked choice of metric, before it meets the data."""

    name: str
    power: float
    parameters: Mapping[str, Any]

    def fit(self, table: Table, unit: float, masses: Floats | None, size: float) -> Metric:
        name, power, given = self
        factor = 0.5 if name == "cosine" else 1 / unit
        if name == "standardized":
            form, transform = SCALED, standard_scales(table, masses, size, given)
        elif name == "mahalanobis":
            form, transform = MIXED, whitening(table, masses, size, given)
        elif power in _NORM_OF_POWER and given.get("w") is None:
            return Metric(name, power, _NORM_OF_POWER[power], _NORM_OF_POWER[power], unit, factor)
        else:
            form, transform = POWERS, minkowski_scales(table.shape[1], power, given)
        if form != POWERS and not given:
            factor = 1.0  # Scales that come from the table cancel its unit.
        norm = SUM if power < 1.4 else SQUARES if power <= 4 else LARGEST
        sample = np.sort(_sample(table), axis=0)
        centre, transform = sample[len(sample) // 2].astype(np.float64), plain(transform)
        metric = Metric(name, power, form, norm, unit, factor, transform, centre).bounded(table)
        if not math.isfinite(farthest := metric.farthest):
            raise ValueError("metric_params make the distances overflow. Scale them down.")
        if _SMALLEST_SIZE < farthest < LARGEST_VALUE:
            return metric
        shift = 2.0 ** -math.frexp(farthest)[1]
        transform, farthest = transform * shift, farthest * shift
        return metric._replace(factor=factor / shift, transform=transform, farthest=farthest)


_BARE_CHOICES = {name: MetricChoice(name, power, {}) for name, power in _POWER_OF.items()}


def choose_metric(metric: object, p: object = 2, parameters: object = None) -> MetricChoice:
    """Check `metric`, `p` and `metric_params`. scikit-learn's and SciPy's spellings also work."""
    is_bare = parameters is None and type(metric) is str and type(p) is int and p == 2
    if is_bare and metric in _BARE_CHOICES:
        return _BARE_CHOICES[metric]
    spelling = _ALIASES.get(metric.lower(), metric) if isinstance(metric, str) else metric
    name = one_of(spelling, "metric", _PARAMETERS)
    given = {} if parameters is None else parameters
    if not isinstance(given, Mapping):
        raise TypeError(f"metric_params must be a dict or None, not {parameters!r}.")
    power = given.get("p", p)
    if name == "euclidean" and (power not in (None, 2) or given.keys() & {"p", "w"}):
        name = "minkowski"  # The default metric, with another power or with weights.
    if unknown := [key for key in given if key not in _PARAMETERS[name]]:
        allowed = ", ".join(map(repr, _PARAMETERS[name])) or "none"
        raise ValueError(f"metric_params has {unknown[0]!r}, but {name} takes {allowed}.")
    if name != "minkowski":
        if power not in (None, 2, _POWER_OF.get(name)):
            raise ValueError(f"p={p!r} has no effect on {name}. Pass metric='minkowski'.")
        return MetricChoice(name, _POWER_OF.get(name, 2.0), given)
    if isinstance(power, bool) or not isinstance(power, Real):
        raise TypeError(f"p must be a number, not {power!r}.")
    if not float(power) >= 0.1:
        raise ValueError(f"p must be at least 0.1, or inf, not {power}.")
    return MetricChoice(name, float(power), given)
