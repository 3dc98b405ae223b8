"""On two worker processes: the same answers, one model for each worker, and a worker's death.

It is one test, so that the cluster starts once however the tests are dealt to processes.
"""

import logging
import os
import signal
from collections import Counter

import dask
import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster, get_worker

import densitas as ds

X = np.random.default_rng(0).normal(size=(4000, 2))
Q = 3 * X[:50]


@pytest.fixture
def cluster():
    settings = {"n_workers": 2, "threads_per_worker": 1, "silence_logs": logging.CRITICAL}
    loopback = {"host": "127.0.0.1", "dashboard_address": None}
    with (
        LocalCluster(
            **settings,
            **loopback,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
        ) as local,
        Client(local) as client,
    ):
        yield client


def answers(rows, weights):
    """One of each kind of work."""
    prior = ds.Conjugate(ds.Normal.given(sigma=1), ds.Normal(0, 1))
    return {
        "family": ds.MultivariateNormal.fit(rows, weights=weights).cov,
        "evidence": prior.update(rows[:, 0]).log_evidence,
        "histogram": ds.histogram(rows, weights=weights).counts,
        "kernels": ds.kde(rows, "scott", weights=weights).logpdf(Q),
        "neighbours": ds.NeighborIndex(rows).query(Q, 5)[1],
    }


def assert_same(found, expected):
    for name, value in expected.items():
        np.testing.assert_allclose(found[name], value, rtol=1e-10, atol=2e-6 * (name == "kernels"))


def test_on_a_cluster(cluster, tmp_path):
    weights = 1 + np.arange(len(X)) % 7
    rows, lazy_weights = da.from_array(X, chunks=(500, 2)), da.from_array(weights, chunks=700)
    expected = answers(X, weights)
    assert_same(answers(rows, lazy_weights), expected)
    check_that_errors_name_the_row()
    check_that_the_model_reaches_each_worker_once(rows, tmp_path / "arrivals")
    check_that_a_workers_death_changes_nothing(cluster, rows, tmp_path / "death")


def check_that_errors_name_the_row():
    bad = np.where(np.isin(np.arange(len(X)), [2345, 3999]), np.nan, X[:, 0])
    with pytest.raises(ValueError, match=r"in row 2345\."):
        ds.histogram(da.from_array(bad, chunks=500))


def check_that_the_model_reaches_each_worker_once(rows, log):
    def arrive(value):
        with open(log, "a") as file:
            print(os.getpid(), file=file)
        return Tracer()

    class Tracer:
        def __reduce__(self):
            return arrive, (None,)

    model = ds.KernelDensity(bandwidth=0.3).fit(X)
    model.tracer = Tracer()
    found = model.score_samples(rows.rechunk((100, 2))).compute()
    np.testing.assert_allclose(found, model.score_samples(X), atol=2e-6)
    arrivals = Counter(log.read_text().split())
    assert set(arrivals.values()) == {1}
    assert str(os.getpid()) not in arrivals


def check_that_a_workers_death_changes_nothing(client, rows, mark):
    def die_once(block, block_id):
        if block_id[0] == 5 and not mark.exists():
            mark.write_text(get_worker().address)
            os.kill(os.getpid(), signal.SIGTERM if os.name == "nt" else signal.SIGKILL)
        return block

    fatal = rows.map_blocks(die_once, meta=X[:0])
    density, index = ds.kde(rows, 0.3).persist(), ds.NeighborIndex(rows).persist()
    before = density.logpdf(Q), index.query(Q, 5)[1]
    work = ds.Normal(0, 1).logpdf(fatal[:, 0]), density.logpdf(fatal)

    # In the middle of a fit, and with the kept pieces of both models in the worker's memory.
    counts = ds.histogram(fatal, 9, range=(-3, 3)).counts
    assert mark.read_text() not in client.scheduler_info()["workers"]
    np.testing.assert_array_equal(counts, np.histogramdd(X, 9, [(-3, 3)] * 2)[0])
    np.testing.assert_array_equal(density.logpdf(Q), before[0])
    np.testing.assert_array_equal(index.query(Q, 5)[1], before[1])

    # In the middle of lazy scoring.
    mark.unlink()
    scores = dask.compute(*work)
    assert mark.exists()
    np.testing.assert_allclose(scores[0], ds.Normal(0, 1).logpdf(X[:, 0]))
    np.testing.assert_allclose(scores[1], ds.kde(X, 0.3).logpdf(X), atol=2e-6)
