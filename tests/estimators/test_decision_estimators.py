"""The classifier, the product and the detector as citizens of scikit-learn."""

import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import densitas as ds

pytestmark = pytest.mark.filterwarnings("ignore:.*rows are too few")


@parametrize_with_checks(
    [
        ds.BayesClassifier(),
        ds.BayesClassifier(ds.IndependentDensity()),
        ds.BayesClassifier(ds.KernelDensity(bandwidth=1.0)),
        ds.IndependentDensity(),
        ds.DensityOutlierDetector(),
    ]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)
