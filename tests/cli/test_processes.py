"""Every command as a user runs it: in a new process, on a real table."""

import contextlib
import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import densitas as ds
from tests.cli.running import FAITHFUL, parse, python
from tests.tables import DATA, table

COMMAND = sys.executable, "-m", "densitas.cli"


def run(*arguments, **options):
    done = python(*COMMAND[1:], *arguments, **options)
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "faithful.npz"
    run("fit", FAITHFUL, "-o", path)
    return path


def test_drawn_rows_are_piped_to_score(model):
    density, drawn = ds.kde(table("faithful")), run("sample", model, "-n", 50, "--seed", 3)
    done = run("score", model, "-", input=drawn.stdout)
    rows = parse(done.stdout)
    assert (list(rows), done.stderr) == (["eruptions", "waiting", "logpdf"], "")
    assert_allclose(rows[["eruptions", "waiting"]], density.sample(50, rng=3))
    assert_allclose(rows.logpdf, density.logpdf(rows), atol=2e-6)


def test_compare(tmp_path):
    result = json.loads(
        run("compare", DATA / "pima.csv", "-c", "mass", "--json", "-o", tmp_path / "m.npz").stdout
    )
    mass = table("pima").mass.dropna()
    expected = ds.compare(mass)
    assert [row["name"] for row in result["table"]] == [row.name for row in expected.table]
    assert (result["best"], result["rows_left_out"]) == (expected.best_name, 11)
    assert_allclose(ds.load(tmp_path / "m.npz").logpdf(mass), expected.best.logpdf(mass))


def test_classify(tmp_path):
    outputs = "-o", "held.csv", "--save", "m.npz"
    done = run("classify", DATA / "pima.csv", "-y", "Diabetes", "--json", *outputs, cwd=tmp_path)
    result, held, pima = json.loads(done.stdout), pd.read_csv(tmp_path / "held.csv"), table("pima")
    assert result["rows"] == len(held) == 768  # Half of them miss a value.
    assert result["accuracy"] == (held.prediction == pima.diabetes).mean() > 0.72
    assert_array_equal(result["confusion"], pd.crosstab(held.diabetes, held.prediction))
    X = pima.drop(columns="diabetes")
    expected = ds.BayesClassifier().fit(X, pima.diabetes).predict_proba(X)
    assert_allclose(ds.load(tmp_path / "m.npz").predict_proba(X), expected, atol=1e-5)


def test_outliers():
    done = run("outliers", "-", "--rate", "0.02", input=FAITHFUL.read_text() + "2.0,95\n")
    frame = pd.concat([table("faithful"), pd.DataFrame({"eruptions": [2.0], "waiting": [95]})])
    flagged = np.flatnonzero(ds.DensityOutlierDetector(None, 0.02).fit_predict(frame) < 0) + 1
    rows = parse(done.stdout)
    assert_array_equal(rows.row, flagged)
    assert rows.iloc[-1].tolist()[:3] == [2.0, 95, 273]
    assert rows.pvalue.iloc[-1] == pytest.approx(1 / 274)
    assert f"Flagged {len(flagged)} of 273 rows" in done.stderr


def test_reduce():
    done, ripley = run("reduce", DATA / "synth_tr.csv", "--label", "yc"), table("synth_tr")
    kept = ripley.iloc[ds.condense(ripley[["xs", "ys"]], ripley.yc)]
    assert_allclose(parse(done.stdout), kept)
    assert done.stderr == f"Kept {len(kept)} of 250 rows.\n"


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_terminal_shows_a_bar_and_no_control_character_of_the_table(model, tmp_path):
    (tmp_path / "t.csv").write_text("eruptions,waiting,note\n2,50,\x1b]0;title\x07\n")
    reading, terminal = os.openpty()
    streams = {"stdout": terminal, "stderr": terminal, "env": os.environ | {"TERM": "xterm"}}
    with subprocess.Popen([*COMMAND, "score", model, tmp_path / "t.csv"], **streams):
        os.close(terminal)
        shown = b""
        with open(reading, "rb", buffering=0) as screen, contextlib.suppress(OSError):
            while more := screen.read(4096):
                shown += more
    assert b"Scoring" in shown
    assert b"100%" in shown
    assert rb"2,50,\x1b]0;title\x07,-" in shown


def test_a_reader_that_leaves_early_causes_no_message(model):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "sample", model, "-n", "100000"], **pipes) as process:
        assert process.stdout.readline() == b"eruptions,waiting\n"
        process.stdout.close()
        assert process.stderr.read() == b""
