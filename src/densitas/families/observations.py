"""A user's rows, with their weights, exposures and groups: checked, then summarised in blocks."""

from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

import numpy as np

from densitas._compute.arrays import Data
from densitas._compute.elementwise import plain
from densitas._compute.pool import map_ranges
from densitas.core.rows import Columns, read_numbers, require_finite
from densitas.families.distribution import quietly
from densitas.families.domains import COUNT, NON_NEGATIVE, POSITIVE, show
from densitas.families.labels import Labels, encode, name_of, read_labels
from densitas.families.moments import VALUES_PER_TASK, Block, Moments, merge
from densitas.families.statistics import Statistics
from densitas.families.weighing import read_weights, unlocked, weighed_rows

if TYPE_CHECKING:
    from densitas.families.family import Family

# Each block pays for every group, so it must be long enough to make that worthwhile.
_ROWS_PER_GROUP = 24, 100  # the least, and the most if that leaves every thread some blocks
_LEAST_MASS, _LARGEST_SUM = 1e-3, 1e280
_EXPOSURES = {"trials": COUNT, "exposure": NON_NEGATIVE}


class Observations(NamedTuple):
    """Rows whose values are still to be checked, and may be the caller's own memory."""

    x: Any
    columns: Columns = None
    labels: Labels | None = None  # of a categorical, whose x are positions among them, or −1
    given: Data = None
    masses: Any = None  # counts times weights
    weights: Any = None  # in units of `unit`
    unit: float = 1.0
    exposure: Any = None
    codes: Any = None
    groups: Labels | None = None

    def block(self, family: "Family", start: int, stop: int) -> Block:
        """These rows as plain arrays, or an error that names the first impossible row."""
        x, masses, exposure = plain(self.x[start:stop]), self.masses, self.exposure
        blank, kept = family._blank, slice(None)
        if masses is not None and not POSITIVE.contains_all(masses := plain(masses[start:stop])):
            kept = masses > 0
            x, masses = weighed_rows(x, masses), weighed_rows(masses, masses)
        if exposure is None:
            possible = blank._space.contains_all(x)
        else:
            exposure = plain(exposure[start:stop][kept])
            possible = _EXPOSURES[blank._exposure_name].contains_all(exposure)
            possible = possible and COUNT.contains_all(x) and blank._allows(x, exposure).all()
        if not possible:
            self.refuse(family)
        if self.groups is None:
            return Block(x, masses, exposure)
        codes = plain(self.codes[start:stop][kept], np.int64)
        return Block(x, masses, exposure, codes, len(self.groups))

    def refuse(self, family: "Family") -> NoReturn:
        blank, x = family._blank, self.x.astype(np.float64)
        unread = np.zeros(len(x), bool) if self.masses is None else self.masses == 0
        x[unread] = 0.0
        require_finite(x, "x", self.columns)
        support = blank._space if self.exposure is None else COUNT
        checks = [(support.contains(x), x, f"x must be {support.text} for {family}")]
        if self.exposure is not None:
            name = blank._exposure_name
            domain = _EXPOSURES[name]
            checks += [
                (domain.contains(self.exposure), self.exposure, f"{name} must be {domain.text}"),
                (blank._allows(x, self.exposure), x, f"x must be possible with its row's {name}"),
            ]
        holds, values, rule = next(check for check in checks if not (check[0] | unread).all())
        row = int(np.argmin(holds | unread))
        if self.labels is not None:
            raise ValueError(
                f"x must be one of {show(self.labels)}, but row {row} has "
                f"{name_of(read_labels(self.given, 'x'), row)}. Correct it, or list its label."
            )
        detail = f" with {name} {self.exposure[row]}" if len(checks) > 1 and values is x else ""
        raise ValueError(
            f"{rule}, but row {row} has {show(values[row])}{detail}. Correct or drop that row, or "
            "choose a family that allows it."
        )


def read_observations(
    family: "Family",
    data: Data,
    weights: Data = None,
    counts: Data = None,
    by: Data = None,
    trials: Data = None,
    exposure: Data = None,
    wanted: Columns = None,
) -> Observations:
    is_single = isinstance(data, str | Real)
    x, columns, labels = family._blank._read_rows([data] if is_single else data, wanted)
    rows = len(x)
    if not x.size:
        raise ValueError(f"x is empty (shape {x.shape}). Pass at least one row.")
    weighing = () if weights is counts is None else read_weights(rows, weights, counts)
    found = Observations(unlocked(x), columns, labels, [data] if is_single else data, *weighing)
    if trials is not None or exposure is not None:
        found = found._replace(exposure=_read_exposure(family, rows, trials, exposure))
    if by is not None:
        if np.isscalar(by) and rows > 1:
            raise ValueError(
                f"by must have one label in each row. Pass a column, table[{by!r}], or for one "
                f"group [{by!r}] * len(x)."
            )
        codes, groups = encode([by] if np.isscalar(by) else by, "by")
        if len(codes) != rows:
            raise ValueError(f"by must have a label for each of the {rows} rows, not {len(codes)}.")
        found = found._replace(codes=codes, groups=groups)
    return found


def _read_exposure(family: "Family", rows: int, trials: Data, exposure: Data) -> Any:
    name = family._blank._exposure_name
    for option, value in ("trials", trials), ("exposure", exposure):
        if value is not None and option != name:
            owners = "Bernoulli and Binomial" if option == "trials" else "Poisson"
            raise TypeError(f"{family} takes no {option}; that is for {owners}.")
    values = read_numbers(trials if exposure is None else exposure, name).values
    if values.shape not in ((), (rows,), (rows, 1)):
        raise ValueError(
            f"{name} must be one number, or one for each of the {rows} rows, not shape "
            f"{values.shape}."
        )
    return np.broadcast_to(values.reshape(-1), rows)


def _is_extreme(moments: Moments) -> bool:
    """Whether the weights' scale may have made a sum underflow or overflow."""
    largest = np.abs(np.append(moments.shift, moments.gap)).max()
    return not (np.sum(moments.size) > _LEAST_MASS and largest < _LARGEST_SUM)


def summarise(family: "Family", found: Observations, evidence: bool) -> Statistics:
    """One pass over the rows. The terms that only the evidence needs are left out unless asked."""
    blank, groups = family._blank, found.groups
    width = found.x.size // len(found.x)
    step = max(VALUES_PER_TASK // (width + (found.masses is not None)), 1024, 8 * width)
    if groups is not None:
        least, most = (rows * len(groups) for rows in _ROWS_PER_GROUP)
        step = max(step, least, min(most, len(found.x) // 8 + 1))
    if found.labels is not None:
        blank = blank._labelled(labels=found.labels)
        step = max(step, len(found.labels) * (1 if groups is None else len(groups)))

    @quietly
    def of_range(start: int, stop: int) -> Any:
        block = found.block(family, start, stop)
        if not len(block.x):
            return None
        moments, squares, present = blank._moments(block, evidence), None, None
        if found.weights is not None:
            weights = block.masses
            if found.weights is not found.masses:
                weights = weighed_rows(found.weights[start:stop], found.masses[start:stop])
            squares = blank._squared_weights(block, weights)
        if groups is not None:
            present = moments.size > 0
            if blank.discrete and not present.all():  # A row of no trials still names its group.
                present[block.codes] = True
        return moments, squares, present

    parts, squares, present = zip(
        *filter(None, map_ranges(of_range, len(found.x), step)), strict=True
    )
    moments = merge(parts, blank._divergence)
    is_as_given = found.weights is not None and found.weights is found.masses
    if is_as_given and _is_extreme(moments) and (top := float(found.weights.max())) != 1:
        scaled = plain(found.weights) / top
        return summarise(family, found._replace(masses=scaled, weights=scaled, unit=top), evidence)
    total = None if found.weights is None else sum(squares[1:], squares[0])
    if groups is not None:
        used = np.any(present, axis=0)
        moments, groups = moments.select(used), groups[used]
        total = None if total is None else total[used]
    labels = found.labels
    if labels is not None and found.masses is not None and "labels" not in family.known:
        used = moments.shift.reshape(-1, len(labels)).any(axis=0)  # by rows that have weight
        counts, labels = moments.shift[..., used], labels[used]
        moments = moments._replace(anchor=0.0 * counts, shift=counts)
    return Statistics(family, moments, found.columns, groups, labels, total, found.unit)
