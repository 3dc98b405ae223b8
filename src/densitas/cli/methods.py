"""The ways of fitting that `--method` names."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import Any, ClassVar

import numpy as np
from click import BadParameter

import densitas as ds
from densitas.cli import settings
from densitas.cli.tables import Reader, Table, Wanted
from densitas.cli.tables.table import join
from densitas.cli.terminal import Progress, tell

# A histogram's rule sees every row up to this many values, and an even random share beyond.
MOST_VALUES_FOR_RULE = 2**23


class Method(ABC):
    takes: ClassVar[tuple[str, ...]]

    def wanted(self, columns: Sequence[str], weights: str | None, counts: str | None) -> Wanted:
        return Wanted(columns, weights, counts)

    @abstractmethod
    def fit(self, reader: Reader, progress: Progress) -> Any: ...


class Kernels(Method):
    takes = ("bounds", "bandwidth", "kernel", "boundary", "period", "adaptive")

    def __init__(self, bandwidth: str = "auto", bounds: Any = (), period: Any = (), **rest: Any):
        self._bandwidth, self._rest = settings.read_bandwidth(bandwidth), rest
        self._bounds, self._periods = settings.read_bounds(bounds), settings.read_periods(period)

    def fit(self, reader: Reader, progress: Progress) -> Any:
        table = read_whole(reader)
        if isinstance(self._bandwidth, list) and len(table.names) == 1:
            raise BadParameter("one column takes one number, such as 0.5", param_hint="--bandwidth")
        periods = settings.for_columns(self._periods, table.names, "--period")
        bounds = settings.for_columns(self._bounds, table.names, "--bounds")
        require_inside(table, {n: pair for n, pair in bounds.items() if n not in periods})
        domain: Any = {"bounds": bounds or None, "period": periods or None}
        return ds.kde(table.rows, self._bandwidth, **domain, **self._rest, **table.amounts)


class Neighbors(Method):
    takes = ("neighbors", "metric")

    def __init__(self, neighbors: Any = "auto", metric: str = "euclidean") -> None:
        self._k, self._metric = neighbors, metric

    def fit(self, reader: Reader, progress: Progress) -> Any:
        table = read_whole(reader)
        return ds.knn_density(table.rows, k=self._k, metric=self._metric, **table.amounts)


class Histograms(Method):
    takes = ("bounds", "bins", "prior")

    def __init__(self, bins: Any = (), bounds: Any = (), prior: float = 0.0) -> None:
        self._bins, self._bounds = settings.read_bins(bins), settings.read_bounds(bounds)
        self._prior = prior

    def fit(self, reader: Reader, progress: Progress) -> Any:
        if not (density := self._count(reader, progress)).sample_size:
            raise ValueError("Every row lies outside the edges. Widen --bounds or --bins.")
        return density

    def _count(self, reader: Reader, progress: Progress) -> Any:
        """A table too long to hold is read twice: for the edges, and then for the counts."""
        rng, share, held, extremes = np.random.default_rng(0), 1.0, list[Table](), []
        for table in _batches(reader, progress):
            if len(reader.source.parts) > 1:
                table = table.take(table.has_mass)
                ends = np.r_[table.values.argmin(axis=0), table.values.argmax(axis=0)]
                extremes.append(table.take(np.unique(ends)))
            held.append(table if share == 1 else table.take(rng.random(len(table.values)) < share))
            while len(held) > 1 and sum(one.values.size for one in held) > MOST_VALUES_FOR_RULE:
                share, held = share / 2, [t.take(rng.random(len(t.values)) < 0.5) for t in held]
        tell(*reader.notes)
        table = join(held if share == 1 else held + extremes)
        bins = settings.for_columns(self._bins, table.names, "--bins")
        limits = settings.for_columns(self._bounds, table.names, "--bounds")
        pilot = ds.histogram(table.rows, bins, range=limits, prior=self._prior, **table.amounts)
        if share == 1:
            return pilot
        held.clear()
        edges = dict(enumerate(pilot._axes))
        total: Any = sum(
            ds.histogram(table.rows, edges, **table.amounts) for table in _batches(reader, progress)
        )
        return ds.Histogram(pilot._axes, total._totals, pilot.prior, pilot.columns, pilot.rule)


class Families(Method):
    takes = ("given",)

    def __init__(self, name: str, given: str | None = None) -> None:
        self._name, self._given, self._takes_labels = name, given, _plain(name) == "categorical"
        if not any(_plain(name) == known.lower() for known in dir(ds)):
            _find_family(name, list(_METHODS))  # It says at once what was meant.

    @cached_property
    def _family(self) -> Any:
        """Not before the table is read: Numba, which every family imports, loads meanwhile."""
        from densitas.families.family import as_family

        kind = _find_family(self._name, list(_METHODS))
        if self._given is None:
            return as_family(kind)
        name, _, text = self._given.partition("=")
        labels = [label.strip() for label in text.split(",")]
        value = labels if self._takes_labels else settings.read_numbers(text, "--given")
        return kind.given(**{name.strip().lower(): value})

    def wanted(self, columns: Sequence[str], weights: str | None, counts: str | None) -> Wanted:
        if self._takes_labels:
            if not columns:
                raise BadParameter("must name the column of categories", param_hint="--columns")
            return Wanted(None, weights, counts, categories=columns)
        return Wanted(columns, weights, counts)

    def fit(self, reader: Reader, progress: Progress) -> Any:
        """By adding up each part's statistics, unless no statistics are sufficient."""
        tables = _batches(reader, progress)
        tables, family = chain([next(tables)], tables), self._family
        total: Any = 0
        if family._missing:
            table = join(list(tables))
            tell(*reader.notes)
            return family.fit(self._points(table), **table.amounts)
        for table in tables:
            total += family.statistics(self._points(table), **table.amounts)
        tell(*reader.notes)
        return family.fit(total)._labelled(columns=table.names or tuple(table.labels))

    def _points(self, table: Table) -> Any:
        names = table.names or tuple(table.labels)
        rank = 0 if self._takes_labels else self._family._blank._space.rank
        if not rank and len(names) > 1:
            raise BadParameter(
                f"{self._family} is for one column. Choose one of {', '.join(names[:12])}",
                param_hint="--columns",
            )
        points = table.labels[names[0]] if self._takes_labels else as_points(table.values, rank)
        if not (fits := self._family.supports(points) | ~table.has_mass).all():
            row = int(np.argmin(fits))
            value = points[row : row + 1].tolist()[0]
            raise ValueError(
                f"{table.place(row)} has {value!r:.80}, which {self._family} does not allow. "
                "Correct that row, or choose another --method."
            )
        return points if rank == 2 or self._takes_labels else table.rows


_METHODS: dict[str, Any] = {"kde": Kernels, "histogram": Histograms, "knn": Neighbors}


def as_points(values: Any, rank: int) -> Any:
    """Rows as numbers, vectors or, read row by row, square matrices."""
    side = math.isqrt(values.shape[1])
    if rank == 2 and side * side != values.shape[1]:
        raise ValueError(f"A square matrix has 4, 9, 16, … entries, not {values.shape[1]}.")
    return values.reshape(len(values), *[(), values.shape[1:], (side, side)][rank])


def choose_method(name: str, **options: Any) -> Method:
    """`options` that are None, False or empty were not given."""
    given = {key: it for key, it in options.items() if it is not False and it not in (None, ())}
    kind = _METHODS.get(name.lower(), Families)
    family = [name] if kind is Families else []
    if stray := [option for option in given if option not in kind.takes]:
        raise BadParameter(f"does not go with --method {name}", param_hint=f"--{stray[0]}")
    return kind(*family, **given)


def find_candidate(name: str) -> Any:
    """One of `compare`'s, under the name that `fit` or the ranking gives it."""
    spelling = name.lower().replace("-", " ").replace("kde", "kernel")
    if spelling in ("histogram", "kernel", "bounded kernel", "adaptive kernel"):
        return spelling
    return _find_family(name, ["histogram", "kde", "bounded-kde", "adaptive-kde"], "--candidates")


def _plain(typed: str) -> str:
    return typed.lower().replace("-", "").replace("_", "")


def _find_family(typed: str, others: list[str], option: str = "--method") -> Any:
    spelling = _plain(typed)
    names = [name for name in dir(ds) if name.lower() == spelling]
    if not (families := _families(names)):
        import difflib

        known = others + [family.__name__ for family in _families(dir(ds))]
        close = difflib.get_close_matches(spelling, [name.lower() for name in known], n=1)
        hint = f". Did you mean {close[0]}?" if close else ""
        raise BadParameter(f"must be one of {', '.join(known)}{hint}", param_hint=option)
    return families[0]


def _families(names: list[str]) -> list[Any]:
    kinds = [getattr(ds, name) for name in names]
    return [kind for kind in kinds if hasattr(kind, "_whole") and kind is not ds.CustomFamily]


def read_whole(reader: Reader) -> Table:
    table = reader.whole()
    tell(*reader.notes)
    return table


def require_inside(table: Table, bounds: dict[int, Any]) -> None:
    for column, (low, high) in bounds.items():
        values = table.values[:, column]
        low, high = -math.inf if low is None else low, math.inf if high is None else high
        if (outside := ((values < low) | (values > high)) & table.has_mass).any():
            row = int(outside.argmax())
            raise ValueError(
                f"{table.place(row)}, column {table.names[column]!r} has {values[row]:.15g}, "
                f"outside --bounds {low:g}:{high:g}. Correct that row, or widen them."
            )


def _batches(reader: Reader, progress: Progress) -> Iterator[Table]:
    """The parts that have any row of positive mass."""
    found = False
    for done, table in enumerate(reader.batches(), 1):
        if table.has_mass.any():
            found = True
            yield table
        progress(done, len(reader.source.parts) + 0.5)
    if not found:
        raise ValueError("Every row has a weight or a count of zero, so no row is left.")
