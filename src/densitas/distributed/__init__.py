"""What the entry points do when they are handed a Dask collection. docs/scale.md has the rules."""

from densitas.distributed.estimators import fit_estimator, predict, score_samples
from densitas.distributed.families import fit_family, statistics, update
from densitas.distributed.histograms import histogram
from densitas.distributed.kernel_fit import kde
from densitas.distributed.neighbors import PartitionedIndex
from densitas.distributed.queries import logpdf

__all__ = [
    "PartitionedIndex",
    "fit_estimator",
    "fit_family",
    "histogram",
    "kde",
    "logpdf",
    "predict",
    "score_samples",
    "statistics",
    "update",
]
