"""Neighbour search, classification, editing and condensing."""

from functools import partial

import numpy as np

import densitas as ds
from benchmarks.harness import Contest, Row
from benchmarks.shapes import draw

K = 10
CHECKED = 20
EXACT_METHODS = "tree", "scan", "partial", "prototype"


def search_error(X, Q, result):
    """The share of a few queries' neighbours that differ from a naive search's."""
    X, picks = X.astype(float), np.linspace(0, len(Q) - 1, CHECKED).astype(int)
    k = result[1].shape[1]
    wrong = 0
    for pick in picks:
        keys = np.square(X - Q[pick]).sum(axis=1)
        near = np.flatnonzero(keys <= np.partition(keys, k - 1)[k - 1])
        wrong += np.mean(near[np.argsort(keys[near], kind="stable")[:k]] != result[1][pick])
    return wrong / CHECKED


def search_contest(X, Q, peers, k=K, method="auto"):
    chosen = []

    def ours():
        index = ds.NeighborIndex(X, method=method)
        result = index.query(Q, k)
        chosen[:] = [index.method]
        return result

    return Contest(ours, peers, partial(search_error, X, Q), 0.0, lambda _: chosen[0])


def tree_peers(X, Q):
    import napf
    from pykdtree.kdtree import KDTree
    from scipy.spatial import cKDTree

    small = len(X) < 10_000
    return {
        "pykdtree": lambda: KDTree(X).query(Q, K),
        # napf 0.1.0 corrupts its heap when it builds on several threads.
        "napf": lambda: napf.KDT(X).knn_search(Q, K, nthread=1 if small else -1),
        "cKDTree": lambda: cKDTree(X, balanced_tree=False, compact_nodes=False).query(
            Q, K, workers=1 if small else -1
        ),
    }


def faiss_flat(X, Q):
    import faiss

    index = faiss.IndexFlatL2(X.shape[1])
    index.add(X)
    return index.search(Q, K)


def against_trees(make):
    X, Q = make()
    return search_contest(X, Q, tree_peers(X, Q))


def against_faiss(make):
    X, Q = (part.astype(np.float32) for part in make())
    return search_contest(X, Q, {"faiss flat": partial(faiss_flat, X, Q)})


def against_ourselves(make, k, method="auto"):
    """Every other exact method is a peer. Hopeless trees are left out, to save time."""
    X, Q = make()
    others = [name for name in EXACT_METHODS if name != method]
    peers = {
        name: partial(lambda name: ds.NeighborIndex(X, method=name).query(Q, k), name)
        for name in others
        if name != "tree" or X.size * len(Q) < 4e9 or X.shape[1] < 10
    }
    return search_contest(X, Q, peers, k, method)


def one_query(make):
    from pykdtree.kdtree import KDTree
    from scipy.spatial import cKDTree

    X, Q = make()
    index, trees = ds.NeighborIndex(X, method="tree"), (KDTree(X), cKDTree(X))
    peers = {type(tree).__name__: partial(tree.query, Q, K) for tree in trees}
    return Contest(partial(index.query, Q, K), peers, partial(search_error, X, Q), 0.0)


def counting(make, radius):
    from scipy.spatial import cKDTree

    X, Q = make()
    naive = [(np.square(X - query).sum(axis=1) <= radius**2).sum() for query in Q[:CHECKED]]
    return Contest(
        lambda: ds.NeighborIndex(X).count_within(Q, radius),
        {"cKDTree": lambda: cKDTree(X).query_ball_point(Q, radius, workers=-1, return_length=True)},
        lambda counts: np.mean(counts[:CHECKED] != naive),
        0.0,
    )


def approximate(make, recall=0.95):
    """faiss gets the fewest probes that reach our recall, with each of two numbers of cells."""
    import faiss

    X, Q = (part.astype(np.float32) for part in make())
    truth = ds.NeighborIndex(X).query(Q[:2000], K)[1]

    def recall_of(rows):
        return (rows[:2000, :, None] == truth[:, None]).any(axis=2).mean()

    index, peers = ds.NeighborIndex(X, recall=recall), {}
    reached = min(recall_of(index.query(Q[:2000], K)[1]), recall)
    for cells in 256, 1024:
        peer = faiss.IndexIVFFlat(faiss.IndexFlatL2(X.shape[1]), X.shape[1], cells)
        peer.cp.max_points_per_centroid = 64
        peer.train(X)
        peer.add(X)
        while recall_of(peer.search(Q[:2000], K)[1]) < reached:
            peer.nprobe += 1 + peer.nprobe // 12
        peers[f"faiss IVF{cells}"] = partial(peer.search, Q, K)
    return Contest(
        partial(index.query, Q, K),
        peers,
        lambda result: abs(recall_of(result[1]) - recall),
        0.02,
        lambda result: f"recall {recall_of(result[1]):.3f}",
    )


def decaying(rows, queries, dimension, seed):
    """Column j has spread 1/j, as after a principal component analysis."""
    X, Q = draw("gaussian", rows, queries, dimension, seed)
    return X / np.arange(1, dimension + 1), Q / np.arange(1, dimension + 1)


def read_table(folder, name):
    """The customary training and test rows, then their labels as numbers."""
    import pandas as pd

    label, split = {"letter": ("lettr", 16_000), "shuttle": ("Class", 43_500)}[name]
    frame = pd.read_csv(folder / f"{name}.csv")
    y = np.unique(frame.pop(label), return_inverse=True)[1]
    X = np.ascontiguousarray(frame, dtype=float)
    return X[:split], X[split:], y[:split], y[split:]


def classifying(folder, name, k):
    from sklearn.neighbors import KNeighborsClassifier

    X, Q, y, truth = read_table(folder, name)
    peers = {
        f"scikit-learn {algorithm}": partial(
            lambda model: model.fit(X, y).predict(Q),
            KNeighborsClassifier(k, algorithm=algorithm, n_jobs=-1),
        )
        for algorithm in ("brute", "kd_tree")
    }
    theirs = np.mean(peers["scikit-learn brute"]() == truth)
    return Contest(
        lambda: ds.KNeighborsClassifier(k).fit(X, y).predict(Q),
        peers,
        lambda labels: max(theirs - np.mean(labels == truth), 0.0),
        0.005,
    )


def choosing_k(folder):
    from sklearn.model_selection import GridSearchCV
    from sklearn.neighbors import KNeighborsClassifier

    X, Q, y, truth = read_table(folder, "letter")
    grid = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": range(1, 31)})
    return Contest(
        lambda: ds.KNeighborsClassifier(max_neighbors=30).fit(X, y),
        {"GridSearchCV": partial(grid.fit, X, y)},
        lambda model: abs(model.error_curve_.min() - (1 - model.score(Q, truth))),
        0.01,
        lambda model: f"K = {model.n_neighbors_}",
    )


def editing(folder):
    from imblearn.under_sampling import EditedNearestNeighbours

    X, _, y, _ = read_table(folder, "letter")
    peer = EditedNearestNeighbours(sampling_strategy="all", kind_sel="mode", n_jobs=-1)
    theirs = len(peer.fit_resample(X, y)[1])
    return Contest(
        partial(ds.edit, X, y),
        {"imbalanced-learn": partial(peer.fit_resample, X, y)},
        lambda kept: abs(len(kept) - theirs) / len(X),  # The rules for ties differ.
        0.01,
    )


def condensing(folder):
    from imblearn.under_sampling import CondensedNearestNeighbour

    X, Q, y, truth = read_table(folder, "letter")

    def accuracy(kept, rows, labels):
        return ds.KNeighborsClassifier(1).fit(X[kept], y[kept]).score(rows, labels)

    peer = CondensedNearestNeighbour(sampling_strategy="all", random_state=0)
    return Contest(
        partial(ds.condense, X, y),
        {"imbalanced-learn": partial(peer.fit_resample, X, y)},
        lambda kept: 1 - accuracy(kept, X, y),
        0.0,
        lambda kept: f"keeps {len(kept):,}, test accuracy {accuracy(kept, Q, truth):.4f}",
    )


def rows(options):
    def case(shape, size, queries, dimension):
        maker = decaying if shape == "decaying" else partial(draw, shape)
        make = partial(maker, size, queries, dimension, options.seed)
        return f"{shape}, {size:,} × {queries:,}, D = {dimension}", make

    for *sizes, target in [
        ("mixture", 1_000_000, 200_000, 3, 2.5),
        ("gaussian", 1_000_000, 200_000, 2, 2.5),
        ("heavy", 300_000, 100_000, 4, 2.5),
        ("tied", 500_000, 100_000, 3, 2.5),
        ("gaussian", 200_000, 50_000, 5, 2.5),
        ("mixture", 200_000, 20_000, 8, 2.5),
        ("gaussian", 1000, 1000, 3, None),
    ]:
        name, make = case(*sizes)
        yield Row(f"10-NN, {name}", target, partial(against_trees, make))
    yield Row("10-NN, one query, fitted", None, partial(one_query, case("mixture", 10**5, 1, 3)[1]))
    name, make = case("mixture", 200_000, 20_000, 3)
    yield Row(f"Count in a radius, {name}", None, partial(counting, make, 0.5))
    for *sizes, target in [
        ("gaussian", 100_000, 2000, 16, 3),
        ("gaussian", 100_000, 2000, 64, 2),
        ("gaussian", 100_000, 2000, 256, 1.5),
        ("mixture", 100_000, 20_000, 16, 3),
        ("mixture", 100_000, 20_000, 64, 3),
        ("mixture", 100_000, 20_000, 256, 3),
    ]:
        name, make = case(*sizes)
        yield Row(f"10-NN, float32, {name}", target, partial(against_faiss, make))
    for dimension in 16, 64:
        name, make = case("mixture", 100_000, 10_000, dimension)
        yield Row(f"Recall 0.95, queries only, {name}", 2, partial(approximate, make))
    name, make = case("decaying", 50_000, 2000, 512)
    yield Row(f"Partial distances, {name}", 1, partial(against_ourselves, make, K, "partial"))
    for *sizes, k in [
        ("gaussian", 500_000, 50, 2, 1),
        ("heavy", 50_000, 10_000, 3, 50),
        ("gaussian", 3000, 3000, 6, 5),
        ("tied", 100_000, 10_000, 7, 10),
        ("heavy", 50_000, 5000, 12, 1),
        ("mixture", 50_000, 300, 24, 10),
        ("mixture", 30_000, 5000, 40, 30),
        ("decaying", 30_000, 2000, 200, 5),
    ]:
        name, make = case(*sizes)
        yield Row(f"Auto, {k}-NN, {name}", 1 / 1.3, partial(against_ourselves, make, k))
    if folder := options.data:
        shuttle = partial(against_trees, lambda: read_table(folder, "shuttle")[:2])
        yield Row("10-NN, shuttle", 2.5, shuttle)
        yield Row("1-NN classifier, letter", 6, partial(classifying, folder, "letter", 1))
        yield Row("5-NN classifier, shuttle", None, partial(classifying, folder, "shuttle", 5))
        yield Row("Choosing K from 1 to 30, letter", 100, partial(choosing_k, folder))
        yield Row("Editing, letter", 5, partial(editing, folder))
        yield Row("Condensing, letter", 10, partial(condensing, folder))
