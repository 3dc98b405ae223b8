"""What every search method is given, and what it must do."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from densitas._compute.arrays import Floats, Integers
from densitas.neighbors.collecting import Found
from densitas.neighbors.metrics import Table
from densitas.neighbors.ranking import Ranker


class Points(NamedTuple):
    """The points to search. In `located`, the plain `norm` bounds the ranker's key from below."""

    located: Table
    norm: int
    ranker: Ranker


class Searcher(ABC):
    """One method's structure over the points. It may be used from several threads at once."""

    @abstractmethod
    def collect(self, queries: Floats, located: Floats, found: Found) -> None:
        """Offer `found` every point that a lower bound does not rule out."""

    @abstractmethod
    def batch_size(self, queries: int, k: int) -> int:
        """How many queries to give `collect` at once: enough to pay, yet well under a second."""

    def order(self, located: Table) -> Integers | None:
        """An order of the queries that keeps the cache warm, if there is one worth finding."""
        return None
