import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import densitas as ds
from densitas.cli import validation
from tests.cli.running import FAITHFUL, parse
from tests.storage import models
from tests.tables import DATA, table

GLASS, PIMA = DATA / "glass.csv", DATA / "pima.csv"


@pytest.fixture
def score(densitas):
    def score(model, text, *options):
        ds.save(model, "m.npz")
        Path("t.csv").write_text(text, encoding="utf-8")
        code, output, messages = densitas("score", "m.npz", "t.csv", *options)
        assert code == 0, messages
        return output

    return score


@pytest.mark.parametrize(
    "name", ["kde", "histogram", "neighbor-density", "KernelDensity", "ParametricDensity"]
)
def test_columns_are_matched_by_name_in_any_order_and_case(name, score):
    frame, model = models.FRAME, models.model(name)
    rows = parse(score(model, frame.iloc[:, ::-1].rename(columns=str.upper).to_csv()))
    assert_allclose(rows.logpdf, getattr(model, "density_", model).logpdf(frame), atol=2e-6)


@pytest.mark.parametrize("name", ["BayesClassifier", "KNeighborsClassifier"])
def test_a_saved_classifier_predicts(name, score):
    frame, model = models.FRAME + 0.4, models.model(name)
    rows = parse(score(model, frame.to_csv(index=False)))
    assert rows.prediction.tolist() == model.predict(frame).tolist()


def test_models_of_mixed_tables_get_labels_and_gaps(score):
    frame = models.MIXED.replace("odd", "unseen")
    product, detector = models.model("IndependentDensity"), models.model("DensityOutlierDetector")
    text = frame.iloc[:, ::-1].to_csv(index=False)
    assert_allclose(parse(score(product, text)).logpdf, product.score_samples(frame))
    rows = parse(score(detector, text))
    assert_allclose(rows.pvalue, detector.pvalue(frame))
    assert_array_equal(rows.outlier, detector.predict(frame) < 0)


def test_labels_of_other_types_are_found_by_their_spelling(score):
    flags = ds.Categorical({True: 0.25, False: 0.75})
    assert_allclose(parse(score(flags, "f\nTRUE\nfalse\n", "-c", "f")).logpdf, np.log([0.25, 0.75]))


def test_a_conjugate_model_scores_by_its_predictive(score):
    model = ds.Conjugate(ds.Poisson, ds.Gamma(2, 1)).update([3, 5])
    assert_allclose(parse(score(model, "n\n1\n4\n")).logpdf, model.predictive().logpdf([1, 4]))


def test_every_input_row_has_an_output_row(score):
    unit, text = ds.histogram([0.5], 1, range=(0, 1)), "id,x\n007,0.5\n008,NA\n\n009,3\n"
    assert score(unit, text, "-c", "x") == "id,x,logpdf\n007,0.5,0.0\n008,,\n009,3,-inf\n"
    result = json.loads(score(unit, text, "-c", "x", "--json"))
    assert result["results"] == {"logpdf": [0.0, None, "-Infinity"]}
    assert (result["rows"], result["rows_left_out"]) == (2, 1)


def test_numbers_that_were_used_come_out_in_the_plain_spelling(score):
    text = "x;logpdf\n1.234,50;a\n−2,5;b\n1.000;c\n7;d\n"
    rows = parse(score(ds.Normal(0, 1), text), dtype=str)
    assert list(rows) == ["x", "logpdf", "logpdf (new)"]
    assert rows.x.tolist() == ["1234.50", "-2.5", "1000", "7"]


def test_text_stays_text_in_a_spreadsheet(score, densitas):
    risky = ["=1+1", "+A1", "-2+3", "@SUM(1)", " =1", "\t=1", "＝1", '=HYPERLINK("a",\n"b")']
    harmless = ["-1.5", "+1", "-", "-3,5", "a=b", "1e-3"]
    frame = pd.DataFrame({"x": -1.5, '=name"': risky + harmless})
    rows = parse(score(ds.Normal(0, 1), frame.to_csv(index=False), "-c", "x"), dtype=str)
    assert rows["'=name\""].tolist() == [f"'{text}" for text in risky] + harmless
    assert set(rows.x) == {"-1.5"}
    assert densitas("score", "m.npz", "t.csv", "-c", "x", "-o", "o.parquet")[0] == 0
    assert pl.read_parquet("o.parquet")['=name"'].to_list() == risky + harmless
    ds.Categorical({"=1+1": 1.0}).save("m.npz")
    assert densitas("sample", "m.npz", "-n", 1)[1] == "column 1\n'=1+1\n"


def test_names_and_labels_guarded_for_a_spreadsheet_are_read_back(densitas):
    ds.IndependentDensity().fit({"+/-": ["+ve", "-ve", "'tis"]}).save("m.npz")
    assert densitas("sample", "m.npz", "-n", 30, "--seed", 1, "-o", "s.csv")[0] == 0
    assert set(Path("s.csv").read_text().split()) == {"'+/-", "'+ve", "'-ve", "'tis"}
    assert_allclose(parse(densitas("score", "m.npz", "s.csv")[1]).logpdf, np.log(1 / 3.5))


def test_zero_serves_as_the_label_for_abstaining(score):
    model = ds.BayesClassifier(min_confidence=0.9, abstain_label=0)
    model.fit({"x": [0.0, 1, 2, 8, 9, 10]}, [1, 1, 1, 2, 2, 2])
    assert parse(score(model, "x\n0.1\n5\n")).prediction.tolist() == [1, 0]


def test_parquet_keeps_its_types_and_tsv_has_tabs(densitas):
    frame = pl.DataFrame({"x": [1, None, 3], "day": pl.Series([0, 1, 2]).cast(pl.Date)})
    frame.write_parquet("t.parquet")
    ds.Poisson(2).save("m.npz")
    for output in "o.parquet", "o.tsv":
        assert densitas("score", "m.npz", "t.parquet", "-o", output)[:2] == (0, "")
    assert pl.read_parquet("o.parquet").drop("logpdf").equals(frame)
    assert Path("o.tsv").read_text().splitlines()[::2] == ["x\tday\tlogpdf", "\t1970-01-02\t"]


def test_sample_follows_its_seed(densitas):
    ds.Poisson.fit(table("pima").pregnant).save("m.npz")
    first, second = (densitas("sample", "m.npz", "--seed", 1, "--json")[1] for _ in "12")
    expected = ds.load("m.npz").sample(10, rng=1).tolist()
    assert json.loads(first)["results"] == json.loads(second)["results"] == {"pregnant": expected}
    assert densitas("sample", "m.npz", "-n", 0)[1] == "pregnant\n"


@pytest.mark.parametrize("method", ["naive", "normal", "knn"])
def test_each_classifier_is_cross_validated_and_saved(method, densitas):
    arguments = DATA / "synth_tr.csv", "-y", "yc", "-m", method, "--save", "m.npz"
    code, output, _ = densitas("classify", *arguments)
    assert code == 0
    assert 80 < float(output.split("Accuracy")[1].split("%")[0]) < 92
    rows = parse(densitas("score", "m.npz", DATA / "synth_te.csv")[1])
    assert (rows.prediction == rows.yc).mean() > 0.86


def test_predictions_are_of_rows_that_the_fit_lacked(densitas, monkeypatch):
    rng = np.random.default_rng(0)
    pd.DataFrame({"x": rng.random(400), "y": rng.integers(2, size=400)}).to_csv("t.csv")
    monkeypatch.setattr(validation, "ENOUGH_ROWS", 300)
    result = json.loads(densitas("classify", "t.csv", "-y", "y", "-m", "knn", "--json")[1])
    assert result["rows_tested"] == np.sum(result["confusion"]) == 300
    assert abs(result["accuracy"] - 0.5) < 3 * result["standard_error"]


def test_categories_and_counts_reach_the_classifier(densitas):
    Path("t.csv").write_text("hue,n,fruit\n" + "red,3,cherry\nyellow,1,lemon\n" * 10)
    arguments = "t.csv", "-y", "fruit", "--categories", "hue", "--counts", "n", "--json"
    result = json.loads(densitas("classify", *arguments)[1])
    assert (result["confusion"], result["baseline"]) == ([[30, 0], [0, 10]], 0.75)


def test_labels_that_look_alike_are_merged_if_only_unicode_differs_and_else_reported(densitas):
    labels = ["café noir", " cafe\u0301\u00a0noir", "Tea", "tea", "None", "NA", "a", "A"]
    Path("t.csv").write_text("n,kind\n" + "".join(f"1,{text}\n" for text in labels), "utf-8")
    _, output, messages = densitas("fit", "t.csv", "-m", "categorical", "-c", "kind", "--json")
    assert json.loads(output)["labels"] == ["A", "None", "Tea", "a", "café noir", "tea"]
    assert "Left out 1 of 8 rows" in messages
    assert "Took 'Tea', 'tea' in 'kind' for different labels." in messages


def test_draws_from_a_mixed_table_keep_their_types(densitas):
    models.model("IndependentDensity").save("m.npz")
    assert densitas("sample", "m.npz", "-n", 500, "--seed", 0, "-o", "o.parquet")[0] == 0
    drawn = pl.read_parquet("o.parquet")
    assert drawn.schema == {"durée": pl.Float64, "等待": pl.Int64, "kind": pl.String}
    assert set(drawn["kind"]) - {""} == {"long", "short", "odd"}


@pytest.mark.parametrize(
    "family", [f for f in models.FAMILY_ROWS if f is not models.HalfNormal], ids=models.name_of
)
def test_every_family_is_fitted_scored_and_sampled(family, densitas):
    kind, known = getattr(family, "kind", family), getattr(family, "known", {})
    rows = np.asarray(models.FAMILY_ROWS[family])
    frame = pd.DataFrame(rows.reshape(len(rows), -1) if rows.dtype != bool else rows * 1)
    frame.add_prefix("x").to_csv("t.csv", index=False)
    options = ["-m", kind._name(), "-c", ",".join(frame.add_prefix("x"))]
    for name, value in known.items():
        text = ";".join(",".join(map(str, row)) for row in np.atleast_2d(value).tolist())
        options += ["--given", f"{name}={text}"]
    assert densitas("fit", "t.csv", "-o", "m.npz", *options)[0] == 0
    expected = family.fit(rows).logpdf(rows)
    assert_allclose(parse(densitas("score", "m.npz", "t.csv")[1]).logpdf, expected, rtol=1e-6)
    assert parse(densitas("sample", "m.npz", "-n", 3)[1]).shape == (3, frame.shape[1])


def test_outliers_can_list_every_row(densitas):
    results = json.loads(densitas("outliers", FAITHFUL, "--all", "--json")[1])["results"]
    frame = table("faithful")
    assert_allclose(results["pvalue"], ds.DensityOutlierDetector().fit(frame).pvalue(frame))
    assert "too few" in densitas("outliers", FAITHFUL, "--rate", "0.001")[2]


def test_reduce_numbers_the_rows_of_the_file(densitas):
    pima = table("pima").dropna()
    X, y = pima.drop(columns="diabetes"), pima.diabetes
    edited = ds.edit(X, y, k=5, metric="standardized")
    kept = edited[ds.condense(X.iloc[edited], y.iloc[edited], metric="standardized")]
    options = "-m", "both", "-k", 5, "--metric", "standardized", "--json"
    result = json.loads(densitas("reduce", PIMA, "-y", "diabetes", *options)[1])
    assert result["results"] == {"row": (pima.index[kept] + 1).tolist()}


def test_compare_takes_candidates_by_name(densitas):
    output = densitas("compare", FAITHFUL, "-c", 1, "--candidates", "log-normal, KDE")[1]
    ranking = [line.split() for line in output.splitlines()[1:3]]
    assert [words[0] for words in ranking] == ["kernel", "LogNormal"]
    assert ranking[0][-1] == "best"


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["score", FAITHFUL, "m.npz"], 1, "not a densitas model"),
        (["score", "m.npz", GLASS], 1, "lacks the model's 'durée', '等待'"),
        (["score", "m.npz", GLASS, "-c", "Na"], 1, "has 2 column(s), but 1"),
        (["score", "m.npz", "t.csv", "-c", "1,2", "-o", "t.csv"], 1, "it is the input"),
        (["score", "m.npz", "t.csv", "-c", "1,2", "-o", "old.csv"], 1, "line 3, column 'b'"),
        (["score", "groups.npz", FAITHFUL], 1, "several groups"),
        (["sample", "m.npz", "-o", "m.npz"], 1, "it is the input"),
        (["sample", "m.npz", "-o", "old.csv"], 1, "cannot be sampled"),
        (["sample", "none.npz"], 1, "No such file"),
        (["classify", GLASS, "-y", "RI"], 1, "178 distinct"),
        (["classify", GLASS, "-y", "type", "-c", "Na,Type"], 1, "cannot also"),
        (["classify", GLASS, "-y", "type", "-m", "knn", "--categories", "Ba"], 2, "not go with"),
        (["classify", GLASS], 2, "--label"),
        (["outliers", GLASS, "--rate", "5"], 2, "between 0 and 1"),
        (["compare", GLASS, "--candidates", "nrmal"], 2, "normal?"),
        (["reduce", GLASS, "-y", "kind"], 1, "no column 'kind'"),
    ],
)
def test_a_failure_is_a_message_and_changes_no_file(arguments, code, message, densitas, tmp_path):
    models.model("neighbor-density").save("m.npz")
    ds.Normal([0, 1], 1).save("groups.npz")
    Path("t.csv").write_text("a,b\n1,2\n3,four\n5,6\n")
    Path("old.csv").write_text("old")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    found, output, messages = densitas(*arguments)
    assert (found, output) == (code, "")
    assert message in messages
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
