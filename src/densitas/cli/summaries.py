"""What was fitted and chosen: as a JSON object, and in words."""

from typing import Any

import numpy as np

from densitas.cli.terminal import aligned

Result = dict[str, Any]
Facts = dict[str, Any]

_WIDEST_MATRIX_SHOWN = 6
_MOST_LINES = 20


def describe(density: Any, account: dict[str, Any]) -> tuple[Result, Facts]:
    kinds = {"KernelEstimate": _kernels, "Histogram": _histogram, "NeighborDensity": _neighbors}
    names = list(density.columns or ())
    title, result, details = kinds.get(type(density).__name__, _family)(density, names)
    size = getattr(density, "sample_size", None)
    facts = {"Fitted": title, "Columns": ", ".join(names), "Rows": f"{account['rows']:,}"}
    if size is not None and size != account["rows"]:
        facts["Sample size"] = f"{size:,.1f}".removesuffix(".0")
    return result | {"columns": names, "sample_size": size} | account, facts | details


def _kernels(density: Any, names: list[str]) -> tuple[str, Result, Facts]:
    bandwidth, is_adaptive = density.bandwidth, density.factors is not None
    sides = dict(zip(names, density._mixture.domain, strict=True))
    sides = {name: side for name, side in sides.items() if side.kind != "free"}
    result = {
        "method": "kde",
        "kernel": density.kernel.name,
        "bandwidth": bandwidth,
        "rule": density.rule,
        "adaptive": is_adaptive,
        "bounds": {name: [side.low, side.high] for name, side in sides.items()},
        "boundary": {name: side.kind for name, side in sides.items()},
    }
    is_matrix = np.ndim(bandwidth) == 2
    widths = np.sqrt(np.diag(bandwidth)) if is_matrix else np.broadcast_to(bandwidth, len(names))
    facts: Facts = {"Bandwidth": []}
    for name, width in zip(names, widths, strict=True):
        is_stretched = name in sides and sides[name].kind == "transform"
        facts["Bandwidth"].append(f"{width:<9.4g} along {'transformed ' * is_stretched}{name}")
    if is_matrix and len(names) <= _WIDEST_MATRIX_SHOWN:
        facts["Matrix H"] = aligned([[f"{cell:.4g}" for cell in row] for row in bandwidth])
    facts["Chosen by"] = density.rule or "you, with --bandwidth"
    if sides:
        facts["Range"] = [f"{n} from {s.low:g} to {s.high:g}: {s.kind}" for n, s in sides.items()]
    title = f"{'adaptive ' * is_adaptive}kernel density estimate, {density.kernel.name} kernel"
    return title, result, facts


def _histogram(density: Any, names: list[str]) -> tuple[str, Result, Facts]:
    axes = [density.edges] if density.dimension == 1 else density.edges
    result = {
        "method": "histogram",
        "edges": axes,
        "counts": density.counts,
        "outside": density.outside,
        "prior": density.prior,
        "rule": density.rule,
    }
    facts = {
        "Bins": [
            f"{len(edges) - 1:<6} from {edges[0]:.6g} to {edges[-1]:.6g} along {name}"
            for name, edges in zip(names, axes, strict=True)
        ],
        "Chosen by": density.rule or "you, with --bins",
    }
    if density.outside:
        facts["Outside"] = f"{density.outside:,.10g}, left out of the density"
    return "histogram", result, facts


def _neighbors(density: Any, _names: list[str]) -> tuple[str, Result, Facts]:
    metric = density._places.search.metric.name
    result = {"method": "knn", "k": density.k, "metric": metric}
    facts = {"Neighbours": f"{density.k:,}", "Metric": metric}
    return "nearest-neighbour estimate, which does not integrate to 1", result, facts


def _family(density: Any, _names: list[str]) -> tuple[str, Result, Facts]:
    is_fitted = getattr(density, "sample_size", None) is not None
    errors, labels = density.standard_errors if is_fitted else {}, getattr(density, "labels", None)
    result = {"method": density._name(), "parameters": density.parameters}
    result |= {"standard_errors": errors} | ({} if labels is None else {"labels": labels})
    facts = {}
    for name, values in density.parameters.items():
        if np.ndim(values) == 2:
            lines = aligned([[f"{cell:.6g}" for cell in row] for row in values])
        else:
            lines = [f"{value:.6g}" for value in np.atleast_1d(values)]
            if name in errors:
                pairs = zip(lines, np.atleast_1d(errors[name]), strict=True)
                lines = [f"{line} ± {error:.2g}" for line, error in pairs]
            if labels is not None:
                lines = aligned(list(zip(labels, lines, strict=True)))
        hidden = len(lines) - _MOST_LINES
        facts[name] = lines[:_MOST_LINES] + [f"and {hidden:,} more; see --json"] * (hidden > 0)
    return density._name(), result, facts
