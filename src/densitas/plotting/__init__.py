"""Pictures of densities, on Matplotlib."""

from importlib.util import find_spec

if find_spec("matplotlib") is None:
    raise ModuleNotFoundError(
        'Plots need Matplotlib. In the project\'s folder, run: pip install ".[plot]"',
        name="matplotlib",
    )

from densitas.plotting.figures import plot_density

__all__ = ["plot_density"]
