"""A small model of every kind, and the answers by which two models are compared.

`python -m tests.storage.models` writes the sample files that are missing. A sample that a release
has shipped is never written again: it stands for the files that users hold.
"""

import datetime as dt
import json
from decimal import Decimal
from fractions import Fraction
from functools import cache
from pathlib import Path
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

import densitas as ds
from densitas.storage.files import VERSION
from tests.tables import table

SAMPLES = Path(__file__).parent / "samples"
FRAME = table("faithful").head(30).set_axis(["durée", "等待"], axis=1)
X, x = FRAME.to_numpy(), FRAME["durée"].to_numpy()
KIND = np.where(x > 3, "long", "short")
KIND[[2, 11]] = "odd"
MIXED = FRAME.assign(kind=KIND).mask(np.eye(30, 3, -3, bool) & [True, False, True])
WEIGHTS, COUNTS, GROUPS = 1 + np.arange(30) % 4, np.arange(30) % 3, ["a", "b"] * 15
SHARES = X / X.sum(axis=1, keepdims=True)
MATRICES = np.einsum("ni,nj->nij", X, X) / 100 + np.eye(2)
COV = [[2.0, 0.5], [0.5, 30.0]]


class HalfNormal(ds.CustomFamily):
    support = (0, np.inf)
    u = staticmethod(lambda x: [x**2])
    log_h = staticmethod(lambda x: np.log(2 / np.sqrt(np.pi)))
    A = staticmethod(lambda eta: -np.log(-eta[0]) / 2)


def stepped_cauchy(r):
    return np.where(r <= 1, 2.0, 1.0) / (1 + r**4)


FAMILY_ROWS = {
    ds.Bernoulli: x > 3,
    ds.Binomial.given(n=9): x.round(),
    ds.Beta: x / 6,
    ds.Categorical: KIND,
    ds.Categorical.given(labels=["short", "long", "odd", "none"]): KIND,
    ds.Dirichlet: SHARES,
    ds.Multinomial.given(n=9): np.c_[x.round(), 9 - x.round()],
    ds.NegativeBinomial.given(r=3): x.round(),
    ds.VonMisesFisher: SHARES**0.5,
    **dict.fromkeys([ds.Poisson, ds.Geometric], x.round()),
    **dict.fromkeys([ds.Wishart, ds.InverseWishart], MATRICES),
    **dict.fromkeys([ds.MultivariateNormal, ds.DiagonalNormal, ds.IsotropicNormal], FRAME),
    ds.MultivariateNormal.given(cov=COV): X,
    ds.MultivariateNormal.given(mu=[3, 70]): X,
    **dict.fromkeys([ds.Normal, ds.Normal.given(mu=3), ds.Normal.given(sigma=2), ds.LogNormal], x),
    **dict.fromkeys([ds.LogNormal.given(mu=1), ds.LogNormal.given(sigma=2), ds.Exponential], x),
    **dict.fromkeys([ds.Gamma, ds.Gamma.given(shape=2), ds.InverseGamma, ds.InverseGaussian], x),
    **dict.fromkeys([ds.InverseGamma.given(shape=2), ds.Rayleigh, ds.VonMises, HalfNormal], x),
    **dict.fromkeys([ds.Laplace.given(location=3), ds.Pareto.given(minimum=1)], x),
    ds.Weibull.given(shape=2): x,
}
LABELS = {
    "text": ["=1+1", "", "naïve\n", "\ud800"],
    "integers": [-1, 2**70],
    "floats": [0.1, float("inf")],
    "booleans": [True, False],
    "mixed": [1, "1", 2.5, (1, ("a", None)), b"\xff", frozenset([3]), None],
    "exact": [Decimal("1.10"), Fraction(1, 3), UUID(int=5), np.float32(0.3), np.int8(7)],
    "calendar": [
        dt.date(2024, 2, 29),
        dt.time(12, 30),
        dt.timedelta(days=-1, microseconds=3),
        dt.datetime(2024, 10, 27, 2, 30, fold=1, tzinfo=ZoneInfo("Europe/Paris")),
    ],
    "datetime64": np.array(["2024-01-01", "2025-06-01"], "datetime64[D]"),
    "pandas": [
        pd.Timestamp("2024-01-01 00:00:00.000000001", tz="Asia/Tokyo"),
        pd.Timedelta(1),
        pd.Interval(0.5, 2.0, "left"),
        pd.Period("2024Q1"),
    ],
}


def name_of(family):
    return getattr(family, "__name__", None) or family.kind._name() + f" given {[*family.known]}"


def _by_family(make, leave_out=()):
    pairs = FAMILY_ROWS.items()
    return {
        name_of(family): make(family, rows) for family, rows in pairs if family not in leave_out
    }


def _conjugate(family, rows):
    return ds.Conjugate(family).update(rows)


INTEGRATED = ds.Gamma, ds.InverseGamma, ds.InverseGaussian, ds.Beta, ds.Dirichlet, ds.VonMises
INTEGRATED += ds.VonMisesFisher, ds.Wishart, ds.InverseWishart, HalfNormal
MAKERS = {
    "kde": lambda: ds.kde(FRAME, "scott", weights=WEIGHTS, counts=COUNTS),
    "kde-bounded": lambda: ds.kde(
        X, [0.1, 4], bounds={0: (0, None)}, boundary="transform", period={1: 60}, adaptive=WEIGHTS
    ),
    "kde-reflected": lambda: ds.kde(x, 0.5, kernel="epanechnikov", bounds=(1.5, 5), rtol=0),
    "kde-marginal": lambda: ds.kde(FRAME, [2, 9], kernel="epanechnikov").marginal("durée"),
    "kde-conditional": lambda: ds.kde(FRAME, COV).condition({"等待": 70}),
    "kde-profile": lambda: ds.kde(x, 0.5, kernel=stepped_cauchy),
    "conditional": lambda: ds.kde(X, [2, 20], kernel="epanechnikov").condition({1: 75}),
    "leading-parts": lambda: ds.Dirichlet([2, 3, 4]).marginal([2, 0]),
    "scaled-shares": lambda: ds.Dirichlet([2, 3, 4]).condition({1: 0.25}),
    "histogram": lambda: ds.histogram(FRAME, 3, weights=WEIGHTS, counts=COUNTS, prior=0.5),
    "histogram-without-rows": lambda: ds.histogram(x.repeat(4000), [2, 3, 3.5, 4.5]),
    "neighbor-density": lambda: ds.knn_density(FRAME, metric="mahalanobis", counts=COUNTS),
    "neighbor-index": lambda: ds.NeighborIndex(X, metric="minkowski", p=3, method="tree"),
    "fits": lambda: _by_family(lambda family, rows: family.fit(rows)),
    "grouped-fits": lambda: [
        ds.Weibull.fit(x, by=GROUPS),
        ds.Normal.fit(x, by=COUNTS),
        ds.Multinomial.fit(FAMILY_ROWS[ds.Multinomial.given(n=9)], by=GROUPS),
    ],
    "statistics": lambda: _by_family(lambda kind, rows: kind.statistics(rows, weights=WEIGHTS)),
    "conjugates": lambda: _by_family(_conjugate),
    "posteriors": lambda: _by_family(lambda *both: _conjugate(*both).posterior),
    "predictives": lambda: _by_family(lambda *both: _conjugate(*both).predictive(), INTEGRATED),
    "predictive-mixture": lambda: _conjugate(HalfNormal, x).predictive(),
    "priors": lambda: [
        ds.NormalInverseGamma(0, 1, 2, 3),
        ds.NormalWishart([0, 1], 1, 3, COV),
        ds.Conjugate(ds.Gamma, chi=ds.Gamma(2, 1).expectation, nu=2),
        ds.Conjugate(ds.Categorical, ds.Dirichlet({"b": 1, "a": 2})).update(["a", "a"]),
        ds.Conjugate(ds.Poisson, ds.Gamma(2, 1))
        .update(x.round(), by=GROUPS)
        .update([3], by=["c"], discount=0.5),
    ],
    "named-parameters": lambda: [
        ds.MultivariateNormal.given(mu=FRAME.mean()).statistics(FRAME.iloc[:, ::-1]),
        ds.Conjugate(ds.MultivariateNormal.given(cov=FRAME.cov())).update(FRAME),
        ds.MultivariateNormal(FRAME.mean(), FRAME.cov()),
    ],
    "labels": lambda: {
        name: ds.Categorical(np.full(len(labels), 1 / len(labels)), labels)
        for name, labels in LABELS.items()
    },
    "KernelDensity": lambda: ds.KernelDensity(bandwidth=2.0, bounds={0: (0, None)}).fit(FRAME),
    "HistogramDensity": lambda: ds.HistogramDensity([range(7), [0, 70, 100]]).partial_fit(X),
    "KNeighborsDensity": lambda: ds.KNeighborsDensity(4, metric="manhattan").fit(X),
    "ParametricDensity": lambda: ds.ParametricDensity(ds.DiagonalNormal, "default").fit(FRAME),
    "KNeighborsClassifier": lambda: ds.KNeighborsClassifier(
        metric="standardized", priors="uniform", weights="distance", reduce="edit"
    ).fit(FRAME, KIND, WEIGHTS),
    "IndependentDensity": lambda: ds.IndependentDensity({"durée": ds.Gamma}).fit(MIXED),
    "BayesClassifier": lambda: ds.BayesClassifier(
        loss={("odd", "long"): 9}, min_confidence=0.9, abstain_label="?"
    ).fit(FRAME, KIND),
    "DensityOutlierDetector": lambda: ds.DensityOutlierDetector(false_alarm_rate=0.2).fit(MIXED),
    "settings": lambda: [
        ds.KernelDensity(bandwidth=pd.Series([0.5, 4.0], FRAME.columns)),
        ds.KernelDensity(bandwidth=pd.DataFrame(COV)),
        np.random.default_rng(1),
    ],
}


@cache
def model(name):
    return MAKERS[name]()


def answers(thing):
    """What a user would ask, as JSON. It goes through public names only."""
    if isinstance(thing, dict):
        return {str(key): answers(value) for key, value in thing.items()}
    if isinstance(thing, list | tuple):
        return list(map(answers, thing))
    if isinstance(thing, ds.Density):
        return answers(_of_density(thing))
    if isinstance(thing, ds.Statistics):
        return answers(thing.family.fit(thing + thing))
    if isinstance(thing, ds.Conjugate):
        later = thing if thing.statistics is None else thing.update(thing.statistics)
        return answers([later.map(), thing.prior is None or later.log_evidence])
    if isinstance(thing, ds.NeighborIndex):
        return answers([thing.query(None, 2), thing.count_within(X[:3], 5.0)])
    if hasattr(thing, "get_params"):
        return answers(_of_estimator(thing))
    if isinstance(thing, np.random.Generator):
        return thing.bit_generator.state["state"]
    if isinstance(thing, np.ndarray | np.generic | pd.Series | pd.DataFrame):
        return answers(np.asarray(thing).tolist())
    if isinstance(thing, float):
        return thing if np.isfinite(thing) else str(thing)
    if isinstance(thing, type):
        return thing.__name__
    return thing if thing is None or isinstance(thing, int | str) else str(thing)


def _of_density(density):
    facts = {
        name: getattr(density, name, None)
        for name in ("columns", "groups", "labels", "sample_size", "rule", "parameters", "outside")
    }
    if facts["parameters"]:
        if facts["sample_size"] is not None:
            facts["errors"] = [density.standard_errors, density.natural]
        is_plain = density.dimension == 1 and facts["labels"] is None
        return facts | {"logpdf": is_plain and density.logpdf([[1.0], [0.5]])}
    if getattr(density, "data", None) is not None or hasattr(density, "k"):
        facts["left out"] = density.loo_logpdf()[:4]
    if density.dimension == 2:
        facts["at shares"] = density.logpdf([0.3, 0.5])
    return facts | {"logpdf": density.logpdf(X[:5, : density.dimension] + 0.01)}


def _of_estimator(estimator):
    if not hasattr(estimator, "n_features_in_"):
        return estimator.get_params(deep=False).get("bandwidth")
    names = getattr(estimator, "feature_names_in_", None)
    queries = X[:8] + 0.01 if names is None else FRAME[:8] + 0.01
    if estimator.n_features_in_ == 3:
        queries = pd.concat([MIXED[:6], queries.assign(kind="new")])
    methods = "score_samples", "predict", "predict_proba", "kneighbors", "pvalue"
    return {name: getattr(estimator, name)(queries) for name in methods if hasattr(estimator, name)}


def assert_same(found, expected, place="answers"):
    """Every expected answer is there. Sums may be taken in another order, or by another method."""
    if isinstance(expected, dict):
        for key in expected:
            assert_same(found[key], expected[key], f"{place}[{key!r}]")
    elif isinstance(expected, list):
        for position, pair in enumerate(zip(found, expected, strict=True)):
            assert_same(*pair, f"{place}[{position}]")
    elif isinstance(expected, float):
        np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-9, err_msg=place)
    else:
        assert found == expected, place


if __name__ == "__main__":
    (folder := SAMPLES / f"format-{VERSION}").mkdir(exist_ok=True)
    for name in MAKERS:
        if not (path := folder / f"{name}.npz").exists():
            ds.save(model(name), path)
            path.with_suffix(".json").write_text(json.dumps(answers(model(name))) + "\n")
