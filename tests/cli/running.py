"""Ways to run the command and to read what it wrote."""

import io
import subprocess
import sys
from types import SimpleNamespace

import pandas as pd

from densitas.cli.tables import TextOptions, Wanted, open_table
from tests.tables import ROOT

FAITHFUL = ROOT / "examples" / "faithful.csv"


def python(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)


def parse(text, **options):
    return pd.read_csv(io.StringIO(text), **options)


def read_table(name, columns=(), weights=None, counts=None, **text):
    """The rows, with the reader's account of them."""
    with open_table(name, Wanted(columns, weights, counts), TextOptions(**text)) as reader:
        return SimpleNamespace(**reader.whole()._asdict(), **reader.account, notes=reader.notes)
