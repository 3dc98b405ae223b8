"""Print each row: our time, the fastest peer's, the ratio and our error."""

import argparse
import os
import re
import statistics
import sys
import warnings
from collections import defaultdict
from importlib import import_module
from pathlib import Path

from threadpoolctl import threadpool_info

from benchmarks import growth
from benchmarks.harness import measure

# Each suite is a module with `rows(options)`, which yields harness.Row values.
SUITES = sorted(path.stem for path in (Path(__file__).parent / "suites").glob("[a-z]*.py"))


def read_options():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "suites", nargs="*", help=f"any of {', '.join(SUITES)}, growth; default: all"
    )
    parser.add_argument("--only", default="", help="a regular expression for the rows' names")
    parser.add_argument("--data", type=Path, help="a folder with letter.csv and shuttle.csv")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--patience", type=float, default=2.0, help="seconds to spend on a peer")
    return parser.parse_args()


def show_time(seconds):
    for unit, scale in ("s", 1), ("ms", 1e3):
        if seconds * scale >= 1:
            return f"{seconds * scale:.3g} {unit}"
    return f"{seconds * 1e6:.3g} µs"


def show_ratio(ratio):
    return f"{ratio:,.0f}×" if ratio >= 100 else f"{ratio:.3g}×"


def show_target(ratio, target):
    return "" if target is None else f"{target:.3g}× {'met' if ratio >= target else 'MISSED'}"


def show(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def main():
    options = read_options()
    # Printing a peer's warnings would count against its time.
    warnings.filterwarnings("ignore", module="pandas|sklearn|statsmodels")
    show("Work", "densitas", "Fastest peer", "Ratio", "Target", "Error")
    show(*["---"] * 6)
    groups, wrong = defaultdict(list), 0
    for suite in [name for name in options.suites or SUITES if name != "growth"]:
        for row in import_module(f"benchmarks.suites.{suite}").rows(options):
            if not re.search(options.only, row.name):
                continue
            outcome = measure(row.prepare(), min(options.rounds, row.most_rounds), options.patience)
            has_peer = outcome.peer != "-"
            show(
                row.name + (f" ({outcome.note})" if outcome.note else ""),
                show_time(outcome.ours),
                f"{outcome.peer}, {show_time(outcome.theirs)}" if has_peer else "",
                show_ratio(outcome.ratio) if has_peer else "",
                show_target(outcome.ratio, row.target),
                f"{outcome.error:.1g}" + ("" if outcome.correct else " WRONG"),
            )
            wrong += not outcome.correct
            if row.group:
                groups[row.group, row.group_target].append(outcome.ratio)
    for (group, target), ratios in groups.items():
        mean = statistics.geometric_mean(ratios)
        show(f"{group}: geometric mean", "", "", show_ratio(mean), show_target(mean, target), "")
    if "growth" in options.suites or not options.suites:
        print()
        for cells in growth.lines(options):
            show(*cells)
    kernels = {pool["architecture"] for pool in threadpool_info() if "architecture" in pool}
    print(f"\n{os.cpu_count()} cores; BLAS kernels: {', '.join(sorted(kernels))}")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
