"""Public checks: a shape or one small worked example for each question."""

import numpy as np
import pytest

from autograder.checks import check, expect

pytestmark = pytest.mark.copies_arguments  # so an answer may work in place

X = np.array([4.0, 1.0])
MEAN = np.array([1.0, 2.0])
COV = np.array([[4.0, 1.0], [1.0, 1.5]])


@check("mahalanobis", points=0.5)
def test_mahalanobis_example(nb):
    """Gets a worked example right"""
    expect(nb.mahalanobis_sq(X, MEAN, COV)).close_to(4.7)


@check("density", points=0.5)
def test_density_example(nb):
    """Gets a worked example right"""
    expect(nb.gaussian_pdf(X, MEAN, COV)).close_to(0.00678802)


@check("contour", points=0.5)
def test_contour_example(nb):
    """Draws wide ellipses about (6, 13) in a worked example"""
    grid = np.arange(20.0)
    plot = nb.plot_density.draw(np.array([6.0, 13.0]), np.diag([16.0, 4.0]), grid, grid)
    plot.has_contours(
        lambda x, y: np.hypot((x - 6) / 4, (y - 13) / 2),
        mistakes={"mean_ignored": lambda x, y: np.hypot(x / 4, y / 2)},
        slips={
            "grid_transposed": "grid_transposed",
            "axes_swapped": "grid_transposed",
            "no_contours": "no_contours",
        },
    )


@check("covariance", points=0.5)
def test_covariance_example(nb):
    """Gets a worked example right"""
    expect(nb.make_cov(4.0, 5.0, 3.0)).close_to([[16, 3], [3, 25]])


@check("sampling", points=0.5)
def test_sampling_shape(nb):
    """Returns one row for each draw"""
    expect(nb.sample_gaussian(MEAN, COV, 5)).has_shape((5, 2))


@check("scatter", points=0.5)
def test_scatter_points(nb, rng):
    """Marks each sample, on labelled axes, with no contour grid that misses them"""
    mean = np.array([24.0, -16.0])
    samples = rng.multivariate_normal(mean, COV, 12).round(2)
    plot = nb.plot_samples.draw(samples, mean, COV).has_points(
        *samples.T,
        mistakes={
            "rows_for_columns": (samples[0], samples[1]),
            "against_index": (range(12), samples[:, 1]),
        },
        slips={"axes_swapped": "axes_swapped", "points_joined": "points_joined"},
    )
    plot.has_labels(slips={"no_labels": "no_labels"}).reaches(*np.median(samples, axis=0))


@check("normal_samples", points=0.5)
def test_normal_samples_shape(nb):
    """Returns as many draws as were asked for"""
    expect(nb.sample_normal(3.0, 4.0, 7)).has_shape(7)


@check("normal_plot", points=0.5)
def test_normal_plot_labels(nb):
    """Draws about the mean, on labelled axes"""
    nb.plot_normal.draw(24.0, 4.0).has_labels(slips={"no_labels": "no_labels"}).reaches(24)


@check("marginals", points=0.25)
def test_marginals_shape(nb):
    """Holds one number for each coordinate"""
    expect(nb.u_sd).has_shape(2)
