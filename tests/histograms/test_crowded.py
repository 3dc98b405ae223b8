import numpy as np
from numpy.testing import assert_allclose

import densitas as ds


def test_rows_crowded_into_a_few_of_many_cells_count_as_in_numpy():
    rng = np.random.default_rng(0)
    X, weights = rng.standard_t(3, (100_000, 2)), rng.random(100_000)
    options = {"range": [(-90, 90)] * 2, "weights": weights}
    assert_allclose(ds.histogram(X, 30, **options).counts, np.histogramdd(X, 30, **options)[0])
