import sys

import pytest

from densitas.cli import main


@pytest.fixture
def densitas(capsys, monkeypatch, tmp_path):
    """Run the command in this process, which is much quicker than starting another."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["densitas", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        return ending.value.code, *capsys.readouterr()

    return run
