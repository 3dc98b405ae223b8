import sys

import pytest

from densitas import cli


@pytest.fixture
def densitas(capsys, monkeypatch, tmp_path):
    """Run the command in this process, which is much quicker than starting another."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["densitas", *map(str, arguments)])
        return cli.run(), *capsys.readouterr()

    return run
