"""Recognising Dask collections without importing Dask, and the door to the code that uses it."""

import sys
from typing import Any


def is_partitioned(data: object) -> bool:
    """Whether `data` is a Dask collection. Nobody can hold one before Dask is imported."""
    dask = sys.modules.get("dask")
    return dask is not None and hasattr(data, "__dask_graph__") and dask.is_dask_collection(data)


def on_partitions() -> Any:
    """`densitas.distributed`, loaded on first use."""
    import densitas.distributed

    return densitas.distributed


def refuse_partitioned(data: object, name: str) -> None:
    """NumPy would gather every partition without a word."""
    if is_partitioned(data):
        raise TypeError(
            f"{name} is a Dask collection, which this call cannot use partition by partition. "
            "If it fits in memory, gather it first with .compute()."
        )
