import json
import os
import sys

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import densitas as ds
from tests.cli.running import FAITHFUL, python
from tests.tables import DATA, table


def test_the_first_command_of_the_readme(tmp_path):
    done = python("-m", "densitas.cli", "fit", FAITHFUL, "--plot", "faithful.png", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    for words in "gaussian", "eruptions, waiting", "272", ds.kde(table("faithful")).rule:
        assert words in done.stdout
    assert "Wrote faithful.png" in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["faithful.png"]
    assert (tmp_path / "faithful.png").read_bytes().startswith(b"\x89PNG")


def test_standard_input_in_an_ascii_locale():
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = "-m", "densitas.cli", "fit", "-", "--bandwidth", "2"
    done = python(*command, input="身高\n1\nNA\n3\n", encoding="utf-8", env=os.environ | locale)
    assert done.returncode == 0, done.stderr
    assert r"along \u8eab\u9ad8" in done.stdout
    assert done.stderr.startswith("Left out 1 of 3 rows")


def test_help_loads_nothing_heavy():
    done = python("-X", "importtime", "-m", "densitas.cli", "fit", "--help")
    assert "bandwidth" in done.stdout
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in loaded
    assert not loaded & {"numpy", "numba", "duckdb", "matplotlib", "rich"}


def test_without_the_extra_one_line_says_what_to_install(densitas, monkeypatch):
    monkeypatch.setitem(sys.modules, "duckdb", None)
    code, _, message = densitas("--help")
    assert code == 1
    assert "needs duckdb" in message
    assert message.endswith('pip install ".[cli]"\n')


def test_version(densitas):
    assert densitas("--version") == (0, f"densitas {ds.__version__}\n", "")


def test_json_holds_the_librarys_fit(densitas, tmp_path):
    frame = table("faithful").assign(w=lambda rows: rows.index % 5, n=2, note="a")
    frame.to_csv(tmp_path / "t.csv", index=False)
    options = "--weights", "W", "--counts", "n", "--bandwidth", "Scott", "--kernel", "Tophat"
    code, output, messages = densitas("fit", "t.csv", "--json", *options)
    expected = ds.kde(frame.iloc[:, :2], "scott", kernel="tophat", weights=frame.w, counts=frame.n)
    result = json.loads(output)
    assert_allclose(result.pop("bandwidth"), expected.bandwidth)
    assert result == {
        "method": "kde",
        "columns": ["eruptions", "waiting"],
        "rows": 272,
        "sample_size": pytest.approx(expected.sample_size),
        "kernel": "tophat",
        "rule": expected.rule,
        "adaptive": False,
        "bounds": {},
        "boundary": {},
        "rows_left_out": 0,
        "columns_left_out": ["note"],
    }
    assert (code, messages) == (0, "Left out 1 column of text: 'note'.\n")


@pytest.mark.parametrize(("typed", "meant"), [("0.2,4", [0.2, 4]), ("1,1;1,4", [[1, 1], [1, 4]])])
def test_a_bandwidth_can_be_a_vector_or_a_matrix(typed, meant, densitas):
    result = json.loads(densitas("fit", FAITHFUL, "--json", "--bandwidth", typed)[1])
    assert_allclose(result["bandwidth"], meant)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (
            "--bounds Waiting=0: --period eruptions=10 --boundary transform --bandwidth 0.3,0.1",
            lambda X: ds.kde(
                X, [0.3, 0.1], bounds={1: (0, None)}, period={0: 10}, boundary="transform"
            ),
        ),
        (
            "-c 2 --adaptive --bounds -5:100",
            lambda X: ds.kde(X.waiting, adaptive=True, bounds=(-5, 100)),
        ),
        (
            "-m histogram --bins 5 --bins waiting=0:70:100 --bounds 1=2:5 --prior 0.5",
            lambda X: ds.histogram(X, [5, [0, 70, 100]], range={0: (2, 5)}, prior=0.5),
        ),
        ("-m knn -k 7 --metric manhattan", lambda X: ds.knn_density(X, k=7, metric="manhattan")),
        ("-m multivariate-normal", ds.MultivariateNormal.fit),
        ("-m Weibull -c 1 --weights 2", lambda X: ds.Weibull.fit(X.eruptions, weights=X.waiting)),
        ("-m gamma -c 1 --counts 2", lambda X: ds.Gamma.fit(X.eruptions, counts=X.waiting)),
        ("-m binomial -c 2 --given n=100", lambda X: ds.Binomial.given(n=100).fit(X.waiting)),
    ],
)
def test_each_method_saves_the_librarys_fit(typed, meant, densitas):
    frame = table("faithful")
    code, output, messages = densitas("fit", FAITHFUL, "-o", "m.npz", *typed.split())
    assert (code, messages) == (0, "Wrote m.npz\n")
    assert "272" in output
    assert_allclose(ds.load("m.npz").logpdf(frame), meant(frame).logpdf(frame), rtol=1e-9)


def test_a_familys_parameters_come_with_standard_errors(densitas):
    result = json.loads(densitas("fit", FAITHFUL, "-m", "normal", "-c", "waiting", "--json")[1])
    waiting = table("faithful").waiting.to_numpy()
    assert result["parameters"] == pytest.approx({"mu": waiting.mean(), "sigma": waiting.std()})
    assert result["standard_errors"]["mu"] == pytest.approx(waiting.std() / 272**0.5)


def test_categories_are_read_as_text(densitas):
    arguments = "fit", DATA / "pima.csv", "-m", "categorical", "-c", "diabetes", "--json"
    result = json.loads(densitas(*arguments)[1])
    assert result["labels"] == ["neg", "pos"]
    assert result["parameters"]["p"] == pytest.approx([500 / 768, 268 / 768])


def test_a_matrix_is_read_row_by_row(densitas):
    matrices = ds.Wishart(5, [[2, 1], [1, 3]]).sample(30, rng=0)
    np.savetxt("t.csv", matrices.reshape(30, 4), delimiter=",")
    assert densitas("fit", "t.csv", "-m", "wishart", "-o", "m.npz")[0] == 0
    found = json.loads(densitas("score", "m.npz", "t.csv", "--json")[1])["results"]["logpdf"]
    assert_allclose(found, ds.Wishart.fit(matrices).logpdf(matrices))


def test_names_stay_text_on_the_terminal(densitas, tmp_path):
    (tmp_path / "t.csv").write_text("[/red]:smile:\x1b[2J,[b]t\n1,a\n2,b\n")
    _, output, messages = densitas("fit", "t.csv", "--bandwidth", "1")
    assert r"[/red]:smile:\x1b[2J" in output
    assert "'[b]t'" in messages


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["none.csv"], 1, "none.csv: No such file"),
        (["."], 1, "Is a directory"),
        ([FAITHFUL, "-c", "age"], 1, "no column 'age'"),
        ([FAITHFUL, "--kernel", "gausian"], 1, "Did you mean 'gaussian'"),
        ([FAITHFUL, "--bandwidth", "-1"], 1, "positive"),
        ([FAITHFUL, "--encoding", "nonsense"], 1, "unknown encoding"),
        ([FAITHFUL, "--plot", "none/a.png"], 1, "folder does not exist"),
        ([FAITHFUL, "--bandwidth", "1..2"], 2, "numbers"),
        ([FAITHFUL, "-c", "1", "--bandwidth", "0,5"], 2, "0.5"),
        ([FAITHFUL, "--plot", "a.csv"], 2, ".png"),
        ([FAITHFUL, "-o", "a.csv"], 2, ".npz"),
        ([FAITHFUL, "-m", "gama"], 2, "gamma?"),
        ([FAITHFUL, "-m", "gamma"], 2, "for one column"),
        ([FAITHFUL, "-m", "categorical"], 2, "must name"),
        ([FAITHFUL, "-m", "histogram", "--bandwidth", "2"], 2, "does not go with"),
        ([FAITHFUL, "--bounds", "0,1"], 2, "LOW:HIGH"),
        ([FAITHFUL, "--bounds", "0:", "--bounds", "1:"], 2, "twice"),
        ([FAITHFUL, "--period", "hour=24"], 2, "no column 'hour'"),
        ([FAITHFUL, "--bounds", "waiting=55:"], 1, "line 3, column 'waiting' has 54"),
        ([FAITHFUL, "-m", "poisson", "-c", "1"], 1, "line 2 has 3.6"),
        ([FAITHFUL, "-m", "wishart"], 1, "square matrix"),
    ],
)
def test_a_failure_is_a_message_and_an_exit_code(arguments, code, message, densitas):
    found, output, messages = densitas("fit", *arguments)
    assert (found, output) == (code, "")
    assert message in messages
    assert "Traceback" not in messages


@pytest.mark.parametrize("link", [None, os.symlink, os.link])
def test_the_input_is_never_overwritten(link, densitas, tmp_path):
    (source := tmp_path / "t.svg").write_text("x\n1\n2\n")
    if link:
        link(source, "other.svg")
    code, _, messages = densitas("fit", source, "--plot", "other.svg" if link else "t.svg")
    assert (code, source.read_text()) == (1, "x\n1\n2\n")
    assert "it is the input" in messages


@pytest.mark.parametrize(
    ("error", "code"),
    [(OSError("disk full"), 1), (KeyboardInterrupt, 130), (RuntimeError("Query interrupted"), 130)],
)
def test_a_failed_run_leaves_the_output_as_it_was(error, code, densitas, tmp_path, monkeypatch):
    def write_half(_figure, path, **_options):
        path.write_text("half")
        raise error

    monkeypatch.setattr(Figure, "savefig", write_half)
    (output := tmp_path / "old.png").write_text("old")
    arguments = "fit", FAITHFUL, "-c", "waiting", "--plot", output, "-o", "new.npz"
    assert densitas(*arguments)[:2] == (code, "")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("bounds", "cause"), [("500:800", "Every row lies outside"), ("5:1", "LOW below HIGH")]
)
def test_bounds_that_hold_no_row_save_no_model(bounds, cause, densitas, tmp_path):
    options = "-m", "histogram", "--bins", 3, "--bounds", bounds, "-o", "m.npz"
    code, _, messages = densitas("fit", FAITHFUL, *options)
    assert code
    assert cause in messages
    assert not (tmp_path / "m.npz").exists()
