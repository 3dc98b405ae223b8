"""Marginals and conditionals of shares or counts that add up to a fixed total."""

from typing import Any

from densitas.core.density import Density
from densitas.families.distribution import Distribution
from densitas.families.parts import Leading, Scaled
from densitas.storage.record import Codec, Record, exactly, listed

_WHOLES = ("Dirichlet", "DirichletMultinomial", "Multinomial")


def _write_leading(density: Leading) -> dict[str, Any]:
    return {"whole": density._whole, "columns": listed(density.columns)}


def _read_leading(record: Record) -> Leading:
    whole = record.value("whole", Distribution)
    fits = type(whole).__name__ in _WHOLES and not whole.batch_shape and whole.dimension > 2
    record.require(fits, "whole", "be one density of three or more shares or counts")
    return Leading(whole, record.columns(whole.dimension - 1))


def _write_scaled(density: Scaled) -> dict[str, Any]:
    scale = float(density._scale)
    return {"shares": density._shares, "scale": scale, "columns": listed(density.columns)}


def _read_scaled(record: Record) -> Scaled:
    shares = record.value("shares", Density)
    return Scaled(shares, record.number("scale", positive=True), record.columns(shares.dimension))


CODECS = [
    Codec("leading-parts", exactly(Leading), _write_leading, _read_leading),
    Codec("scaled-shares", exactly(Scaled), _write_scaled, _read_scaled),
]
