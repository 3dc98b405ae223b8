"""Empirical Bayes: the prior under which the groups' data are most probable."""

from typing import Any

import numpy as np

from densitas._compute.arrays import Floats
from densitas.bayes.charts import ROOM, chart_about
from densitas.bayes.pairs.general import General
from densitas.bayes.pairs.pair import Pair
from densitas.bayes.slopes import SLOPES
from densitas.bayes.sparse_counts import SparseCounts
from densitas.families import matrices as mx
from densitas.families.dirichlet import Dirichlet
from densitas.families.moments import Moments, pool
from densitas.families.statistics import Statistics

# The loss of an impossible prior, above that of the start. A line search backs off from it.
_WALL = 10.0


def best_prior(pair: Pair, statistics: Statistics) -> Any:
    from scipy.optimize import minimize

    moments = statistics.moments
    if statistics.groups is None or np.count_nonzero(moments.size) < 2:
        raise ValueError(
            "Empirical Bayes learns from how groups differ. Pass by= with two or more."
        )

    if isinstance(pair, General):
        return _best_general_prior(pair, moments)

    evidence, slopes = _evidence_and_slopes(pair, moments)

    def loss(prior: Any) -> float:
        return -float(value) if np.isfinite(value := evidence(prior)) else 1e100

    start = min(_starts(pair, moments), key=loss)
    chart = chart_about(start, moments)
    floor = loss(start)  # The search then stops on changes in evidence, which have no unit.

    def slope(z: Floats) -> Floats:
        return -chart.slope(z, slopes(chart.prior(z)))

    result = minimize(
        lambda z: loss(chart.prior(z)) - floor,
        np.zeros(len(chart.room)),
        jac=slope if type(start) in (*SLOPES, Dirichlet) else "3-point",
        method="L-BFGS-B",
        bounds=np.outer(chart.room, [-1, 1]),
        options={"ftol": 1e-13, "gtol": 1e-8, "maxfun": 10**6, "maxiter": 500},
    )
    return type(start)(**chart.prior(result.x).parameters)


def _evidence_and_slopes(pair: Pair, moments: Moments) -> tuple[Any, Any]:
    """Functions of the prior: the groups' mean log evidence, but for a constant, and its slopes."""
    if Dirichlet in pair.priors:
        counts = SparseCounts(moments.total)
        return counts.mean_log_evidence, counts.slopes
    return (
        lambda prior: np.mean(pair.log_evidence(prior, pair.update(prior, moments), moments)),
        lambda prior: SLOPES[type(prior)](prior, pair.update(prior, moments)),
    )


def _best_general_prior(pair: General, moments: Moments) -> Any:
    """Each group's integral is by Laplace's approximation: quadrature for all would take hours."""
    from scipy.optimize import minimize

    def loss(prior: Any) -> float:
        posterior = pair.update(prior, moments)
        if prior.peak is None or posterior.peak is None:
            return np.inf
        value = prior._log_normaliser() - np.mean(posterior._log_normaliser(roughly=True))
        return float(value) if np.isfinite(value) else np.inf

    start = min(_starts(pair, moments), key=loss)
    root = mx.whitener(start.peak.fisher())

    def move(z: Floats) -> Any:
        member = pair.blank._member_if_valid(
            pair.blank._from_natural(start.peak.natural + z[1:] @ root)
        )
        return member and pair.from_general(member, start.nu * np.exp(min(z[0], ROOM / 2)))

    def loss_at(z: Floats) -> float:
        return loss(prior) if (prior := move(z)) else np.inf

    steps = np.array([1.0, *[0.1] * len(root)])
    if start.method == "laplace":  # All is in closed form, so differences give good slopes.
        floor = loss(start)
        result = minimize(
            lambda z: min(loss_at(z * steps) - floor, _WALL),
            0 * steps,
            method="L-BFGS-B",
            options={"eps": 1e-5, "ftol": 1e-8, "gtol": 1e-5, "maxcor": 30, "maxfun": 10**6},
        )
        return move(result.x * steps)
    corners = np.vstack([0 * steps, np.diag(steps)])
    result = minimize(
        loss_at,
        corners[0],
        method="Nelder-Mead",
        options={"initial_simplex": corners, "xatol": 3e-3, "fatol": 1e-5, "adaptive": True},
    )
    return move(result.x)


def _starts(pair: Pair, moments: Moments) -> list[Any]:
    """Priors about the fit to all the rows, from much weaker than a group's data to as strong."""
    pooled = pair.blank._member_if_valid(pair.blank._solve(pool(moments, pair.blank._divergence)))
    if pooled is None or not np.isfinite(pooled.natural).all():
        raise ValueError(
            f"No prior maximises the evidence: pooled, these rows lie on the edge of what "
            f"{pair.family} allows, as when all are equal or a category never occurs. Give "
            "Conjugate a prior of your own."
        )
    typical = np.median(moments.size[moments.size > 0]) / getattr(pair.blank, "n", 1.0)
    return [pair.from_general(pooled, typical * share) for share in (1e-3, 1e-2, 0.1, 1.0)]
