"""The manual lists what exists, and its example script draws what it says."""

import re
import runpy
import sys

import matplotlib.pyplot as plt
import numpy as np

import densitas as ds
from tests.tables import ROOT


def test_the_reference_lists_every_public_name_once():
    page = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    assert sorted(re.findall(r"^::: densitas\.(\w+)$", page, re.MULTILINE)) == ds.__all__


def test_the_readme_links_to_every_page_and_to_nothing_missing():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    linked = {ROOT / target for target in re.findall(r'(?:\]\(|src=")([^)"#:]+)[)"#]', readme)}
    assert set((ROOT / "docs").glob("*.md")) - linked == set()
    assert [path for path in linked if not path.exists()] == []


def test_bishops_figures_grow_smoother_from_panel_to_panel(tmp_path, monkeypatch):
    plt.close("all")
    monkeypatch.setattr(sys, "argv", ["bishop.py", str(tmp_path)])
    runpy.run_path(str(ROOT / "examples/bishop.py"), run_name="__main__")
    *estimates, regions = map(plt.figure, plt.get_fignums())
    plt.close("all")

    assert len(list(tmp_path.glob("bishop-*.png"))) == 4
    assert [ax.get_title() for ax in regions.axes] == ["K = 1", "K = 3", "K = 31"]
    assert len(estimates) == 3
    for figure in estimates:
        rough, middling, smooth = (np.abs(np.diff(heights(ax))).sum() for ax in figure.axes)
        assert rough > middling > smooth > 0


def heights(ax):
    """Of the estimate, which is drawn before the true density."""
    return ax.lines[0].get_ydata()
