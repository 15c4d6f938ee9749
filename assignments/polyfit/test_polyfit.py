"""Public checks for Fitting polynomials. Grading also tries other inputs."""

import numpy as np
import pytest

from autograder.checks import check, expect

pytestmark = pytest.mark.copies_arguments  # so an answer may work in place

X = np.array([0.0, 1, 2, 3])
PARABOLA = np.array([0.0, 3, 12, 27])


@check("features", points=0.5)
def test_features_example(nb):
    """Matches a worked example of order 3"""
    features = nb.poly_features(np.array([2.0, 3, 0.5]), 3)
    expect(features).close_to([[1, 2, 4, 8], [1, 3, 9, 27], [1, 0.5, 0.25, 0.125]])


@check("sqrt_fit", points=0.5)
def test_sqrt_example(nb):
    """Recovers a and b from points that lie exactly on the curve"""
    expect(nb.fit_sqrt(X, (2 + 3 * X) ** 2)).close_to([2, 3])


@check("residuals", points=0.5)
def test_residuals_example(nb):
    """Matches a worked example: four points on a parabola"""
    expect(nb.poly_residuals(X, PARABOLA, [1, 2])).close_to([6, 0], atol=1e-6)


@check("residual_plot", points=0)
def test_residual_plot_example(nb):
    """Draws a worked example, on labelled axes"""
    plot = nb.plot_residuals.draw(np.arange(5.0), np.array([0.0, 0, 7, 0, 0]), [1, 2, 3])
    plot.has_points([1, 2, 3], [6.260990, 5.019960, 5.019960], joined=True).has_labels()


@check("holdout", points=0)
def test_best_order_examples(nb):
    """Picks the order that predicts the test set, in three small examples"""
    x, y = np.array([0.0, 1, 2, 3, 4]), np.array([1.0, 0, 5, 8, 16])
    x_test = np.array([0.5, 1.5, 2.5, 3.5, 5])
    expect(nb.best_order).answers(
        [
            ((x, y, x_test, np.array([0.0, 4, 8, 12, 17]), [1, 2, 4]), 1),
            ((x, y, x_test, np.array([1.0, 2, 6, 12, 25]), [1, 2, 4]), 2),
            ((x, y, x_test, np.array([-2.0, 3, 7, 10, 50]), [1, 2, 4]), 4),
        ]
    )
