"""What a benchmark row is, and how it is timed."""

import math
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

# A peer's idle threads spin for a moment after a call, and would slow whoever runs next.
SETTLE_SECONDS = 0.05
SHORTEST_TIMING = 0.02


@dataclass
class Contest:
    """Calls that do the same job on the same data, fit or build included."""

    ours: Callable[[], Any]
    peers: dict[str, Callable[[], Any]]
    # Our result's distance from the naive answer, and the most that is allowed.
    error: Callable[[Any], float]
    tolerance: float
    note: Callable[[Any], str] = field(default=lambda _: "")


@dataclass
class Row:
    """`prepare` makes the data, only if the row is selected. `target` is a ratio to reach."""

    name: str
    target: float | None
    prepare: Callable[[], Contest]
    # Rows that share a group are held to `group_target` on geometric mean.
    group: str | None = None
    group_target: float | None = None
    most_rounds: float = math.inf


@dataclass
class Outcome:
    ours: float
    peer: str
    theirs: float
    error: float
    correct: bool
    note: str

    @property
    def ratio(self):
        return self.theirs / self.ours


def seconds_per_call(call, repeats=1):
    time.sleep(SETTLE_SECONDS)
    start = time.perf_counter()
    for _ in range(repeats):
        call()
    return (time.perf_counter() - start) / repeats


def first_timing(call):
    """A call that had to import something was not warm, and is timed again."""
    modules = len(sys.modules)
    seconds = seconds_per_call(call)
    return seconds if len(sys.modules) == modules else seconds_per_call(call)


def measure(contest, rounds, patience):
    """The best of `rounds` alternating warm runs. A peer stops once it has used `patience` s."""
    result = contest.ours()
    error = contest.error(result)
    calls = {"": contest.ours, **contest.peers}
    best = {name: first_timing(call) for name, call in calls.items()}
    for done in range(1, rounds + 1):
        fastest_peer = min((best[name] for name in contest.peers), default=math.nan)
        for name, call in calls.items():
            hopeless = done > 1 and best[name] > 3 * fastest_peer
            if name and (hopeless or best[name] * done > patience):
                continue
            repeats = math.ceil(SHORTEST_TIMING / best[name])
            best[name] = min(best[name], seconds_per_call(call, repeats))
    peer = min(contest.peers, key=best.get, default="-")
    theirs = best[peer] if contest.peers else math.nan
    return Outcome(best[""], peer, theirs, error, error <= contest.tolerance, contest.note(result))
