import json
import pickle
import pkgutil
import re
import zipfile
from importlib import import_module

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator
from sklearn.mixture import GaussianMixture

import densitas as ds
from densitas.storage.codecs import TAGS, codec_for, codec_named
from densitas.storage.codecs.families import NAMES
from tests.core import catalogue
from tests.storage.models import (
    FRAME,
    KIND,
    LABELS,
    MAKERS,
    SAMPLES,
    WEIGHTS,
    HalfNormal,
    X,
    answers,
    assert_same,
    model,
    x,
)
from tests.tables import ROOT

FILES = sorted(SAMPLES.glob("*/*.npz"))
HEADERS = "".join(zipfile.ZipFile(path).read("header.json").decode() for path in FILES)
ALL_TAGS = {tag for tags in TAGS.values() for tag in tags}
USERS_FAMILIES = HalfNormal, catalogue.Maxwell, catalogue.Tally


@pytest.fixture
def again(tmp_path):
    def again(thing):
        ds.save(thing, tmp_path / "model.npz")
        return ds.load(tmp_path / "model.npz", families=USERS_FAMILIES)

    return again


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_file_from_any_release_still_gives_its_answers(path):
    expected = json.loads(path.with_suffix(".json").read_text())
    assert_same(answers(ds.load(path, families=[HalfNormal])), expected)


@pytest.mark.parametrize("name", MAKERS)
def test_a_model_comes_back_whole_by_every_route(name, again, tmp_path):
    expected = answers(model(name))
    assert_same(answers(again(again(model(name)))), expected)
    assert_same(answers(pickle.loads(pickle.dumps(model(name)))), expected)
    joblib.dump(model(name), tmp_path / "model.joblib")
    assert_same(answers(joblib.load(tmp_path / "model.joblib")), expected)


@pytest.mark.parametrize("name", [name for name in MAKERS if name[0].isupper()])
def test_an_estimator_keeps_every_attribute(name, again):
    assert vars(again(model(name))).keys() == vars(model(name)).keys()


@pytest.mark.parametrize(
    "name", [name for name in catalogue.LINES | catalogue.TABLES if "bare" not in name]
)
def test_every_density_that_obeys_the_laws_comes_back(name, again):
    """The bare ones are a user's own subclasses of Density."""
    before = catalogue.build(name)
    after, rows = again(before), catalogue.TABLE.to_numpy()[:4, : before.dimension]
    rows = before.sample(4, rng=0) if before._normalized else rows
    assert (type(after), after.columns) == (type(before), before.columns)
    assert after.logpdf(rows) == pytest.approx(before.logpdf(rows), abs=2e-9)


def test_a_random_state_goes_on_with_the_same_draws(again):
    (state := np.random.RandomState(3)).normal()
    assert again(state).normal(size=3).tolist() == state.normal(size=3).tolist()


def test_every_public_model_has_a_codec_and_a_sample():
    bases = {"Density", "ExponentialFamily", "CustomFamily"}
    tag_of = {
        "Conjugate": "conjugate",
        "CountEstimate": "count-estimate",
        "Histogram": "histogram",
        "KernelEstimate": "kernel-estimate",
        "ProductDensity": "product",
    }
    for name in set(ds.__all__) - bases:
        kind = getattr(ds, name)
        if isinstance(kind, type) and issubclass(kind, ds.Density | ds.Conjugate | BaseEstimator):
            assert tag_of.get(name, name) in ALL_TAGS | NAMES, f"{name} has no codec"
            assert hasattr(kind, "save")
    for tag in ALL_TAGS | NAMES:
        assert f'"{tag}"' in HEADERS, f"{tag} has no sample file"
    assert all(codec_named(tag).tag == tag for tag in ALL_TAGS)
    assert set(MAKERS) <= {path.stem for path in FILES}


def test_every_density_that_a_call_can_return_has_a_codec():
    for module in pkgutil.walk_packages(ds.__path__, "densitas."):
        if not module.name.startswith(("densitas.cli", "densitas.distributed")):
            import_module(module.name)
    kinds = [ds.Density]
    for kind in kinds:
        kinds += [each for each in kind.__subclasses__() if each.__module__.startswith("densitas.")]
    # These hold a user's code, or rows that are not in this process. No call returns a Window.
    exempt = {"CustomFamily", "ForeignDensity", "PartitionedEstimate", "Window"}
    for kind in kinds:
        if not kind.__subclasses__() and kind.__name__ not in exempt:
            assert codec_for(object.__new__(kind))


@pytest.mark.parametrize("name", ["fits", "posteriors", "predictives"])
def test_a_distribution_has_no_state_that_its_file_lacks(name, again):
    for before, after in zip(model(name).values(), again(model(name)).values(), strict=True):
        held = {key for key, value in before.__getstate__().items() if value is not None}
        assert (type(after), held - vars(after).keys()) == (type(before), set())


def test_the_manual_names_every_tag_and_field():
    page = (ROOT / "docs" / "saving.md").read_text(encoding="utf-8")
    fields = set(re.findall(r'"(\w+)":', HEADERS))
    assert not {name for name in ALL_TAGS | fields if f"`{name}`" not in page}


def test_a_file_names_no_module_and_no_private_attribute():
    assert not re.search(r'densitas\.|"_', HEADERS)


@pytest.mark.parametrize("name", LABELS)
def test_labels_keep_their_values_and_types(name, again):
    before = model("labels")[name].labels
    after = again(model("labels")[name]).labels
    assert after.dtype == before.dtype
    assert [(type(a), a, str(a)) for a in after] == [(type(b), b, str(b)) for b in before]


def test_a_file_holds_no_cache_and_opens_with_numpy(tmp_path):
    density = ds.kde(np.random.default_rng(0).normal(size=(3000, 2)), 0.1)
    density.save(tmp_path / "before")
    density.loo_logpdf()
    density.save(tmp_path / "after")
    assert (tmp_path / "before").read_bytes() == (tmp_path / "after").read_bytes()
    assert (tmp_path / "after").stat().st_size < 3000 * 2 * 8 + 1500
    with np.load(tmp_path / "after") as file:
        points = json.loads(file["header.json"])["model"]["points"]
        assert_array_equal(file[points["member"]], density.data)


@pytest.mark.parametrize("scale", [1e-200, 1.0, 1e200])
@pytest.mark.parametrize(
    "metric",
    [
        {"metric": "chebyshev"},
        {"metric": "cosine"},
        {"metric": "standardized"},
        {"metric": "mahalanobis"},
        {"p": 1.5, "metric_params": {"w": [9, 0.1]}},
    ],
)
def test_neighbours_are_the_same_to_the_last_bit(metric, scale, again):
    labels, rows = np.c_[KIND, np.where(x > 2, "a", "b")], X.round() * scale
    before = ds.KNeighborsClassifier(4, **metric).fit(rows, labels, WEIGHTS / 3)
    index = ds.NeighborIndex(rows, **{"metric": "minkowski"} | metric)
    after, queries = again(before), X * scale
    for found, expected in [
        *zip(after.predict_proba(queries), before.predict_proba(queries), strict=True),
        (after.kneighbors(queries), before.kneighbors(queries)),
        (after.predict(None), before.predict(None)),
        (again(index).query(queries, 3), index.query(queries, 3)),
    ]:
        assert_array_equal(found, expected)


def test_learning_goes_on_after_loading(again):
    halves = again(ds.ParametricDensity(ds.Normal).partial_fit(X[:1, :1])).partial_fit(X[1:, :1])
    assert halves.density_.parameters == pytest.approx(ds.Normal.fit(x).parameters)
    counted = again(model("HistogramDensity")).partial_fit(X)
    assert_array_equal(counted.density_.counts, 2 * model("HistogramDensity").density_.counts)
    refitted = again(ds.KernelDensity(kernel=lambda r: np.exp(-r), bandwidth=2)).fit(X)
    expected = ds.kde(X, 2, kernel="exponential").logpdf(X)
    assert refitted.score_samples(X) == pytest.approx(expected, abs=2e-6)


def test_a_bandwidth_in_logarithms_keeps_its_meaning_as_a_setting(again):
    density = ds.kde(x, 0.2, bounds=(0, None), boundary="transform")
    estimator = again(ds.KernelDensity(bandwidth=density.bandwidth, bounds=(0, None)))
    assert estimator.fit(X[:, :1]).score_samples(X[:, :1]) == pytest.approx(density.logpdf(x))


def test_digits_that_a_parameter_cannot_hold_survive(again):
    predictive = ds.Conjugate(ds.Poisson, ds.Gamma(3e18, 1e18)).predictive()
    assert again(predictive).logpdf(2) == predictive.logpdf(2) > -2


def test_rows_of_zero_weight_are_not_written(again):
    assert again(ds.histogram([1, 2, np.nan], weights=[1, 1, 0])).data.tolist() == [[1], [2]]


def test_a_users_family_is_asked_for_by_name(tmp_path):
    HalfNormal.fit(x).save(tmp_path / "m.npz")
    with pytest.raises(ValueError, match=r"your own family 'HalfNormal'.*families="):
        ds.load(tmp_path / "m.npz")
    namesake = type("HalfNormal", (HalfNormal,), {})
    with pytest.raises(ValueError, match="Rename one"):
        ds.save([HalfNormal, namesake], tmp_path / "m.npz")


@pytest.mark.parametrize(
    "make",
    [
        lambda: ds.KNeighborsClassifier(3, weights=np.ones_like).fit(X, KIND),
        lambda: ds.BayesClassifier(GaussianMixture()).fit(FRAME, KIND),
        lambda: type("KernelDensity", (ds.KernelDensity,), {})(),
        lambda: ds.Categorical([1.0], [object()]),
    ],
)
def test_what_needs_code_is_refused_and_the_old_file_stays(make, tmp_path):
    (path := tmp_path / "m.npz").write_text("old")
    with pytest.raises(TypeError, match=r"Cannot save .* pickle"):
        make().save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
