"""Public checks for Linear regression. Grading also tries other inputs."""

import numpy as np
import pytest

from autograder.checks import as_array, check, expect

pytestmark = pytest.mark.copies_arguments  # so an answer may work in place


@check("likelihood", points=0.5)
def test_likelihood_example(nb):
    """Matches a worked example with three points"""
    x, y = np.array([0.0, 1, 2]), np.array([2.0, 1, 7])
    expect(nb.log_likelihood(1.0, 2.0, 5.0, x, y)).close_to(-6.070972)


@check("line_fit", points=0.5)
def test_line_example(nb):
    """Matches a worked example with four points"""
    expect(nb.fit_line(np.array([0.0, 1, 2, 3]), np.array([6.0, 6, 8, 12]))).close_to([5, 2])


@check("design", points=0.5)
def test_design_example(nb):
    """Matches a worked example with three rows"""
    data = np.array([[2.5, 3], [4, 5], [6, 7]])
    expect(nb.design_matrix(data)).close_to([[1, 2.5, 3], [1, 4, 5], [1, 6, 7]])


@check("normal_equations", points=0.5)
def test_normal_examples(nb):
    """Fits a line to two points, and to four"""
    fit_normal = nb.fit_normal.without("pinv", "lstsq")
    X = np.array([[1.0, 0], [1, 1], [1, 2], [1, 3]])
    expect(fit_normal(X[2:], np.array([7.0, 10]))).close_to([1, 3])
    expect(fit_normal(X, np.array([6.0, 6, 8, 12]))).close_to([5, 2])


@check("cancer_fit", points=0)
def test_cancer_shapes(nb):
    """Gives 31 coefficients and one length"""
    as_array(nb.beta_cancer, 31)
    as_array(nb.residual_cancer, ())


@check("cancer_accuracy", points=0.25)
def test_accuracy_example(nb):
    """Matches a worked example with ten rows"""
    X = np.column_stack([np.ones(10), [-9, 1, 2, 3, 5, 6, 7, 8, 12, 16]])
    y = np.array([0, 0, 0, 0, 1, 1, 1, 0, 1, 1])
    expect(nb.accuracy(X, np.array([0.1, 0.1]), y)).close_to(0.9)


@check("cancer_plot", points=0)
def test_fit_plot_example(nb):
    """Draws four points, on labelled axes"""
    X, y = np.array([[1.0, 0], [1, 1], [1, 3], [1, 5]]), np.array([0, 1, 0, 1])
    plot = nb.plot_fit.draw(X, np.array([-0.25, 0.3]), y)
    plot.has_points([-0.25, 0.05, 0.65, 1.25], y, within=(0, 0.25)).has_labels()
