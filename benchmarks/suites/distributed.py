"""Generated rows on two worker processes of 1 GB each, beside Dask's own reductions.

Every call generates its rows afresh, ours and the peer's alike.
"""

import logging
import sys
from contextlib import ExitStack, contextmanager
from functools import cache, partial

import numpy as np

import densitas as ds
from benchmarks.harness import Contest, Row

ROWS_PER_PARTITION = 5_000_000
BINS, RANGE = 100, (-5.0, 5.0)


@contextmanager
def cluster():
    from distributed import Client, LocalCluster

    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            memory_limit="1GB",
            host="127.0.0.1",
            dashboard_address=None,
            silence_logs=logging.ERROR,
        ) as local,
        Client(local) as client,
    ):
        yield client


def peak_memory():
    """This process's largest resident size, in MB."""
    import resource

    bytes_each = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * bytes_each / 1e6


def generated(length, seed):
    import dask.array as da

    return da.random.default_rng(seed).standard_normal(length, chunks=ROWS_PER_PARTITION)


def histogram(x):
    import dask.array as da

    def peer():
        return da.histogram(x, BINS, RANGE)[0].compute()

    def error(density):
        return float(np.abs(density.counts - peer()).max())

    return partial(ds.histogram, x, BINS, range=RANGE), {"dask.array.histogram": peer}, error, 0


def automatic_histogram(x):
    import dask
    import dask.array as da

    def peer():
        low, high, deviation = dask.compute(x.min(), x.max(), x.std())
        bins = int((high - low) / (3.49 * deviation * len(x) ** (-1 / 3))) + 1
        return da.histogram(x, bins, (low, high))[0].compute()

    def error(density):
        return abs(density.counts.sum() - len(x))

    return partial(ds.histogram, x), {"dask.array, Scott's rule": peer}, error, 0


def normal_fit(x):
    import dask

    def peer():
        return dask.compute(x.mean(), x.std())

    def error(member):
        return float(np.abs(np.subtract(peer(), (member.mu, member.sigma))).max())

    return partial(ds.Normal.fit, x), {"dask.array mean and std": peer}, error, 1e-12


def kernel_summary(x):
    places = np.array([-4.0, 0.0, 1.5])

    def error(summary):
        return float(np.abs(summary.logpdf(places) - ds.kde(x, 0.02).logpdf(places)).max())

    return lambda: ds.kde(x, 0.02).summary(), {}, error, 2e-4


def rows(options):
    with ExitStack() as stack:
        start = cache(lambda: stack.enter_context(cluster()))

        def prepare(work, length):
            client = start()

            def note(_):
                return f"workers' peak {max(client.run(peak_memory).values()):.0f} MB"

            return Contest(*work(generated(length, options.seed)), note)

        for name, work, length, target in [
            ("histogram, 100 bins", histogram, 500_000_000, 1.0),
            ("histogram, automatic bins", automatic_histogram, 50_000_000, None),
            ("Normal.fit", normal_fit, 50_000_000, None),
            ("kernel summary", kernel_summary, 50_000_000, None),
        ]:
            name = f"Dask, {length // 10**6}M rows: {name}"
            yield Row(name, target, partial(prepare, work, length))
