"""The kernel that gives each row the highest density when that row is left out.

At the maximum, the kernel's covariance equals the scatter of rows about their neighbours, each
weighted by its part in the density. Iterating that is the EM algorithm. It starts from the
nearest neighbours' scatter, below the false maxima at which clusters blur together.
"""

import math

import numpy as np

from densitas._compute.arrays import Floats
from densitas.core.sample import Sample
from densitas.core.subsample import pick
from densitas.kernels.bandwidth.choice import Choice
from densitas.kernels.bandwidth.matrices import (
    cholesky,
    extend,
    independent_columns,
    inverse,
    lengthen,
    standardise,
    widen,
)
from densitas.kernels.bandwidth.neighbours import Pairs, measure, pair_up
from densitas.kernels.bandwidth.shrinkage import blend, shrink
from densitas.kernels.bandwidth.table import Table, read_table

_QUERIES = 768
_FEWEST_REFERENCES, _MOST_REFERENCES, _REFERENCE_VALUES = 512, 2048, 2**15
# With more columns the kernel is diagonal: a full matrix costs D³ and cannot be estimated.
_MOST_CORRELATED = 128
# A diagonal kernel leans on the columns' own variances as on this many rows.
_PRIOR_ROWS = 20
_MOST_STEPS, _STEPS_TIMES_COLUMNS, _FEWEST_STEPS = 10, 112, 3
# Stop once a step moves the log variance, and the log likelihood of a row, by less than these.
_SCALE_TOLERANCE, _LEAST_GAIN = 0.03, 4e-4
# Ties may give a row this many times the density that rounding would on average.
_TIE_MARGIN, _MOST_TIED = 4.0, 100.0


def leave_one_out(sample: Sample) -> Choice:
    """Maximise the leave-one-out likelihood over the kernel's covariance, with shrinkage."""
    table = read_table(sample)
    dimension, rows = table.points.shape
    if rows == 1:
        # All but a sliver of the mass is on one row, so there is nothing to leave out.
        return Choice(table.narrowest * table.units, None, "a quarter of each column's step")
    if dimension > _MOST_CORRELATED:
        return Choice(_diagonal_kernel(table) * table.units, None, "leave-one-out, diagonal")
    kept, loadings = np.arange(dimension), np.eye(dimension)
    if rows > dimension + 1:
        kept, loadings = independent_columns(table.points)
    kernel, shrinkage = _full_kernel(table.with_columns(kept))
    kernel = lengthen(extend(kernel, kept, loadings, table.narrowest), table.tails)
    scales, correlation = standardise(kernel)
    if dimension == 1:
        return Choice(scales * table.units, None, "leave-one-out")
    return Choice(scales * table.units, correlation, f"leave-one-out, shrinkage {shrinkage:.2f}")


def _full_kernel(table: Table) -> tuple[Floats, float]:
    """The kernel's covariance, and how far its correlations were shrunk."""
    points, shares, narrowest = table.points, table.shares, table.narrowest
    dimension = len(points)
    covariance, _ = shrink((points * shares) @ points.T, points.T, shares, narrowest)
    pairs, rescale = _choose_pairs(table, inverse(cholesky(covariance)) @ points)
    asked = 1 / (pairs.shares**2).sum()

    def expect(root: Floats, whiten: Floats) -> tuple[Floats, float, float]:
        """One EM step from the kernel root · rootᵀ; also the shrinkage and Newton's gain."""
        queries, references = pairs.queries @ whiten.T, whiten @ pairs.references
        cell = float((table.steps / (math.sqrt(2 * math.pi) * root.diagonal())).prod())
        means, pulls, square, variance = measure(
            pairs._replace(queries=queries, references=references),
            min(_TIE_MARGIN * cell, _MOST_TIED),
        )
        scatter = (queries.T * pairs.shares) @ means - references @ pulls.T
        # The likelihood's curvature in the scale, over what it would be with known neighbours.
        information = max(1 - variance / (2 * square), 0.003) if square else 1.0
        # A scatter averaged over many neighbours is as steady as one of more rows.
        steadiness = asked / min(2 * information, 1.0)
        scatter = root @ blend(scatter, whiten @ covariance @ whiten.T, steadiness) @ root.T
        update, shrinkage = shrink(scatter, means @ root.T, pairs.shares, narrowest)
        return update, shrinkage, 1 / information

    root = cholesky(covariance) * (0.2 * (shares**2).sum() ** (1 / (dimension + 4)))
    kernel, shrinkage, _ = expect(root, inverse(root))
    stride, last_growth = 1.2, 0.0
    for _ in range(min(max(_STEPS_TIMES_COLUMNS // dimension, _FEWEST_STEPS), _MOST_STEPS)):
        root = cholesky(kernel)
        whiten = inverse(root)
        update, shrinkage, gain = expect(root, whiten)
        ratios, axes = np.linalg.eigh(whiten @ update @ whiten.T)
        logs, growth = np.log(np.maximum(ratios, 1e-12)), math.log(ratios.mean())
        if growth * last_growth < 0:
            stride /= 2
        last_growth = growth
        # EM creeps where rows have many neighbours, so go further: for the scale as far as Newton
        # would, within a stride, and for the shape as far as is stable in every direction.
        shape_gain = max(min(gain, 1.5), min(gain / dimension, 4.0))
        logs += np.minimum(np.maximum((logs - growth) * (shape_gain - 1), -0.5), 0.5)
        logs += min(max(growth * (gain - 1), -stride), stride)
        kernel = widen(root @ axes * np.exp(logs / 2), narrowest)
        if abs(logs.mean()) < _SCALE_TOLERANCE and abs((ratios - 1) @ logs) / 2 < _LEAST_GAIN:
            break
    return kernel * rescale, shrinkage


def _diagonal_kernel(table: Table) -> Floats:
    """Each column's width. In this many, only nearest neighbours count, and EM is quick."""
    variances = np.maximum(table.points**2 @ table.shares, table.narrowest**2)
    widths = np.sqrt(variances)
    pairs, rescale = _choose_pairs(table, table.points / widths[:, None])
    for _ in range(2):
        queries, references = pairs.queries / widths, pairs.references / widths[:, None]
        means, pulls, _, _ = measure(pairs._replace(queries=queries, references=references), 0.0)
        scatter = (pairs.shares @ (queries * means) - (references * pulls).sum(axis=1)) * widths**2
        trust = 1 / (1 + _PRIOR_ROWS * (pairs.shares**2).sum())
        scatter = trust * scatter + (1 - trust) * variances * (scatter / variances).mean()
        widths = np.maximum(np.sqrt(scatter), table.narrowest)
    return np.maximum(np.maximum(widths * math.sqrt(rescale), table.narrowest), table.tails)


def _choose_pairs(table: Table, whitened: Floats) -> tuple[Pairs, float]:
    """The pairs to score, and the factor that carries their best covariance to the whole sample."""
    (dimension, rows), shares = table.points.shape, table.shares
    queries = references = np.arange(rows), shares
    if rows > _QUERIES:
        # The few rows in the tails decide the likelihood, so they are the last to be left out.
        distances = np.einsum("an,an->n", whitened, whitened) * shares
        queries = pick(shares, (shares + distances / distances.sum()) * (_QUERIES / 2))
    wanted = min(max(_REFERENCE_VALUES // dimension, _FEWEST_REFERENCES), _MOST_REFERENCES)
    if rows > wanted:
        references = pick(shares, (shares + 1 / rows) * (wanted / 2), stream=1)
    # Unseen rows are new as often as seen ones are single (Good and Turing), bar on a lattice.
    new = 1.0 if table.steps.all() else shares[table.counts == 1].sum()
    used = (shares**2).sum() / (references[1] ** 2).sum() / (1 + new * (1 / table.fraction - 1))
    # If every row comes several times, that is duplication and not rounding.
    copies = np.gcd.reduce(np.minimum(table.counts, 2.0**53).astype(np.int64))
    ties = shares * (1 - copies / table.counts)
    return pair_up(table.points, ties, queries, references), float(used ** (2 / (dimension + 4)))
