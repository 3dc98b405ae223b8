import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal

import densitas as ds
from densitas.neighbors.tree import build_tree


def checked_depth(X, leaf_size):
    tree = build_tree(X.T, leaf_size)
    assert_array_equal(np.sort(tree.order), np.arange(len(X)))
    assert_array_equal(tree.points[:, : len(X)].T, X[tree.order])
    waiting, depth, seen = [(0, 0, len(X), 0)], 0, 0
    while waiting:
        node, start, stop, level = waiting.pop()
        assert (start, stop) == tuple(tree.nodes[node, :2])
        jump, axis = tree.nodes[node, 2:]
        points = tree.points[:, start:stop]
        assert (tree.boxes[node] == [points.min(axis=1), points.max(axis=1)]).all()
        depth, seen = max(depth, level), seen + 1
        if jump == 0:
            assert stop - start <= leaf_size
            assert (np.diff(tree.order[start:stop]) > 0).all()
            continue
        middle = tree.nodes[node + 1, 1]
        assert 8 * min(middle - start, stop - middle) >= stop - start
        assert tree.boxes[node + 1, 1, axis] <= tree.boxes[node + jump, 0, axis]
        waiting += [(node + 1, start, middle, level + 1), (node + jump, middle, stop, level + 1)]
    assert seen == len(tree.nodes)
    return depth


@given(
    arrays(
        float,
        st.tuples(st.integers(1, 150), st.integers(1, 3)),
        elements=st.floats(allow_nan=False, allow_infinity=False) | st.sampled_from([0.0, -0.0]),
    ),
    st.integers(1, 20),
)
def test_any_finite_points_give_a_balanced_tree_with_tight_boxes(X, leaf_size):
    assert checked_depth(X, leaf_size) <= math.log(len(X), 8 / 7)


@pytest.mark.parametrize(
    "column",
    [np.ones(500_000), np.arange(500_000.0), 1.001 ** np.arange(500_000.0)],
    ids=["duplicates", "sorted", "geometric"],
)
def test_depth_stays_logarithmic(column):
    assert checked_depth(np.c_[column, column], 512) <= 4 * math.log2(len(column) / 512)


def test_the_tree_is_the_same_on_any_number_of_threads():
    X = np.random.default_rng(0).standard_cauchy(size=(3, 50_000))
    with ds.threads(1):
        alone = build_tree(X, 32)
    with ds.threads(3):
        for ours, theirs in zip(alone, build_tree(X, 32), strict=True):
            assert_array_equal(ours, theirs)
