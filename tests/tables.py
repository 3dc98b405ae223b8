"""The real tables that the tests read; data/README.md credits them."""

import json
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).parents[1]
DATA = ROOT / "tests" / "data"
R_VALUES = json.loads((DATA / "r_values.json").read_text())


def table(name):
    (path,) = [*DATA.glob(f"{name}.csv*"), *(ROOT / "examples").glob(f"{name}.csv")]
    return pd.read_csv(path)
