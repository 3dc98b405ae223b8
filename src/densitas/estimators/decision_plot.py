"""`plot` for classifiers."""

import warnings
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from densitas._compute.arrays import Floats, Integers
from densitas.core.fitted import fitted_columns


class DecisionPlotMixin:
    """Gives a classifier `plot`. It needs `predict`, `classes_` and `_rows_to_plot`."""

    classes_: Any
    n_features_in_: int
    predict: Any

    def plot(self, ax: Any = None, **options: Any) -> Any:
        """Draw the decision regions of two columns on a Matplotlib Axes, and return it.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            The default is a new figure.
        points : bool
            Whether to mark the fitted rows. The default is True.
        limits, labels
            As for a density's `plot`.
        """
        from densitas.plotting.decisions import plot_decisions

        check_is_fitted(self, "classes_")
        if self.n_features_in_ != 2 or isinstance(self.classes_, list):
            raise ValueError(
                "plot needs a classifier of two columns and one column of labels, but X had "
                f"{self.n_features_in_}. Fit it to two columns."
            )
        fitted = self.classes_.tolist(), *self._rows_to_plot(), fitted_columns(self)
        return plot_decisions(self._decide, *fitted, ax, **options)

    def _rows_to_plot(self) -> tuple[Floats, Integers]:
        """N × 2 rows, fitted or typical, and each one's position in `classes_`."""
        raise NotImplementedError

    def _decide(self, points: Floats) -> Integers:
        with warnings.catch_warnings():
            # The grid's columns are in the fitted order, though they have no names.
            warnings.filterwarnings("ignore", "X does not have valid feature names")
            return np.searchsorted(self.classes_, self.predict(points))
