"""What holds for every rule, in one column and in more."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import densitas as ds
from benchmarks.shapes import mixture
from densitas.kernels.bandwidth import RULES
from tests.kernels.bandwidth.choosing import choose, matrix, normal
from tests.tables import ROOT

every_rule = pytest.mark.parametrize("rule", RULES)
dimensions = pytest.mark.parametrize("dimension", [1, 3])


def clusters(dimension, rows=150):
    return mixture(np.random.default_rng(dimension), rows, dimension)


def assert_same(first, second, rtol, units=1.0):
    assert_allclose(first.scales, second.scales * units, rtol=rtol)
    assert (first.correlation is None) == (second.correlation is None)
    if first.correlation is not None:
        assert_allclose(first.correlation, second.correlation, atol=rtol)


def assert_usable(choice):
    assert np.isfinite(choice.scales).all()
    assert (choice.scales > 0).all()
    if choice.correlation is not None:
        assert_array_equal(choice.correlation, choice.correlation.T)
        assert_array_equal(choice.correlation.diagonal(), 1.0)
        assert np.linalg.eigvalsh(choice.correlation)[0] > 1e-12


@every_rule
@dimensions
@pytest.mark.parametrize("rounded", [False, True])
def test_units_and_offsets_do_not_matter(rule, dimension, rounded):
    X = clusters(dimension).round(1) if rounded else clusters(dimension)
    plain = choose(rule, X)
    for units in [1e-150, 3.0, 1e150], [1e150, 1e-3, 1e-150]:
        units = np.array(units[:dimension])
        assert_same(choose(rule, X * units), plain, 1e-6, units)
    assert_same(choose(rule, X + 1.7e9), plain, 1e-4)


@every_rule
@pytest.mark.parametrize(("dimension", "rows"), [(1, 150), (3, 150), (2, 2500)])
def test_row_order_does_not_matter(rule, dimension, rows):
    X = clusters(dimension, rows)
    assert_same(choose(rule, X[np.argsort(X[:, 0])]), choose(rule, X), 1e-9)


@every_rule
@dimensions
def test_counts_are_repeated_rows(rule, dimension):
    X, counts = clusters(dimension), np.random.default_rng(1).integers(0, 5, 150)
    assert_same(choose(rule, X, counts=counts), choose(rule, X.repeat(counts, axis=0)), 1e-7)


@every_rule
@dimensions
def test_weights_are_relative(rule, dimension):
    X, weights = clusters(dimension), np.random.default_rng(1).exponential(size=150)
    assert_same(choose(rule, X, weights=np.full(150, 7.0)), choose(rule, X), 1e-7)
    for scale in 1e-200, 1e200:
        scaled = choose(rule, X, weights=weights * scale)
        assert_same(scaled, choose(rule, X, weights=weights), 1e-7)


@every_rule
@dimensions
def test_rows_of_little_or_no_weight_have_little_or_no_effect(rule, dimension):
    X = clusters(dimension)
    both = np.vstack([X, normal(150, dimension) * 4])
    plain = choose(rule, X)
    assert_same(choose(rule, both, weights=np.repeat([1, 0], 150)), plain, 1e-7)
    assert_same(choose(rule, both, weights=np.repeat([1, 1e-30], 150)), plain, 0.02)


@every_rule
@pytest.mark.parametrize("X", [[2, 2, 2], [0.1] * 7, [5.0], [[1, 2]], [0.3, 0.1 + 0.2]])
def test_no_spread_asks_for_a_number(rule, X):
    with pytest.raises(ValueError, match=r"no spread .* bandwidth=0\.5"):
        choose(rule, X)


@every_rule
def test_a_constant_column_leaves_the_others_alone(rule):
    X = clusters(2)
    H = matrix(rule, np.insert(X, 1, 7.0, axis=1))
    assert_allclose(H[::2, ::2], matrix(rule, X))
    assert_allclose(H[1], [0, np.sqrt(H[0, 0] * H[2, 2]), 0])


@every_rule
def test_collinear_columns_give_a_kernel_with_some_thickness(rule):
    X = clusters(2)
    choice = choose(rule, np.column_stack([X, X @ [2, -1]]))
    assert choice.correlation is None or np.linalg.eigvalsh(choice.correlation)[0] > 1e-3


@every_rule
def test_more_columns_than_rows_give_a_usable_density(rule):
    X = normal(8, 12)
    assert np.isfinite(ds.kde(X, rule).logpdf(normal(5, 12, seed=1))).all()


AWKWARD_COLUMNS = [
    lambda z: z,
    lambda z: z.round(),
    lambda z: 1.0 * (z > 1),
    lambda z: z * (z > 0.5),
    lambda z: np.exp(8 * z),
    lambda z: z + 1e8 * (np.arange(len(z)) % 2),
    lambda z: np.append(z[1:], 1e90),
    lambda z: np.arange(len(z)),
    lambda z: 0 * z,
]


@every_rule
@given(
    rows=st.sampled_from([2, 3, 5, 12, 60]),
    kinds=st.lists(st.sampled_from(AWKWARD_COLUMNS), min_size=1, max_size=3),
    wildness=st.sampled_from([0, 3, 60]),
    seed=st.integers(0, 1000),
)
def test_awkward_data_get_a_valid_kernel(rule, rows, kinds, wildness, seed):
    *draws, exponents = normal(len(kinds) + 1, rows, seed=seed)
    X = np.column_stack([kind(z) for kind, z in zip(kinds, draws, strict=True)]).astype(float)
    X[0, 0] = X[1:, 0].min() - 1 - abs(X[1:, 0].min())
    assert_usable(choose(rule, X, weights=np.exp(wildness * exponents) if wildness else None))


@pytest.mark.parametrize(
    ("rule", "shape"), [("auto", (1_200_000,)), ("auto", (40_000, 2)), ("plugin", (1000, 2))]
)
def test_threads_and_global_random_state_do_not_matter(rule, shape):
    X, matrices = normal(*shape), []
    for count in 1, 3:
        np.random.seed(count)  # noqa: NPY002
        with ds.threads(count):
            matrices.append(matrix(rule, X))
    assert_array_equal(*matrices)


def test_errors_name_their_cause():
    with pytest.raises(ValueError, match="Did you mean 'scott'"):
        choose("scot", [0, 1])
    with pytest.raises(ValueError, match=r"column 1 runs from -1e\+308 to 1e\+308. Rescale"):
        choose("auto", [[0, -1e308], [1, 1e308]])
    with pytest.raises(ValueError, match="at most 16 varying columns, not 17"):
        choose("plugin", normal(50, 17))
    with pytest.raises(ValueError, match='bandwidth="auto"'):
        choose("scott", normal(2, 5000))


def test_no_rule_imports_a_slow_part_of_scipy():
    script = (
        "import sys; from tests.kernels.bandwidth.choosing import *\n"
        "for rule in RULES: choose(rule, normal(50)), choose(rule, normal(50, 2))\n"
        "assert not {'scipy.stats', 'scipy.optimize', 'scipy.signal'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, cwd=ROOT)
