import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import densitas as ds

RNG = np.random.default_rng(0)
X, LONG = RNG.normal(size=(4000, 6)), RNG.random(400_000)
y = X[:, 0] + RNG.normal(size=4000) > 0
CALLS = {
    "kernels": lambda **options: ds.kde(X, 1.0).logpdf(X, **options),
    "family": lambda **options: ds.Gamma(2, 1).logpdf(LONG, **options),
    "estimator": lambda **options: ds.KNeighborsDensity().fit(X).score_samples(X, **options),
    "query": lambda **options: ds.NeighborIndex(X).query(None, 200, **options)[1],
    "radius": lambda **options: ds.NeighborIndex(X).query_radius(X, 1.0, **options)[1][0],
    "count": lambda **options: ds.NeighborIndex(X).count_within(X, 1.0, **options),
    "edit": lambda **options: ds.edit(X, y, method="repeated", **options),
    "condense": lambda **options: ds.condense(X, y, **options),
}


@pytest.mark.parametrize("name", CALLS)
def test_reports_rise_to_the_total_and_change_no_answer(name):
    reports = []
    with ds.threads(1):
        found = CALLS[name](progress=lambda *report: reports.append(report))
    assert_array_equal(found, CALLS[name]())
    done, total = np.transpose(reports)
    assert (np.diff(done) >= 0).all()
    assert (np.diff(total) >= 0).all()
    assert (done <= total).all()
    assert 0 < done[0] < done[-1] == total[-1]


def test_it_is_called_on_the_callers_thread_and_may_stop_the_work():
    def stop(_done, _total):
        raise KeyError(threading.get_ident())

    with ds.threads(3), pytest.raises(KeyError, match=str(threading.get_ident())):
        CALLS["kernels"](progress=stop)
    with pytest.raises(TypeError, match="function of"):
        CALLS["family"](progress=True)
