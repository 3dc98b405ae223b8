"""Every command in the manual's page on the command line runs."""

import io
import re
import shlex
import shutil
import sys

from tests.tables import ROOT


def test_the_commands_on_the_page_run_in_order(densitas, tmp_path, monkeypatch):
    for folder in "examples", "tests/data":
        shutil.copytree(ROOT / folder, tmp_path / folder)
    page = (ROOT / "docs/command-line.md").read_text(encoding="utf-8")
    lines = "".join(re.findall(r"^```sh\n(.*?)^```", page, re.MULTILINE | re.DOTALL)).splitlines()
    assert lines
    for line in lines:
        printed = ""
        for command in line.split(" | "):
            piped = io.BufferedReader(io.BytesIO(printed.encode()))
            monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(piped))
            program, *arguments = shlex.split(command)
            code, printed, messages = densitas(*arguments)
            assert (program, code) == ("densitas", 0), f"{line}\n{messages}"
