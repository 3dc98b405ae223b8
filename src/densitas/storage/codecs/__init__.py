"""Every tag of the format, and the module of this package that reads and writes it.

A file can reach no constructor but through this table. A released tag or field keeps its meaning
for ever: when a class changes, its codec changes with it, and the file does not.
"""

from functools import cache
from importlib import import_module
from typing import Any

from densitas.storage.record import Codec, unknown

# The modules are named after the layers, and load on first use.
TAGS = {
    "values": (
        *("tuple", "set", "dict", "range", "objects", "scalar", "bytes", "decimal", "fraction"),
        *("uuid", "date", "time", "datetime", "timedelta", "random-generator"),
    ),
    "pandas": ("timestamp", "duration", "interval", "period", "series", "frame"),
    "core": ("conditional",),
    "families": ("family", "distribution", "statistics", "leading-parts", "scaled-shares"),
    "bayes": ("conjugate", "natural-prior", "predictive-mixture"),
    "neighbors": ("neighbor-density", "neighbor-index"),
    "histograms": ("histogram",),
    "kernels": ("kernel-estimate", "named-kernel", "polynomial-kernel", "tabulated-kernel"),
    "decisions": ("product", "count-estimate"),
    "estimators": (
        *("KernelDensity", "HistogramDensity", "KNeighborsDensity", "ParametricDensity"),
        *(
            "KNeighborsClassifier",
            "IndependentDensity",
            "BayesClassifier",
            "DensityOutlierDetector",
        ),
    ),
}
_MODULE_OF = {tag: module for module, tags in TAGS.items() for tag in tags}


def codec_named(tag: str) -> Codec:
    if tag not in _MODULE_OF:
        raise unknown(f"an object of type {tag!r:.60}")
    return _codecs(_MODULE_OF[tag])[tag]


def codec_for(value: Any) -> Codec:
    kind = value if isinstance(value, type) else type(value)
    for module in _modules_for(kind):
        for codec in _codecs(module).values():
            if codec.takes(value):
                return codec
    name = getattr(value, "__name__", kind.__name__)
    raise TypeError(
        f"Cannot save {name}: a model file holds densitas's own models and plain values, and no "
        "code. Use a built-in in its place, or pickle the model."
    )


@cache
def _codecs(module: str) -> dict[str, Codec]:
    return {codec.tag: codec for codec in import_module(f"{__name__}.{module}").CODECS}


@cache
def _modules_for(kind: type) -> list[str]:
    """Those of the layers that define the class and its bases, nearest first."""
    homes = (base.__module__.removeprefix("densitas.").partition(".")[0] for base in kind.__mro__)
    return [home for home in dict.fromkeys([*homes, "values"]) if home in TAGS]
