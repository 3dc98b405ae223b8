"""A model that stays in pieces, one for each partition, and answers by merging theirs."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import dask

from densitas.distributed.graphs import Lazy, Merge, calls, fold, run, share


class Piece:
    """A partition's model. `place` is its share of the mass, or the position of its first row."""

    def __init__(self, model: Any, place: Any, size: int) -> None:
        self.model, self.place, self.size = model, place, size

    def __sizeof__(self) -> int:
        # By this Dask knows to move queries to the piece, and when to spill it to disk.
        return self.size


class Pieces(NamedTuple):
    """Each is built from its partition whenever it is needed, and so again after a worker dies."""

    each: list[Lazy]

    def ask(self, question: Callable[..., Any], merge: Merge, *arguments: Any) -> Any:
        """`question(piece, *arguments)` of every piece, merged now."""
        return self.ask_lazily(share(partial(_with_last, question, arguments)), merge).compute()

    def ask_lazily(self, question: Lazy, merge: Merge, *arguments: Any) -> Lazy:
        return fold(calls(run, ((question, piece, *arguments) for piece in self.each)), merge)

    def map(self, change: Callable[[Piece], Piece]) -> "Pieces":
        shared = share(change)
        return Pieces(calls(run, ((shared, piece) for piece in self.each)))

    def persist(self) -> "Pieces":
        return Pieces(list(dask.persist(*self.each)))


def has_changed(number: int) -> ValueError:
    return ValueError(
        f"Partition {number} of X has changed since it was fitted. Fit again, on a collection "
        "that gives the same rows every time."
    )


def _with_last(question: Callable[..., Any], arguments: tuple[Any, ...], piece: Piece) -> Any:
    return question(piece, *arguments)
