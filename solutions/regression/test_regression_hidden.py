"""Hidden checks for Linear regression."""

import numpy as np
import pytest

from autograder.checks import as_array, check, expect

pytestmark = pytest.mark.copies_arguments  # so an answer may work in place

SLOPE_HINT = "Start with the slope: yours is not the least-squares slope of $y$ on $x$."


def noisy_line(rng, count):
    """An intercept and a slope that differ in size, and points near that line.

    The line falls for fewer than 7 points and rises for more, so that each check meets both.
    """
    intercept, slope = round(rng.uniform(4, 6), 1), round(rng.uniform(1.2, 2.8), 1)
    slope *= -1 if count < 7 else 1
    x = (rng.permutation(count) + rng.uniform(0.1, 0.9, count)).round(1)
    noise = rng.uniform(0.5, 1.5, count) * (-1) ** np.arange(count)
    return intercept, slope, x, (intercept + slope * x + noise).round(2)


def classified(rng, count):
    """X, beta and y, with fitted values in every stretch where a wrong threshold would show."""
    stretches = np.resize([-0.9, -0.3, 0.2, 0.7, 1.2, 1.8], count)
    beta = np.array([round(rng.uniform(0.6, 0.9), 2), 0.5, -0.25])
    other = rng.integers(-2, 3, count)
    fitted = stretches + rng.uniform(-0.1, 0.1, count)
    X = np.column_stack([np.ones(count), (2 * (fitted - beta[0]) + other / 2).round(2), other])
    y = (stretches > 0.5).astype(int)
    y[[1, 4]] = 1, 0  # one error of each kind
    order = rng.permutation(count)
    return X[order], beta, y[order]


@check("likelihood", points=0.5)
def test_likelihood_compares_lines(nb, solution, rng):
    """Changes by the right amount when the line moves"""
    intercept, slope, x, y = noisy_line(rng, 5)
    lines = [(intercept, slope, 2.5, x, y), (intercept + 2, slope + 0.5, 2.5, x, y)]
    near, far = (as_array(nb.log_likelihood(*line), ()) for line in lines)
    right_near, right_far = (solution.log_likelihood(*line) for line in lines)
    hint = "Only the second term should change with the line. Compare yours with the formula."
    label = "The change in `log_likelihood` after `beta0` has grown by 2 and `beta1` by 0.5"
    change = expect(far - near, label)
    change.otherwise("second_term", hint).close_to(right_far - right_near)


@check("likelihood", points=0)
def test_likelihood_perfect_fit(nb, solution, rng):
    """Gives the first term when every point is on the line"""
    x = rng.uniform(0, 5, 4).round(1)
    args = 1.0, 1.0, round(rng.uniform(2.2, 4), 2), x, 1 + x
    hint = "The residuals here are all zero, so only the term with the logarithm should be left."
    result = expect(nb.log_likelihood(*args)).otherwise("first_term", hint)
    result.close_to(solution.log_likelihood(*args))


@check("likelihood", points=1.75)
def test_likelihood_value(nb, solution, rng):
    """Gives the log-likelihood for any line, variance and data"""
    for count, shift, var in [(4, 0, rng.uniform(2.2, 4)), (7, -5, rng.uniform(0.3, 0.8))]:
        intercept, slope, x, y = noisy_line(rng, count)
        x, y = (x + shift).round(1), (y + slope * shift).round(2)  # some x are negative
        args = intercept, slope, round(var, 2), x, y
        expect(nb.log_likelihood(*args)).close_to(solution.log_likelihood(*args))


@check("likelihood", points=0.25, needs=test_likelihood_value)
def test_likelihood_poor_line(nb, solution, rng):
    """Stays finite when the likelihood itself is too small for a float"""
    intercept, slope, x, y = noisy_line(rng, 8)
    args = intercept + 12, slope, 0.5, x, y
    expect(nb.log_likelihood(*args)).close_to(solution.log_likelihood(*args))


@check("line_fit", points=1.5)
def test_line_any_data(nb, solution, rng):
    """Gives the intercept and the slope for any data"""
    for count, shift in [(5, 0), (9, -6)]:  # so that most x are negative
        _, _, x, y = noisy_line(rng, count)
        x = (x + shift).round(1)
        line, right = nb.fit_line(x, y), solution.fit_line(x, y)
        result = expect(line).otherwise("wrong_slope", SLOPE_HINT)
        if np.isclose(as_array(line, 2)[1], right[1]):
            result.otherwise("wrong_intercept")
        result.close_to(right, atol=1e-6)


@check("design", points=1.5)
def test_design_any_size(nb, solution, rng):
    """Puts a column of ones before data of any size"""
    for shape in [(4, 2), (2, 3), (3, 1)]:
        data = rng.uniform(-9, 9, shape).round(2)
        expect(nb.design_matrix(data)).close_to(solution.design_matrix(data))


@check("normal_equations", points=2.5)
def test_normal_any_size(nb, solution, rng):
    """Gives the least-squares coefficients for any number of features"""
    for rows, columns in [(5, 2), (8, 4)]:
        X = np.ones((rows, columns))
        while np.linalg.cond(X) > 20:
            X[:, 1:] = rng.uniform(-3, 3, (rows, columns - 1)).round(1)
        y = rng.uniform(-9, 9, rows).round(2)
        beta = nb.fit_normal.without("pinv", "lstsq")(X, y)
        expect(beta).close_to(solution.fit_normal(X, y), atol=1e-7)


@check("cancer_fit", points=2)
def test_cancer_coefficients(nb, solution):
    """Gives the least-squares coefficients"""
    # The least accurate right method, pinv of the normal matrix, is off by about 3e-8.
    expect(nb.beta_cancer).close_to(solution.beta_cancer, atol=2e-6)


@check("cancer_fit", points=1)
def test_cancer_residual(nb, solution):
    """Gives the length of the residual"""
    expect(nb.residual_cancer).close_to(solution.residual_cancer)


@check("cancer_accuracy", points=1.5)
def test_accuracy_any_data(nb, solution, rng):
    """Gives the fraction classified correctly"""
    for count in (rng.integers(7, 10), rng.integers(11, 30)):
        args = classified(rng, count)
        expect(nb.accuracy(*args)).close_to(solution.accuracy(*args))


@check("cancer_accuracy", points=0.25, needs=test_accuracy_any_data)
def test_accuracy_at_the_threshold(nb):
    """Counts a fitted value of exactly 0.5 as class 0"""
    X = np.array([[1.0, 0], [1, 1], [1, 2], [1, 3]])
    expect(nb.accuracy(X, np.array([0.25, 0.25]), np.array([0, 0, 1, 0]))).close_to(0.75)


@check("cancer_plot", points=1.5)
def test_fit_plot_points(nb, rng):
    """Draws each target against its fitted value"""
    X, beta, y = classified(rng, 8)
    mistakes = {
        "classes_plotted": (X @ beta > 0.5, y),
        "against_row_number": (np.arange(len(y)), X @ beta),
        "feature_plotted": (X[:, 1], y),
        "prediction_for_target": (X @ beta, X @ beta > 0.5),
        "residuals_plotted": (X @ beta, y - X @ beta),
    }
    # Jitter is a common way to keep the two rows of markers from hiding each other.
    nb.plot_fit.draw(X, beta, y).has_points(X @ beta, y, within=(0, 0.25), mistakes=mistakes)


@check("cancer_plot", points=0.5)
def test_fit_plot_labels(nb, rng):
    """Labels both axes"""
    nb.plot_fit.draw(*classified(rng, 8)).has_labels()
