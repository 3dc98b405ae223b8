"""What ties a density of one column to its table."""

from collections.abc import Callable

import numpy as np

from densitas._compute.arrays import Floats
from densitas.core.answers.arguments import require_line
from densitas.core.answers.panels import Panels, is_coarse
from densitas.core.answers.refinement import cover
from densitas.core.answers.table import Table, too_narrow
from densitas.core.density import Density

_MOST_EVEN_PANELS = 4096
_MOST_UNRESOLVED = 1e-6


def tolerance(density: Density) -> float:
    """The relative error that the table aims for in both tails."""
    return min(max(density.rtol, 1e-11), 1e-6)


def fine_logpdf(density: Density) -> Callable[[Floats], Floats]:
    """`logpdf` at rows or at a flat array, with noise well below the table's tolerance."""
    rtol = min(density.rtol, tolerance(density) / 100)
    return lambda x: density._logpdf_within(x.reshape(-1, density.dimension), rtol)


def quick_logpdf(density: Density, x: Floats) -> Floats:
    """In one dimension: from the table wherever that is as good as the density itself."""
    logs = density._table.logpdf(x, tolerance(density))
    if (unknown := np.isnan(logs)).any():
        logs[unknown] = fine_logpdf(density)(x[unknown])
    return logs


def even_knots(density: Density, axis: int, most: int = _MOST_EVEN_PANELS) -> Floats:
    """Across the extent of one column, two lengths of its resolution apart."""
    low, high = np.clip(density._extent()[axis], *density._support()[axis])
    panels = np.clip(np.ceil((high - low) / (2 * density._resolution()[axis])), 4, most)
    return np.linspace(low, high, int(panels) + 1)


def integrate(density: Density, logpdf: Callable[[Floats], Floats]) -> Table | None:
    """The table of `logpdf` on the density's knots, or None if it is zero everywhere."""
    knots, support = density._ordered_knots, density._support()[0]
    if len(knots) < 2:
        raise too_narrow(knots[0])
    panels = cover(logpdf, knots, support, tolerance(density))
    unresolved = _unresolved(density, logpdf, panels)
    if panels.top.max() > -np.inf:
        return Table(panels, support, unresolved)
    if unresolved is not None:
        raise too_narrow(unresolved)
    return None


def _unresolved(
    density: Density, logpdf: Callable[[Floats], Floats], panels: Panels
) -> float | None:
    """Where a bump lies on so few floats that its mass is unknown, if that mass may matter."""
    knots, length = density._ordered_knots, density._resolution()[0]
    if not len(coarse := knots[is_coarse(knots, length)]):
        return None
    logs = logpdf(coarse) + np.log(length)
    # Where the density is wider than its resolution says, so are its panels.
    lengths = np.maximum(length, (panels.high - panels.low) / 4)
    resolved = panels.log_units()[~is_coarse(np.maximum(-panels.low, panels.high), lengths)]
    matters = logs.max() > resolved.max(initial=-np.inf) + np.log(_MOST_UNRESOLVED)
    return float(coarse[np.argmax(logs)]) if matters else None


def tabulate(density: Density) -> Table:
    require_line(density, "be integrated")
    if not density._has_volume():
        raise density._unanswerable("be integrated", "its mass lies on single points. Use pdf")
    if (table := integrate(density, fine_logpdf(density))) is None:
        raise density._unanswerable("be integrated", "it is zero all over its extent. Use pdf")
    return table


def draw(density: Density, n: int, rng: np.random.Generator) -> Floats:
    """Quantiles at uniform shares."""
    if density.dimension > 1 or not density._normalized:
        raise density._unanswerable("be sampled", "it defines no way to draw. Use ds.kde")
    shares = np.maximum(rng.random(n), 2.0**-54)
    return density._quantile_anywhere(shares, False)[:, None]
