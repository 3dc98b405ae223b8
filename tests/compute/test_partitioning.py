import numpy as np
import pytest

import densitas as ds
from densitas._compute.partitioning import partition_near

ORDERS = {
    "shuffled": lambda x: x,
    "sorted": np.sort,
    "tied": np.round,
    "periodic": lambda x: x + 50 * (np.arange(len(x)) % (len(x) // 4096) == 0),
    "two heaps": lambda x: np.arange(len(x)) % 2 + 0.0,
    "infinite": lambda x: np.where(np.abs(x) > 3, x * np.inf, x),
}


@pytest.mark.parametrize("rows", [5001, 40_000, 300_001])
@pytest.mark.parametrize("order", ORDERS)
def test_each_rank_and_the_one_before_are_those_of_a_sort(order, rows):
    values = ORDERS[order](np.random.default_rng(rows).laplace(size=rows))
    values.flags.writeable = False
    ordered = np.sort(values)
    for rank in 0, 1, rows // 20, rows // 2, rows - 1:
        near, place = partition_near(values, rank)
        assert near[place] == ordered[rank]
        assert rank == 0 or near[:place].max() == ordered[rank - 1]


@pytest.mark.parametrize("rows", [40_000, 40_001])
def test_laplace_is_located_at_the_median_of_many_rows(rows):
    x = np.random.default_rng(0).laplace(size=rows)
    assert ds.Laplace.fit(x).location == np.median(x)
