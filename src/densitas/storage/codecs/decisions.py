"""Products of densities, and kernel estimates of whole numbers."""

from typing import Any

from densitas.core.density import Density
from densitas.decisions.counts import CountEstimate
from densitas.decisions.product import ProductDensity
from densitas.kernels.estimate import KernelEstimate
from densitas.storage.record import Codec, Record, exactly, listed

# The normaliser is a sum over twenty bandwidths of whole numbers.
_WIDEST_BANDWIDTH = 2**20


def _write_product(product: ProductDensity) -> dict[str, Any]:
    parts = [{"positions": list(at), "density": density} for at, density in product.parts]
    return {"columns": listed(product.columns), "parts": parts}


def _read_product(record: Record) -> ProductDensity:
    parts = [(p.each("positions", int), p.value("density", Density)) for p in record.parts("parts")]
    return ProductDensity(parts, record.columns(None))


def _read_counts(record: Record) -> CountEstimate:
    smooth = record.value("smooth", KernelEstimate)
    fits = smooth.dimension == 1 and smooth.bandwidth <= _WIDEST_BANDWIDTH
    record.require(fits, "smooth", f"have one column, and a bandwidth up to {_WIDEST_BANDWIDTH:,}")
    return CountEstimate(smooth)


CODECS = [
    Codec("product", exactly(ProductDensity), _write_product, _read_product),
    Codec(
        "count-estimate",
        exactly(CountEstimate),
        lambda density: {"smooth": density.smooth},
        _read_counts,
    ),
]
