import numpy as np
import pytest
from numpy.testing import assert_array_equal

from densitas._compute.sorting import sort, sort_with_order

KINDS = {
    "normal": lambda x: x,
    "heavy tails": lambda x: 1 / x,
    "ties": lambda x: x.round(1),
    "mostly zero": lambda x: x * (x > 2),
    "constant": lambda x: x * 0,
    "rising": np.sort,
    "falling": lambda x: np.sort(x)[::-1].copy(),
    "rising but for one": lambda x: np.append(np.sort(x), 0.0),
    "far, tight clusters": lambda x: x + 1e9 * (np.arange(len(x)) % 3),
    "wider than a float": lambda x: np.tanh(9 * x) * 1.7e308,
    "subnormal": lambda x: x * 1e-320,
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("length", [50, 20_000])
def test_the_order_is_numpys(kind, length):
    values = KINDS[kind](np.random.default_rng(0).normal(size=length))
    alone, followed = values.copy(), values.copy()
    sort(alone, np.empty_like(values))
    order = sort_with_order(followed, np.empty_like(values))
    for result in alone, followed, values[order]:
        assert_array_equal(result, np.sort(values))
    assert_array_equal(np.sort(order), np.arange(len(values)))
