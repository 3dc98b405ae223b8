"""`densitas sample`."""

from pathlib import Path
from typing import Any

from click import IntRange, command, option

from densitas.cli import options
from densitas.cli.outputs import TABLES, Output, check_outputs
from densitas.cli.terminal import print_json, working

_VALUES_PER_BATCH = 2**21


@command(epilog=options.MODEL)
@options.model
@option("--rows", "-n", type=IntRange(0), default=10, help="How many to draw.")
@option("--seed", type=IntRange(0), help="The same seed draws the same rows.")
@options.rows_output
@options.as_json
def sample(model: Path, rows: int, seed: int | None, output: Path | None, as_json: bool) -> None:
    """Draw new rows from a saved density."""
    import numpy as np

    import densitas as ds
    from densitas.cli.results import sending_rows
    from densitas.cli.scoring import as_density
    from densitas.core.fitted import fitted_columns

    check_outputs([model], Output("--output", output, TABLES))
    loaded, rng = ds.load(model), np.random.default_rng(seed)
    density = as_density(loaded)
    names = list(fitted_columns(loaded) or density.columns or ())
    if len(set(names)) != density.dimension:
        names = [f"column {number + 1}" for number in range(density.dimension)]
    result: dict[str, Any] = {"rows": rows, "columns": names}
    step = _VALUES_PER_BATCH // density.dimension + 1
    with sending_rows(output, as_json, result) as writer:
        for start in range(0, max(rows, 1), step):
            with working("Drawing") as progress:
                progress(start, rows)
                count = min(step, rows - start)
                draws = np.asarray(density.sample(count, rng)).reshape(count, len(names))
            writer.add(dict(zip(names, map(_typed, draws.T), strict=True)))
    if as_json:
        print_json(result)


def _typed(column: Any) -> Any:
    """Draws from a mixed table are all objects. None stands for any label that was never seen."""
    import numpy as np

    if column.dtype != object:
        return column
    cells = column.tolist()
    if all(isinstance(cell, int | float) for cell in cells):
        return np.array(cells)
    return np.fromiter(("" if cell is None else cell for cell in cells), object, len(cells))
