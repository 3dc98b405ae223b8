"""Every Python block of the manual runs. The blocks of one page share a namespace."""

import re
import shutil
import sys
import textwrap

import pytest

from tests.tables import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^( *)```python *\n(.*?)^\1```", re.MULTILINE | re.DOTALL)


def python_blocks(text):
    """Each block's code, padded so that a traceback gives its line on the page."""
    for block in BLOCK.finditer(text):
        yield "\n" * text.count("\n", 0, block.start(2)) + textwrap.dedent(block[2])


def run_page(page):
    namespace = {"__name__": "__main__"}
    for code in python_blocks(page.read_text(encoding="utf-8")):
        exec(compile(code, str(page), "exec"), namespace)


@pytest.fixture
def scratch_folder(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    yield tmp_path
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


@pytest.mark.usefixtures("scratch_folder")
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if "```python" in page.read_text(encoding="utf-8")],
    ids=lambda page: page.name,
)
def test_the_examples_on_a_page_run(page):
    run_page(page)


def test_a_failing_block_is_found_at_its_line(scratch_folder):
    page = scratch_folder / "page.md"
    page.write_text("```python\nzero = 0\n```\n\n- Then:\n  ```python\n  1 / zero\n  ```\n")
    with pytest.raises(ZeroDivisionError) as failure:
        run_page(page)
    assert failure.traceback[-1].lineno + 1 == 7
