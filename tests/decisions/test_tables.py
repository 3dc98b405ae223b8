"""The quick ways to count, deal and look up rows, against plain ones."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from densitas.decisions.folds import duplication, held_out
from densitas.decisions.ranking import _log_add
from densitas.decisions.reading import read_table
from densitas.decisions.repeats import _has_adjacent
from densitas.decisions.rounding import Precision
from densitas.decisions.table import count_values, distinct

RNG = np.random.default_rng(0)
TAILS = RNG.standard_cauchy(6000)
COLUMNS = {
    "empty": TAILS[:0],
    "all missing": np.full(3, np.nan),
    "some missing": np.where(TAILS > 1, np.nan, TAILS.round(1)),
    "untied": TAILS,
    "tied": TAILS.round(2),
    "rising": np.sort(TAILS),
    "rising and tied": np.sort(TAILS.round(2)),
    "constant": np.ones(6000),
    "huge": np.tanh(TAILS) * 1.7e308,
    "tiny": np.tanh(TAILS) * 1e-320,
}


@pytest.mark.parametrize("column", COLUMNS.values(), ids=COLUMNS)
@pytest.mark.parametrize("counted", [False, True])
def test_values_are_counted(column, counted):
    repeats = 1.0 + np.arange(len(column)) % 3 if counted else None
    expected, places = np.unique(before := column.copy(), return_inverse=True)
    values, counts = count_values(column, repeats)
    assert_array_equal(values, expected)
    assert_array_equal(counts, np.bincount(places, repeats))
    assert_array_equal(column, before)


@pytest.mark.parametrize("dimension", [1, 2])
def test_only_tied_values_get_cells(dimension):
    rows = np.random.default_rng(1).normal(size=(200, dimension))
    rows[:20, 0] = np.sort(rows[20:, 0])[np.linspace(0, 179, 20).astype(int)]
    table = distinct(read_table(rows))
    cells = Precision(table).cells(table)
    for (row, at), value in np.ndenumerate(table.values):
        column = rows[:, at]
        below = column[column < value].max(initial=column.min())
        above = column[column > value].min(initial=column.max())
        ends = (below, above) if (column == value).sum() > 1 else (value, value)
        assert [cells.low[row, at], cells.high[row, at]] == [end / 2 + value / 2 for end in ends]


@pytest.mark.parametrize("together", [False, True])
def test_large_folds_share_out_every_row(together):
    counts = 1.0 + np.arange(90_000) % 3
    held = np.array(list(held_out(counts, 5, together=together)))
    assert_array_equal(held.sum(axis=0), counts)
    assert_allclose(held.sum(axis=1), counts.sum() / 5, rtol=0.03)
    assert ((held > 0).sum(axis=0) == 1).all() == together


def test_duplication_is_the_common_divisor():
    assert [duplication(np.array(each)) for each in ([4.0, 6], [1.0, 6], [2.0, 3])] == [2, 1, 1]


@pytest.mark.parametrize(("dimension", "levels"), [(1, 500), (3, 12), (11, 2)])
def test_adjacent_rows_are_found(dimension, levels):
    ranks = np.random.default_rng(2).integers(levels, size=(200, dimension)).astype(float)
    asked = np.arange(0, 200, 3)
    expected = (np.abs(ranks[asked, None] - ranks).sum(axis=2) == 1).any(axis=1)
    assert 0 < expected.mean() < 1
    assert_array_equal(_has_adjacent(ranks, asked), expected)


def test_the_floor_is_added_as_numpy_adds_it():
    logs = np.append(TAILS * 10, [-np.inf, 1e300, -7.0])
    assert_allclose(_log_add(logs, -7.0), np.logaddexp(logs, -7.0), rtol=1e-15, atol=1e-15)
