"""The library in other processes and threads, and its disk cache."""

import multiprocessing
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import densitas as ds
from densitas._compute import jit
from densitas._compute.pool import parallel_map, thread_count

X = np.random.default_rng(0).normal(size=(20_000, 2))


def threaded_job(_=None):
    with ds.threads(2):
        return ds.kde(X, 0.1).logpdf(X)


def run_python(code, **environment):
    command = [sys.executable, "-c", code]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_call_after_fork():
    expected = threaded_job()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(threaded_job).get(timeout=120), expected)


def test_calls_from_several_threads():
    with ThreadPoolExecutor(3) as pool:
        for result in pool.map(threaded_job, range(6)):
            assert_array_equal(result, threaded_job())


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, densitas; print({'numpy', 'numba', 'scipy', 'sklearn'} & set(sys.modules))"
    assert run_python(code).strip() == "set()"


def test_every_public_name_resolves():
    for name in ds.__all__:
        assert getattr(ds, name).__name__ == name
    with pytest.raises(AttributeError, match="kdee"):
        _ = ds.kdee


def test_a_second_process_compiles_nothing_and_sets_up_no_compiler():
    code = """
import sys, numba, numpy as np, densitas as ds
from numba.core import event
X = np.random.default_rng(0).standard_t(3, size=(30_000, 2))
with event.install_recorder("numba:compile") as compiled:
    ds.kde(X).logpdf(X), ds.kde(X[:, 0]).grid(), ds.kde(X, 0.2, kernel="cosine").logpdf(X)
print(len(compiled.buffer), "numba.np.linalg" in sys.modules)
# Code that was loaded and code that is compiled afterwards share one runtime.
print(numba.njit(lambda x: (x + 1)[1])(np.arange(3)))
"""
    run_python(code)
    assert run_python(code).split() == ["0", "False", "2"]


def test_it_runs_on_a_plain_processor_with_no_writable_cache():
    code = """
import numba.core.caching as caching
def refuse(self):
    raise PermissionError
caching._CacheLocator.ensure_cache_path = refuse
import numpy as np, densitas as ds
X = np.random.default_rng(0).standard_t(3, size=(20_000, 2))
print(*ds.kde(X, 0.2).logpdf(X)[::100])
"""
    logs = np.array(run_python(code, NUMBA_CPU_NAME="generic").split(), float)
    rows = np.random.default_rng(0).standard_t(3, size=(20_000, 2))
    np.testing.assert_allclose(logs, ds.kde(rows, 0.2, rtol=0).logpdf(rows[::100]), atol=1e-6)


def test_the_cache_notices_a_change_in_a_helper_two_imports_away(tmp_path, monkeypatch):
    monkeypatch.setattr(jit, "_SOURCE_ROOT", tmp_path)
    (package := tmp_path / "densitas").mkdir()
    (package / "a.py").write_text("from densitas.b import f\n")
    (package / "b.py").write_text("from densitas.c import g\n")
    digests = set()
    for source in "g = 1", "g = 2":
        (package / "c.py").write_text(source)
        jit._source_digest.cache_clear()
        jit._read_module.cache_clear()
        digests.add(jit._source_digest(package / "a.py"))
    assert len(digests) == 2


def test_thread_limits(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert set(parallel_map(lambda _: threading.get_ident(), range(50))) == {threading.get_ident()}
    with ds.threads(2):
        assert thread_count() == 2
        meeting = threading.Barrier(2, timeout=60)
        assert sorted(parallel_map(lambda _: meeting.wait(), range(2))) == [0, 1]
    with pytest.raises(ValueError, match="whole number"), ds.threads(0):
        pass


def test_an_interrupt_stops_the_remaining_tasks():
    started = []

    def task(number):
        started.append(number)
        if number == 3:
            raise KeyboardInterrupt
        threading.Event().wait(0.001)

    with ds.threads(2), pytest.raises(KeyboardInterrupt):
        parallel_map(task, range(100_000))
    assert len(started) < 50_000
