"""How collections are read: alignment, errors that name the row, and what is refused."""

import subprocess
import sys

import dask
import dask.array as da
import dask.bag
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import densitas as ds
from tests.distributed.tables import array, frame, normal

X = normal(200, 2)
TABLE = pd.DataFrame(X, columns=["a", "b"])
WEIGHTS = np.arange(200.0)
LABELS = np.arange(200) % 2


def test_rows_in_memory_never_import_dask():
    code = (
        "import sys, densitas as ds; ds.Normal(0, 1).logpdf([1]); ds.histogram; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "densitas.core.partitioned" in loaded
    assert not [name for name in loaded if "dask" in name or "distributed" in name]


@pytest.mark.parametrize(
    "rows",
    [array(X), da.from_array(X, chunks=(70, 1)), frame(TABLE), frame(TABLE).to_dask_array()],
    ids=["array", "cut by column", "frame", "unknown chunks"],
)
@pytest.mark.parametrize(
    "weights",
    [
        WEIGHTS.tolist(),
        pd.Series(WEIGHTS, index=np.arange(200)[::-1]),
        da.from_array(WEIGHTS, chunks=33),
        frame(pd.Series(WEIGHTS)),
        dd.from_pandas(pd.Series(WEIGHTS), npartitions=4),
    ],
    ids=["list", "pandas", "array", "series", "series cut elsewhere"],
)
def test_weights_go_with_the_rows_by_position(rows, weights):
    found = ds.histogram(rows, 5, range=(-3, 3), weights=weights)
    np.testing.assert_allclose(found.counts, np.histogramdd(X, found.edges, weights=WEIGHTS)[0])


def test_an_index_plays_no_part_in_matching():
    weights = dd.from_pandas(pd.Series(WEIGHTS, index=np.arange(200) + 30), npartitions=4)
    found = ds.Normal.fit(dd.from_pandas(TABLE["a"], npartitions=4), weights=weights)
    assert found.mu == pytest.approx(np.average(X[:, 0], weights=WEIGHTS))


def test_columns_of_a_shuffled_frame_stay_together():
    table = frame(TABLE.assign(w=WEIGHTS, key=LABELS)).shuffle("key")
    found = ds.Normal.fit(table["a"], weights=table["w"])
    assert found.mu == pytest.approx(np.average(X[:, 0], weights=WEIGHTS))


def test_columns_of_parquet_files(tmp_path):
    wide = TABLE.assign(w=WEIGHTS, **{f"other{n}": 1.0 for n in range(8)})
    dd.from_pandas(wide, npartitions=8).to_parquet(tmp_path)
    table = dd.read_parquet(tmp_path)
    density = ds.MultivariateNormal.fit(table[["a", "b"]], weights=table["w"])
    np.testing.assert_allclose(density.mu, np.average(X, axis=0, weights=WEIGHTS))
    scored = table.assign(score=density.logpdf(table[["b", "a"]])).compute()
    np.testing.assert_allclose(scored["score"], density.logpdf(scored))


def test_weights_that_do_not_match_are_refused():
    with pytest.raises(ValueError, match="each of the 200 rows, not 199"):
        ds.Normal.fit(frame(TABLE)["a"], weights=WEIGHTS[1:])
    elsewhere = dd.from_pandas(pd.Series(WEIGHTS), npartitions=6)
    with pytest.raises(ValueError, match=r"Partition \d has \d+ rows but \d+ of weights"):
        ds.Normal.fit(frame(TABLE)["a"], weights=elsewhere)


FITS = [ds.histogram, lambda X, **options: ds.kde(X, 1.0, **options), ds.MultivariateNormal.fit]


@pytest.mark.parametrize("fit", [*FITS, ds.NeighborIndex])
def test_an_error_names_the_first_bad_row_of_the_whole_table(fit):
    bad = TABLE.rename(columns={"b": "row 7"})
    bad.iloc[[123, 190], 1] = np.nan
    with pytest.raises(ValueError, match=r"NaN\) in row 123, column 'row 7'"):
        fit(frame(bad))
    with pytest.raises(ValueError, match=r"NaN\) in row 123, column 1"):
        fit(array(bad))


@pytest.mark.parametrize("fit", FITS)
def test_bad_masses_and_empty_tables(fit):
    with pytest.raises(ValueError, match="weights must not be negative, but row 150 has -1"):
        fit(array(X), weights=np.where(WEIGHTS == 150, -1, 1))
    with pytest.raises(ValueError, match=r"weights has a missing value \(NaN\) in row 150"):
        fit(array(X), weights=np.where(WEIGHTS == 150, np.nan, 1), counts=WEIGHTS < 100)
    with pytest.raises(ValueError, match=r"weights has a missing value \(NaN\) in row 150"):
        fit(array(X), weights=np.ma.masked_equal(WEIGHTS, 150))
    with pytest.raises(ValueError, match="a weight or a count of zero"):
        fit(array(X), weights=0 * WEIGHTS)
    with pytest.raises(ValueError, match="one number for each row"):
        fit(array(X), weights=2.0)
    with pytest.raises(ValueError, match="is empty"):
        fit(array(X)[:0])


def test_other_errors_name_their_rows_too():
    positive = np.where(WEIGHTS == 180, -2.0, 1 + WEIGHTS)
    with pytest.raises(ValueError, match="row 180 has -2"):
        ds.Gamma.fit(frame(pd.Series(positive)))
    with pytest.raises(ValueError, match="-2 in row 180, column 0, outside the bounds"):
        ds.kde(array(positive), bounds=(0, None))
    with pytest.raises(ValueError, match="all zeros in row 180"):
        ds.NeighborIndex(array(X * (positive > 0)[:, None]), metric="cosine")
    missing = np.where(positive > 0, 1.0, np.nan)
    with pytest.raises(ValueError, match=r"in row 180\."):
        ds.Normal(0, 1).logpdf(array(missing)).compute()
    with pytest.raises(ValueError, match=r"in row 5 of partition 5\."):
        ds.Normal(0, 1).logpdf(frame(pd.Series(missing))).compute()


def unreadable(*shape):
    """A collection that fails the test if anything computes it."""
    block = dask.delayed(pytest.fail)("The collection was computed.")
    return da.from_delayed(block, shape, float)


@pytest.mark.parametrize(
    "call",
    [
        lambda X, x: ds.knn_density(X),
        lambda X, x: ds.condense(X, LABELS),
        lambda X, x: ds.edit(TABLE, x),
        lambda X, x: ds.compare(X),
        lambda X, x: ds.kde(TABLE, 1.0, weights=x),
        lambda X, x: ds.kde(X, adaptive=True),
        lambda X, x: ds.Normal(0, 1).cdf(x),
        lambda X, x: ds.Normal.fit(WEIGHTS, by=x),
        lambda X, x: ds.Normal.supports(x),
        lambda X, x: ds.Categorical.sufficient(x),
        lambda X, x: ds.NeighborIndex(TABLE).query(X),
        lambda X, x: ds.KNeighborsDensity().fit(X),
        lambda X, x: ds.KNeighborsClassifier(1).fit(X, LABELS),
        lambda X, x: ds.KNeighborsClassifier(1).fit(TABLE, x),
        lambda X, x: ds.BayesClassifier().fit(X, LABELS),
        lambda X, x: ds.BayesClassifier().fit(TABLE, x),
        lambda X, x: ds.IndependentDensity().fit(X),
        lambda X, x: ds.DensityOutlierDetector().fit(X),
        lambda X, x: ds.ParametricDensity().partial_fit(X),
    ],
)
def test_what_is_not_supported_is_refused_and_not_gathered(call):
    with pytest.raises(TypeError, match="Dask collection"):
        call(unreadable(200, 2), unreadable(200))


def test_bad_arguments_are_refused_before_any_pass():
    X = unreadable(200, 2)
    for call, message in [
        (lambda: ds.histogram(X, "nonsense"), "bins"),
        (lambda: ds.kde(X, [1, 2, 3]), "bandwidth"),
        (lambda: ds.NeighborIndex(X, method="nonsense"), "method"),
        (lambda: ds.kde(unreadable(5, 2, 2)), "one point in each row"),
        (lambda: ds.Normal(0, 1).logpdf(X), "one point in each row"),
        (lambda: ds.Normal([0, 1], 1).logpdf(X), "batch"),
        (lambda: ds.kde(TABLE, 1.0).logpdf(unreadable(2)), "flat"),
        (lambda: ds.Weibull.fit(unreadable(200)), r"given\(shape"),
        (lambda: ds.histogram(dask.bag.from_sequence([1, 2])), "not a Bag"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            call()


def test_scores_are_lazy():
    density, X = ds.MultivariateNormal.fit(TABLE), unreadable(200, 2)
    estimator = ds.ParametricDensity().fit(TABLE.to_numpy())
    for scores in density.logpdf(X), density.pdf(X), estimator.score_samples(X):
        assert (type(scores), scores.shape) == (da.Array, (200,))
