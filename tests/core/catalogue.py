"""Every kind of density and option mix, by name. Each is built once, when first asked for."""

from functools import cache, partial

import numpy as np
import pandas as pd
from scipy.special import gammaln

import densitas as ds
from tests.families.members import DENSITIES, Maxwell

rng = np.random.default_rng(5)
BUMPS = np.concatenate([rng.normal(0, 1, 90), rng.normal(5, 0.5, 60)])
POSITIVE = rng.gamma(1.5, 2.0, 150)
SHARES = rng.beta(1.2, 2.0, 150)
HOURS = rng.normal(23.5, 2.0, 150) % 24
WEIGHTS = rng.uniform(0.1, 3.0, 150)
COUNTS = rng.integers(0, 4, 150)
TABLE = pd.DataFrame({"a": BUMPS, "b": POSITIVE + 0.5 * np.abs(BUMPS), "hour": HOURS})
PAIR, TIMED = TABLE[["a", "b"]], TABLE[["b", "hour"]]
TILTED = [[0.4, 0.25], [0.25, 0.9]]
KERNELS = [
    "parzen",
    "tophat",
    "epanechnikov",
    "linear",
    "cosine",
    "exponential",
    "biweight",
    "triweight",
]


class Bare(ds.Density):
    """Another density's values and draws alone, so that every general answer is used."""

    def __init__(self, source):
        self.source, self.dimension, self.columns = source, source.dimension, source.columns

    def _logpdf(self, queries):
        return self.source._logpdf_within(queries, 0.0)

    def _sample(self, n, rng):
        return self.source._sample(n, rng)

    def _extent(self):
        return self.source._extent()


class Tally(ds.CustomFamily):
    """A Poisson, as a user would define it."""

    support, discrete = (0, np.inf), True
    u = staticmethod(lambda x: [x])
    log_h = staticmethod(lambda x: -gammaln(x + 1))
    A = staticmethod(lambda eta: np.exp(eta[0]))


def is_from_rows(density):
    """Then its regions hold their share of fresh rows, and not of its own mass."""
    return isinstance(density, ds.Histogram) or getattr(density, "data", None) is not None


def kde(*data, **options):
    return partial(ds.kde, *data, **options)


def histogram(*data, **options):
    return partial(ds.histogram, *data, **options)


def given(name, values):
    return lambda: build(name).condition(values)


LINES = {
    "kde": kde(BUMPS),
    "kde exact": kde(BUMPS, 0.4, rtol=0),
    "kde rough": kde(BUMPS, 0.4, rtol=1e-2),
    "kde of one row": kde([3.0], 0.5),
    "kde with a stray": kde(np.append(BUMPS, 1e7), 0.4),
    "kde of timestamps": kde(1.7e9 + 100 * BUMPS),
    "kde in tiny units": kde(1e-100 * BUMPS),
    "kde weights and counts": kde(BUMPS, weights=WEIGHTS, counts=COUNTS),
    **{f"kde {kernel}": kde(BUMPS, 0.8, kernel=kernel) for kernel in KERNELS},
    "kde own kernel": kde(BUMPS[::5], 0.8, kernel=lambda r: np.exp(-(r**4))),
    "kde reflected": kde(POSITIVE, bounds=(0, None), boundary="reflect"),
    "kde log": kde(POSITIVE, bounds=(0, None), boundary="transform"),
    "kde logit": kde(SHARES, bounds=(0, 1), boundary="transform", weights=WEIGHTS),
    "kde two walls": kde(SHARES, 0.4, bounds=(0, 1), boundary="reflect", kernel="epanechnikov"),
    "kde periodic": kde(HOURS, period=24),
    "kde periodic tophat": kde(HOURS, 2.0, period=24, kernel="tophat", counts=COUNTS),
    "kde adaptive": kde(BUMPS, adaptive=True),
    "kde own factors": kde(BUMPS, 0.5, adaptive=WEIGHTS, kernel="biweight"),
    "kde adaptive reflected": kde(POSITIVE, adaptive=True, bounds=(0, None), boundary="reflect"),
    "kde adaptive log": kde(POSITIVE, adaptive=True, bounds=(0, None), boundary="transform"),
    "kde adaptive periodic": kde(HOURS, adaptive=True, period=24, weights=WEIGHTS),
    "histogram": histogram(BUMPS),
    "histogram with gaps": histogram(BUMPS, 60, weights=WEIGHTS),
    "histogram blocks": histogram(1.7e9 + 100 * BUMPS, "blocks"),
    "histogram prior": histogram(BUMPS, [-9, -1, 0, 0.5, 4, 20, 21], prior=0.5, counts=COUNTS),
    "bare": lambda: Bare(build("kde")),
    "conditional kde": given("kde 2 tilted", {"b": 2.0}),
    "conditional compact kde": given("kde 2 epanechnikov", {"a": 0.5}),
    "conditional periodic kde": given("kde 2 log periodic", {"b": 2.0}),
    "conditional histogram": given("histogram 2 prior", {"a": 0.0}),
    "conditional bare": given("bare 2", {"a": 9.0}),
}
TABLES = {
    "kde 2": kde(PAIR, weights=WEIGHTS),
    "kde 2 tilted": kde(PAIR, TILTED),
    "kde 2 epanechnikov": kde(PAIR, [1.5, 2.0], kernel="epanechnikov"),
    "kde 2 parzen": kde(PAIR, [2.0, 3.0], kernel="parzen", counts=COUNTS),
    "kde 2 reflected": kde(PAIR, bounds={"b": (0, None)}, boundary="reflect"),
    "kde 2 log periodic": kde(
        TIMED, bounds={"b": (0, None)}, boundary="transform", period={"hour": 24}
    ),
    "kde 2 adaptive": kde(PAIR, adaptive=True),
    "kde 3 everything": kde(TABLE, bounds={"b": (0, None)}, period={"hour": 24}, adaptive=True),
    "histogram 2": histogram(PAIR),
    "histogram 2 prior": histogram(PAIR, (7, 5), prior=0.3, weights=WEIGHTS),
    "histogram 3": histogram(TABLE, (4, 1, 5)),
    "bare 2": lambda: Bare(build("kde 2 tilted")),
    "conditional bare 2": lambda: Bare(ds.kde(TABLE, [0.8, 1.0, 3.0])).condition({"hour": 22.0}),
}


MEMBERS = {name: member for name, (member, _) in DENSITIES.items() if "|" not in name}
LINES |= {name: partial(MEMBERS.get, name) for name in MEMBERS if MEMBERS[name].dimension == 1}
LINES |= {
    "custom family": lambda: Maxwell([-0.5]),
    "Gamma with a pole": lambda: ds.Gamma(0.6, 2.0),
    "Beta with two poles": lambda: ds.Beta(0.7, 0.8),
    "BetaBinomial with two peaks": lambda: ds.BetaBinomial(20, 0.6, 0.7),
    "Categorical of numbers": lambda: ds.Categorical([0.5, 0.1, 0.4], [-3, 0, 4]),
    "custom discrete family": lambda: Tally([1.2]),
    "custom discrete predictive": lambda: ds.Conjugate(Tally).update(COUNTS[:20]).predictive(),
    "numerical predictive": lambda: ds.Conjugate(Maxwell).update(POSITIVE).predictive(),
}
# A random matrix answers in matrices, which the families' own laws check.
TABLES |= {
    name: partial(MEMBERS.get, name) for name in MEMBERS if len(MEMBERS[name]._event_shape) == 1
}
SHARES_OF_FOUR = pd.DataFrame(rng.dirichlet([2, 3, 4, 5], 50), columns=list("abcd"))
TABLES |= {
    "Dirichlet of four": partial(ds.Dirichlet.fit, SHARES_OF_FOUR),
    "product": lambda: ds.IndependentDensity().fit(PAIR).density_,
    "marginal Dirichlet": lambda: build("Dirichlet of four").marginal(["c", "a"]),
    "conditional Dirichlet": given("Dirichlet of four", {"b": 0.3}),
    "marginal Multinomial": lambda: build("Multinomial").marginal([2, 0]),
}
LINES |= {
    "conditional share": given("marginal Dirichlet", {"a": 0.2}),
    "product's count column": lambda: (
        ds.IndependentDensity()
        .fit(pd.DataFrame({"n": np.round(3 * POSITIVE).astype(int), "a": BUMPS}))
        .density_.marginal("n")
    ),
}


@cache
def build(name):
    return {**LINES, **TABLES}[name]()
