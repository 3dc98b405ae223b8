"""Neighbour search, and what is built on it."""

import numpy as np

import densitas as ds
from benchmarks.wide import FEW, Call, classify, one_by_one, peer, plain


def nearest(k, dimension, queries, shift=0.0):
    def ours(c):
        return ds.NeighborIndex(c.X).query(plain(c.Q) + shift, min(k, len(c.x)))[0]

    def tree(path):
        return lambda c: peer(path)(plain(c.X)).query(plain(c.Q) + shift, min(k, len(c.x)))[0]

    name, peers = f"{k}-NN{', far' * bool(shift)}", {"pykdtree": tree("pykdtree.kdtree.KDTree")}
    return Call(name, dimension, ours, peers, "pykdtree", queries)


def within(c, **options):
    tree = peer("scipy.spatial.cKDTree")(c.X, balanced_tree=False)
    return tree.query_ball_point(c.Q, c.h / 3, workers=-1, **options)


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
    Call("knn_density", 2, lambda c: ds.knn_density(c.X).logpdf(c.Q), queries=2000),
    Call("edit, condense", 3, lambda c: np.r_[ds.edit(c.X, c.y), ds.condense(c.X, c.y)], **FEW),
    classify(
        "KNeighborsClassifier",
        4,
        lambda: ds.KNeighborsClassifier(5),
        "sklearn.neighbors.KNeighborsClassifier",
        **FEW,
    ),
]
