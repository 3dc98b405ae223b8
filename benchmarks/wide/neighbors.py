"""Neighbour search, and what is built on it."""

import numpy as np

import densitas as ds
from benchmarks.wide import FEW, Call, classify, one_by_one, peer, plain


def scipy_tree(c):
    return peer("scipy.spatial.cKDTree")(plain(c.X), balanced_tree=False, compact_nodes=False)


def workers(c):
    """Threads cost a peer more than they save on a small table."""
    return 1 if len(c.x) < 10_000 else -1


def nearest(k, dimension, queries, shift=0.0):
    def ours(c):
        return ds.NeighborIndex(c.X).query(plain(c.Q) + shift, min(k, len(c.x)))[0]

    def pykdtree(c):
        tree = peer("pykdtree.kdtree.KDTree")(plain(c.X))
        return tree.query(plain(c.Q) + shift, min(k, len(c.x)))[0]

    name = f"{k}-NN{', far' * bool(shift)}"
    return Call(name, dimension, ours, {"pykdtree": pykdtree}, "pykdtree", queries)


def by_metric(name, path, theirs, **options):
    def ours(c):
        return ds.NeighborIndex(c.X, **options).query(c.Q, 5)[0]

    return Call(f"5-NN, {name}", 3, ours, {path: theirs}, path, **FEW)


def by_power(p):
    def scipy(c):
        return scipy_tree(c).query(plain(c.Q), 5, p=p, workers=workers(c))[0]

    return by_metric(f"p = {p}", "scipy", scipy, p=p)


def by_spread(metric, spread):
    def ball_tree(c):
        X = plain(c.X)
        tree = peer("sklearn.neighbors.BallTree")(X, metric=metric, V=spread(X))
        return tree.query(plain(c.Q), 5)[0]

    return by_metric(metric, "scikit-learn", ball_tree, metric=metric)


def by_cosine(c):
    model = peer("sklearn.neighbors.NearestNeighbors")(metric="cosine").fit(plain(c.X) + 0.05)
    return model.kneighbors(plain(c.Q) + 0.05)[0]


def within(c, **options):
    return scipy_tree(c).query_ball_point(plain(c.Q), c.h / 3, workers=workers(c), **options)


def resample(name, c, **options):
    sampler = peer(f"imblearn.under_sampling.{name}")(sampling_strategy="all", **options)
    return sampler.fit_resample(plain(c.X), c.y)[1]


CALLS = [
    nearest(1, 2, 10**5),
    nearest(200, 3, 2000),
    nearest(5, 4, 200, shift=1e3),
    Call(
        "1-NN, one query at a time",
        3,
        lambda c: one_by_one(ds.NeighborIndex(c.X).query, c),
        {"pykdtree": lambda c: one_by_one(peer("pykdtree.kdtree.KDTree")(plain(c.X)).query, c)},
        queries=200,
    ),
    Call(
        "query_radius",
        3,
        lambda c: list(map(len, ds.NeighborIndex(c.X).query_radius(c.Q, c.h / 3)[1])),
        {"scipy": lambda c: list(map(len, within(c)))},
        **FEW,
    ),
    Call(
        "count_within",
        3,
        lambda c: ds.NeighborIndex(c.X).count_within(c.Q, c.h / 3),
        {"scipy": lambda c: within(c, return_length=True)},
        **FEW,
    ),
    Call(
        "3-NN of every row",
        2,
        lambda c: ds.NeighborIndex(c.X).query(None, 3)[0],
        {
            "pykdtree": lambda c: peer("pykdtree.kdtree.KDTree")(X := plain(c.X)).query(X, 4)[0][
                :, 1:
            ]
        },
        "pykdtree",
        most_rows=10**5,
    ),
    *map(by_power, [1, 3, np.inf]),
    by_spread("seuclidean", lambda X: X.var(axis=0, ddof=1)),
    by_spread("mahalanobis", lambda X: np.cov(X.T)),
    Call(
        "5-NN, cosine",
        3,
        lambda c: ds.NeighborIndex(plain(c.X) + 0.05, metric="cosine").query(plain(c.Q) + 0.05, 5)[
            0
        ],
        {"scikit-learn": by_cosine},
        "scikit-learn",
        queries=200,
        most_rows=10**5,
    ),
    Call("knn_density", 2, lambda c: ds.knn_density(c.X).logpdf(c.Q), queries=2000),
    Call(
        "knn_density, weights, loo_logpdf",
        2,
        lambda c: ds.knn_density(c.X, 10, weights=c.w).loo_logpdf(),
        **FEW,
    ),
    Call("knn_density, pdf_interval", 2, lambda c: ds.knn_density(c.X).pdf_interval(c.Q), **FEW),
    Call(
        "KNeighborsDensity", 2, lambda c: ds.KNeighborsDensity().fit(c.X).score_samples(c.Q), **FEW
    ),
    Call(
        "edit, Tomek links",
        3,
        lambda c: ds.edit(c.X, c.y, method="tomek"),
        {"imbalanced-learn": lambda c: resample("TomekLinks", c, n_jobs=workers(c))},
        **FEW,
    ),
    Call("edit, condense", 3, lambda c: np.r_[ds.edit(c.X, c.y), ds.condense(c.X, c.y)], **FEW),
    # The peer's time grows with the square of the rows.
    Call(
        "condense",
        3,
        lambda c: ds.condense(c.X, c.y),
        {"imbalanced-learn": lambda c: resample("CondensedNearestNeighbour", c, random_state=0)},
        most_rows=100,
    ),
    classify("KNeighborsClassifier, chosen K", 4, lambda: ds.KNeighborsClassifier(), None, **FEW),
    classify(
        "KNeighborsClassifier",
        4,
        lambda: ds.KNeighborsClassifier(5),
        "sklearn.neighbors.KNeighborsClassifier",
        **FEW,
    ),
]
