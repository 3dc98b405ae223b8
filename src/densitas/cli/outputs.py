"""Output files are checked before any work, and never take the place of an input."""

import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from click import BadParameter

from densitas.cli.terminal import print_facts, print_json, tell, working

PICTURES = (".png", ".pdf", ".svg", ".eps", ".jpg", ".jpeg", ".tif", ".tiff", ".webp")
TABLES = (".csv", ".tsv", ".txt", ".parquet")
MODELS = (".npz",)


class Output(NamedTuple):
    option: str
    path: Path | None
    suffixes: tuple[str, ...]


def check_outputs(inputs: Sequence[Any], *outputs: Output) -> None:
    for option, path, suffixes in outputs:
        if path is None:
            continue
        from densitas.storage.atomic import check_writable

        check_writable(path)
        for name in filter(None, inputs if path.exists() else ()):
            if os.path.samestat(path.stat(), os.stat(sys.stdin.fileno() if name == "-" else name)):
                raise ValueError(f"Will not write {path}: it is the input. Choose another name.")
        if path.suffix.lower() not in suffixes:
            raise BadParameter(f"must end in one of {' '.join(suffixes)}", param_hint=option)


def write_model(model: Any, output: Path | None, plot: Path | None = None) -> None:
    """The picture is put in place last, so that a failure of either leaves both as they were."""
    if plot is None:
        if output is not None:
            model.save(output)
    else:
        from densitas.plotting.figures import save_plot
        from densitas.storage.atomic import replacing

        with working("Drawing"), replacing(plot) as draft:
            save_plot(model, draft)
            if output is not None:
                model.save(output)
    for path in filter(None, (output, plot)):
        tell(f"Wrote {path}")


def print_result(result: Mapping[str, Any], facts: Mapping[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(result)
    else:
        print_facts(facts)
