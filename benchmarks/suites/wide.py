"""Every public call at three sizes, on awkward data, beside the fastest peer where there is one.

The kinds of data rotate over the calls, and `--seed` turns the rotation. The error is the distance
from a peer that should give the same numbers, or else from our own answer on one thread.
"""

from functools import partial
from importlib import import_module
from pkgutil import iter_modules

import numpy as np

import densitas as ds
from benchmarks import wide
from benchmarks.harness import Contest, Row
from benchmarks.shapes import mixture

AREAS = [module.name for module in iter_modules(wide.__path__)]
SIZES = {"100": 100, "100k": 10**5, "1M": 10**6}


def as_pandas(X):
    import pandas as pd

    return pd.DataFrame(X).add_prefix("x")


def as_polars(X):
    import polars as pl

    return pl.DataFrame(X)


# Each kind turns a mixture's values into others, then puts them in a container.
KINDS = {
    "heavy tails": (lambda X, rng: X / np.sqrt(rng.chisquare(2, (len(X), 1)) / 2), np.asarray),
    "pandas": (lambda X, _: X, as_pandas),
    "ties": (lambda X, _: np.round(X, 1), np.asarray),
    "float32": (lambda X, _: X.astype(np.float32).astype(np.float64), np.float32),
    "sorted": (lambda X, _: X, lambda X: X[np.argsort(X[:, 0])]),
    "Polars": (lambda X, _: X, as_polars),
    "Fortran order": (lambda X, _: X, np.asfortranarray),
}


def make_case(call, kind, size, seed):
    rng = np.random.default_rng([seed, size])
    alter, contain = KINDS[kind]
    values = alter(mixture(rng, 2 * size, call.dimension), rng)
    values = np.abs(values) + 0.1 if call.positive else values
    X, Q = contain(values[:size]), contain(values[size:][: call.queries])
    x, q = (np.asarray(table)[:, 0] for table in (X, Q))
    labels = (x + rng.normal(size=size) > np.median(x)).astype(int)
    return wide.Case(X, Q, x, q, labels, rng.random(size), size ** (-1 / (call.dimension + 4)))


def contest(call, kind, size, seed):
    case = make_case(call, kind, size, seed)
    ours = partial(call.ours, case)
    peers = {name: partial(peer, case) for name, peer in call.peers.items()}

    def error(result):
        with ds.threads(1):
            expected = np.ravel((peers[call.same_as] if call.same_as else ours)())
        differ = np.ravel(result) != expected
        gaps = np.abs(np.ravel(result)[differ] - expected[differ]) / (1 + np.abs(expected[differ]))
        return float(gaps.max(initial=0.0))

    # Peers compute in float32 when they are given it.
    tolerance = (1e-3 if kind == "float32" else 2e-6) if call.same_as else 0
    return Contest(ours, peers, error, tolerance)


def rows(options):
    for area in AREAS:
        yield from rows_of(area, options)


def rows_of(area, options):
    kinds = list(KINDS)
    for number, call in enumerate(import_module(f"benchmarks.wide.{area}").CALLS):
        for turn, (label, size) in enumerate(SIZES.items()):
            if size <= call.most_rows:
                kind = kinds[(number + 2 * turn + options.seed) % len(kinds)]
                queries = f", {call.queries:,} queries" if 1 < call.queries < size else ""
                name = f"{area}: {call.name}, D = {call.dimension}, {label} rows{queries}, {kind}"
                prepare = partial(contest, call, kind, size, options.seed)
                yield Row(name, 1 if call.peers else None, prepare, most_rounds=2)
