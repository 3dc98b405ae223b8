"""Past each size in docs/limits.md comes a quick, clear refusal, with little memory to hand.

One process, started from this file, makes all the calls under a cap on its memory.
"""

import json
import os
import re
import subprocess
import sys
import time

import numpy as np
import pytest

import densitas as ds

SPARE_BYTES = 2**29
# Of processor time, so that a busy machine does not matter. It is less than any of the jobs needs.
MOST_SECONDS = 5

line = np.random.default_rng(0).normal(size=50_000)
wide = np.random.default_rng(0).normal(size=(3, 100_000))
RESULT, MATRIX, GRID = "limit is 2,147,483,648", "limit is 16,384 a side", "limit is 16,777,216"

REFUSED = {
    "kernel sample": (lambda: ds.kde(line, 1).sample(2**31 + 1), RESULT),
    "family sample": (lambda: ds.Normal(line, 1).sample(50_000), RESULT),
    "batch logpdf": (lambda: ds.Normal(line, 1).logpdf(line[:, None]), RESULT),
    "K × queries": (lambda: ds.NeighborIndex(line).query(line, 30_000), RESULT),
    "radius that holds everything": (lambda: ds.NeighborIndex(line).query_radius(line, 99), RESULT),
    "u(x) of many rows": (lambda: ds.MultivariateNormal.sufficient(wide.reshape(30, -1)), RESULT),
    "grid": (lambda: ds.kde(wide.T[:, :2], 1).grid(4097), GRID),
    "grid of a wide table": (lambda: ds.kde(wide[:, :5000], 1).grid(), "about 1e12041.*" + GRID),
    "cell averages": (lambda: ds.kde(np.eye(8), 1).grid(4), "limit is 134,217,728"),
    "band": (lambda: ds.kde(line, 1).band(size=4097), "limit is 4,096"),
    "bins": (lambda: ds.histogram(line, 2**26 + 1), "limit is 67,108,864"),
    "cells": (lambda: ds.histogram(wide[:, :5000], 10), "about 1e5000.*limit is 67,108,864"),
    "normal fit": (lambda: ds.MultivariateNormal.fit(wide), MATRIX),
    "normal of one variance": (lambda: ds.MultivariateNormal(wide[0], 1.0), MATRIX),
    "conjugate update": (lambda: ds.Conjugate(ds.MultivariateNormal).update(wide), MATRIX),
    "family covariance": (lambda: ds.DiagonalNormal.fit(wide).covariance(), MATRIX),
    "Fisher information": (lambda: ds.IsotropicNormal(wide[0], 1.0).fisher(), MATRIX),
    "covariance of a matrix": (lambda: ds.Wishart(200, np.eye(129)).covariance(), MATRIX),
    "kernel covariance": (lambda: ds.kde(wide[:, :16_385], 1).covariance(), MATRIX),
    "keep_variance": (lambda: ds.kde(wide, 1).sample(keep_variance=True), MATRIX),
    "Mahalanobis": (lambda: ds.NeighborIndex(wide, metric="mahalanobis"), MATRIX),
    "gradient": (lambda: ds.kde(wide[:, :4097], 1).gradient(wide[0, :4097]), "limit is 67,108,864"),
    "scott": (lambda: ds.kde(wide[:, :4097], "scott"), GRID),
    "plugin": (lambda: ds.kde(wide[:, :17], "plugin"), "at most 16 "),
    "folds": (lambda: ds.kde([0.5], 1e4, kernel="tophat", period=1).pdf(0), "16,384"),
    "prototypes": (lambda: ds.NeighborIndex(line, prototypes=4097), "at most 4,096"),
}
# These need no matrix. Each gives the distance from the right answer.
ANSWERED = {
    "kernel mean": lambda: ds.kde(wide, 1).mean() - wide.mean(axis=0),
    "kernel variance": lambda: ds.kde(wide, 1).variance() - wide.var(axis=0) - 1,
    "diagonal fit": lambda: ds.DiagonalNormal.fit(wide).variance() - wide.var(axis=0),
    "isotropic expectation": lambda: ds.IsotropicNormal(wide[0], 1).expectation[:-1] - wide[0],
    "search": lambda: ds.NeighborIndex(wide).query(wide, 1)[1][:, 0] - np.arange(3),
}


def attempt(call):
    start = time.process_time()
    try:
        outcome = float(np.abs(call()).max())
    except Exception as error:
        outcome = f"{type(error).__name__}: {error}"
    return outcome, time.process_time() - start


def attempt_all_under_a_cap():
    import resource

    # Libraries reserve memory as they load, and compiling is no part of a refusal's time.
    for warm_up in (
        lambda: ds.NeighborIndex(line).count_within(line, 99),
        lambda: ds.kde(wide, 1),
        lambda: ds.Wishart(3, np.eye(2)),
        lambda: ds.kde(np.eye(2), 1, period=9).grid(4),
    ):
        warm_up()
    with open("/proc/self/status") as status:
        cap = 1024 * int(re.search(r"VmData:\s*(\d+)", status.read())[1]) + SPARE_BYTES
    resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
    calls = {name: call for name, (call, _) in REFUSED.items()} | ANSWERED
    calls["cap"] = lambda: np.empty(SPARE_BYTES // 4)
    print(json.dumps({name: attempt(call) for name, call in calls.items()}))


@pytest.fixture(scope="module")
def outcomes():
    if sys.platform != "linux":
        pytest.skip("Only Linux enforces the cap.")
    # Each thread's stack and buffers count against the cap.
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-P", __file__]
    return json.loads(subprocess.check_output(command, env=environment, timeout=400))


def test_the_cap_is_in_force(outcomes):
    assert outcomes["cap"][0].startswith("MemoryError")


@pytest.mark.parametrize("name", REFUSED)
def test_a_call_past_a_limit_is_refused_quickly(outcomes, name):
    outcome, seconds = outcomes[name]
    assert re.match(f"ValueError: .*{REFUSED[name][1]}", str(outcome))
    assert seconds < MOST_SECONDS


@pytest.mark.parametrize("name", ANSWERED)
def test_a_wide_table_is_answered_where_no_matrix_is_needed(outcomes, name):
    assert outcomes[name][0] == pytest.approx(0, abs=1e-9)


if __name__ == "__main__":
    attempt_all_under_a_cap()
