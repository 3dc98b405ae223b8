"""The shapes that questions take and give, and what they refuse."""

import numpy as np
import pandas as pd
import pytest

import densitas as ds
from densitas.core.density import UnanswerableError
from tests.core.catalogue import BUMPS, PAIR, build

NAN = float("nan")


@pytest.mark.parametrize("name", ["kde", "histogram"])
@pytest.mark.parametrize("question", ["cdf", "sf", "ppf", "isf"])
def test_a_number_gives_a_number_and_a_column_an_array(name, question):
    ask, frozen = getattr(build(name), question), np.float32([0.25, 1])
    frozen.flags.writeable = False
    expected = [ask(0.25), ask(1)]
    assert all(isinstance(value, float) for value in expected)
    for column in [0.25, 1], [[0.25], [1]], frozen, pd.Series([0.25, 1]):
        assert ask(column).tolist() == expected
    assert ask([]).shape == (0,)


def test_one_column_gives_numbers_and_several_give_vectors():
    line, plane = build("kde"), build("kde 2")
    assert [np.shape(a) for a in (line.mean(), line.variance(), line.gradient(0))] == [()] * 3
    assert (line.modes().ndim, line.covariance().shape, line.gradient([]).shape) == (
        1,
        (1, 1),
        (0,),
    )
    assert (plane.mean().shape, plane.gradient(PAIR[["b", "a"]]).shape) == ((2,), (150, 2))


@pytest.mark.parametrize("name", ["kde 2", "histogram 2"])
def test_a_box_can_be_spelt_in_many_ways(name):
    density = build(name)
    expected = density.probability([0, -np.inf], [np.inf, 3])
    assert 0.1 < expected < 0.9
    assert density.probability({"a": 0}, {"b": 3, "a": None}) == expected
    assert density.probability((0, None), {-1: 3}) == expected
    assert density.probability(pd.Series({"b": -np.inf, "a": 0}), [None, 3]) == expected
    assert density.probability(1, 2) == density.probability([1, 1], [2, 2])
    assert density.probability(1, 1) == density.probability(high=-1e9) == 0
    assert density.probability(np.inf) == 0


@pytest.mark.parametrize(
    ("name", "question", "arguments", "message"),
    [
        ("kde", "cdf", [[0, NAN]], "x has a missing value .* row 1"),
        ("kde", "sf", [[[0, 1]]], "one column"),
        ("kde", "ppf", [[0.5, 95]], "from 0 to 1, but it has 95.* row 1"),
        ("histogram", "isf", [NAN], "from 0 to 1"),
        ("kde", "interval", [95], "level"),
        ("kde", "hdr", [1], "strictly between"),
        ("kde", "probability", [2, 1], "low must not exceed high"),
        ("kde", "probability", [[0, 1], 3], "one box at a time"),
        ("kde 2", "probability", [{"c": 0}], "'c', but the columns"),
        ("kde 2", "probability", [[0, NAN]], "Pass None"),
        ("kde 2", "marginal", [["a", 0]], "none twice"),
        ("kde 2", "condition", [{"a": 0, "b": 1}], "every column"),
        ("kde 2", "condition", [{"a": NAN}], r"given\['a'\]"),
        ("kde 2", "condition", [[1.0]], "dict of values"),
        ("kde 2 epanechnikov", "condition", [{"a": 99}], "zero"),
        ("histogram 2", "condition", [{"a": 99}], "zero wherever"),
        ("kde log", "gradient", [[1, -1]], "no gradient at row 1"),
        ("kde 2", "cdf", [0], "2 columns. Use marginal"),
        ("histogram 2", "ppf", [0.5], "2 columns. Use marginal"),
        ("Multinomial", "condition", [{0: 8}], "zero wherever"),
        ("Multinomial", "condition", [{0: 0.5}], "zero wherever"),
        ("Dirichlet", "condition", [{0: 0.5, 1: 0.1}], "fix the last one"),
        ("VonMisesFisher", "condition", [{0: 0.5}], "on a surface"),
        ("bare 2", "marginal", ["a"], "Fit those columns"),
    ],
)
def test_a_bad_question_is_refused_with_its_cause(name, question, arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        getattr(build(name), question)(*arguments)


def test_a_batch_has_a_probability_for_each_and_no_one_region():
    batch = ds.Poisson([1.0, 2.0])
    assert batch.probability(0.5, 1) == pytest.approx(batch.pdf(1))
    fitted = ds.Normal.fit([0, 1, 2, 4], by=[0, 0, 1, 1])
    for several in batch, fitted, ds.MultivariateNormal(np.eye(2), np.eye(2)):
        with pytest.raises(UnanswerableError, match="Index one"):
            several.hdr(0.5)


def test_labels_have_regions_and_numbers_among_them_probabilities():
    region = ds.Categorical({"tea": 0.5, "milk": 0.1, "coffee": 0.2, "water": 0.2}).hdr(0.6)
    assert region.contains(["water", "milk", "wine"]).tolist() == [True, False, False]
    assert region.intervals.tolist() == [["tea", "tea"], ["coffee", "water"]]
    assert ds.Categorical([0.5, 0.3, 0.2], [2.5, 0.5, 0.25]).probability(0.5, 3) == 0.8


def test_a_wide_discrete_region_ends_on_whole_numbers():
    ((low, high),) = ds.Poisson(1e12).hdr(0.95).intervals
    assert (low % 1, high % 1) == (0, 0)
    assert [low - 1e12, high - 1e12] == pytest.approx([-1959964, 1959964], abs=2)


@pytest.mark.parametrize("rows", [BUMPS, PAIR], ids=["line", "plane"])
def test_a_neighbour_estimate_says_what_to_use(rows):
    density = ds.knn_density(rows)
    questions = dict.fromkeys(
        ["mean", "variance", "covariance", "entropy", "modes", "interval"], ()
    )
    questions |= dict.fromkeys(["cdf", "sf", "ppf", "isf", "probability"], (0,))
    for question, arguments in {**questions, "condition": [{0: 1}], "gradient": [rows]}.items():
        with pytest.raises(UnanswerableError, match=r"Use ds\.kde"):
            getattr(density, question)(*arguments)
