"""Hidden checks: fresh inputs, chosen so that no two known mistakes look alike."""

import math

import numpy as np
import pytest

from autograder.checks import Mismatch, as_array, check, expect, expect_samples

pytestmark = pytest.mark.copies_arguments  # so an answer may work in place

# Enough to place a variance within 10%, and few enough for a sampler that loops in Python.
DRAWS = 10_000


def between(rng, low, high, size=None):
    """Short numbers, so that a counterexample is easy to read."""
    return np.round(rng.uniform(low, high, size), 1)


def point_and_gaussian(rng, n):
    def signed(low, high, size):
        return between(rng, low, high, size) * rng.choice([-1, 1], size)

    factor = np.diag(between(rng, 1.3, 2.2, n)) + np.tril(signed(0.4, 0.9, (n, n)), -1)
    factor[1:, 0] = np.abs(factor[1:, 0]) * (-1) ** np.arange(1, n)  # covariances of both signs
    mean = signed(1, 5, n)
    return (mean + signed(0.5, 1.2, n)).round(1), mean, (factor @ factor.T).round(2)


def tilted(rng, sign):
    """A covariance with unequal spreads, and a strong correlation of this sign (or none)."""
    sd_x, sd_y = between(rng, 2.4, 3), between(rng, 1.3, 1.6)
    cov_xy = sign * sd_x * sd_y * rng.uniform(0.6, 0.7)
    return np.array([[sd_x**2, cov_xy], [cov_xy, sd_y**2]]).round(1)


def distance(mean, cov):
    """The Mahalanobis distance, which has the same contours as the density."""
    whitener = np.linalg.inv(np.linalg.cholesky(cov))
    return lambda x, y: np.hypot(*whitener @ [x - mean[0], y - mean[1]])


def wrong_ellipses(mean, cov):
    return {
        "mean_ignored": distance([0, 0], cov),
        "tilt_lost": distance(mean, np.diag(np.diag(cov))),
        "covariance_ignored": distance(mean, np.eye(2)),
        "not_inverted": distance(mean, np.linalg.inv(cov)),
    }


def grids(plot):
    """The left, right, bottom and top of each grid that contours were drawn over."""
    return [contours.extent for panel in plot.panels for contours in panel.contours]


def bell(mu, var):
    return lambda x: np.exp(-((x - mu) ** 2) / (2 * var)) / np.sqrt(2 * np.pi * var)


@check("mahalanobis", points=1.5)
def test_any_distance(nb, solution, rng):
    """Measures the distance for any point, mean and covariance"""
    args = point_and_gaussian(rng, 3)
    expect(nb.mahalanobis_sq(*args)).close_to(solution.mahalanobis_sq(*args))


@check("density", points=1.5)
@pytest.mark.parametrize("n", [4, 1], ids=["4 dimensions", "1 dimension"])
def test_any_density(nb, solution, rng, n):
    """Gives the density in any dimension"""
    args = point_and_gaussian(rng, n)
    expect(nb.gaussian_pdf(*args)).close_to(solution.gaussian_pdf(*args))


@check("contour", points=1.5)
def test_any_grid(nb, rng):
    """Draws the contours of a tilted Gaussian over any grid"""
    mean, cov = np.array([between(rng, -19, -16), between(rng, 3, 6)]), tilted(rng, -1) / 4
    xs = mean[0].round() - 4 + 0.3 * np.arange(30)
    ys = mean[1].round() - 2.5 + 0.25 * np.arange(21)
    right = distance(mean, cov)
    by_index = {"index_axes": lambda i, j: right(xs[0] + 0.3 * i, ys[0] + 0.25 * j)}
    plot = nb.plot_density.draw(mean, cov, xs, ys)
    for left, end, _, _ in grids(plot):
        if not left < mean[0] < end and end + 1 not in (len(xs), len(ys)):
            raise Mismatch("Your contours are not over the given grid.", mistake="grid_ignored")
    plot.has_contours(right, mistakes=by_index | wrong_ellipses(mean, cov))


@check("covariance", points=1.5)
def test_any_spread(nb, solution, rng):
    """Builds the matrix for any spreads, and a negative covariance"""
    args = between(rng, [3.6, 2.2, -1.9], [5, 3.4, -1.1]).tolist()
    expect(nb.make_cov(*args)).close_to(solution.make_cov(*args))


def judge_sampler(nb, rng, cov):
    mean = np.array([between(rng, 2, 5), between(rng, -6, -3)])
    factor, root = np.linalg.cholesky(cov), np.sqrt(np.abs(cov))
    draws = nb.sample_gaussian(mean, cov, DRAWS)
    halves = as_array(draws, (DRAWS, 2)).reshape(2, -1).mean(axis=1)
    if np.allclose(halves, mean, atol=0.5):
        raise Mismatch("Each row of your draws holds one coordinate twice.", mistake="reshaped")
    expect_samples(draws, DRAWS).normal(
        mean,
        cov,
        mistakes={
            "covariance_ignored": (mean, np.eye(2)),
            "covariance_as_factor": (mean, cov @ cov),
            "covariance_inverted": (mean, np.linalg.inv(cov)),
            "mean_dropped": ([0, 0], cov),
            "mean_stretched": (factor @ mean, cov),
            "tilt_lost": (mean, np.diag(np.diag(cov))),
            "factor_transposed": (mean, factor.T @ factor),
            "root_of_each_entry": (mean, root @ root),
        },
        slips={"uniform_noise": "uniform_noise", "repeated_draws": "repeated_draws"},
    )


@check("sampling", points=0.5)
def test_independent_draws(nb, rng):
    """Draws from a Gaussian whose coordinates are independent"""
    judge_sampler(nb, rng, tilted(rng, 0))


@check("sampling", points=2)
@pytest.mark.parametrize("sign", [1, -1], ids=["positive covariance", "negative covariance"])
def test_correlated_draws(nb, rng, sign):
    """Draws from a Gaussian whose coordinates vary together"""
    judge_sampler(nb, rng, tilted(rng, sign))


@check("scatter", points=1.5)
def test_contours_over_points(nb, rng):
    """Lays the contours for any mean and covariance over the points"""
    # Near the notebook's example, so that a grid fixed to suit it loses only the public check.
    mean, cov = np.array([between(rng, 1, 1.5), between(rng, 2.5, 3)]), tilted(rng, -1)
    # The points lean the other way, which shows up contours that were fitted to them.
    samples = rng.multivariate_normal(mean, np.abs(cov), 60).round(2)
    plot = nb.plot_samples.draw(samples, mean, cov).has_points(*samples.T)
    mistakes = wrong_ellipses(mean, cov) | {
        "fitted_to_samples": distance(samples.mean(axis=0), np.cov(samples.T)),
        "variances_as_lengths": distance(mean, cov @ cov),
    }
    slips = {"no_contours": "no_contours", "grid_transposed": "grid_transposed"}
    try:
        plot.has_contours(distance(mean, cov), mistakes=mistakes, slips=slips)
    except Mismatch as wrong:
        # The grid is the student's own, so only its corner shows that it counts rows and columns.
        if any(left == bottom == 0 for left, _, bottom, _ in grids(plot)):
            raise Mismatch(wrong.message, mistake="index_axes") from None
        # An angle in radians, taken for degrees, leaves an ellipse all but upright.
        outlines = [o for panel in plot.panels for o in panel.patches if len(o) > 8]
        with np.errstate(all="ignore"):
            if not wrong.mistake and outlines and abs(np.corrcoef(outlines[0].T)[0, 1]) < 0.2:
                raise Mismatch(wrong.message, mistake="tilt_lost") from None
        raise


@check("normal_samples", points=1.5)
@pytest.mark.parametrize("variances", [(3, 6), (0.2, 0.4)], ids=["wide", "narrow"])
def test_any_normal(nb, rng, variances):
    """Draws from a normal distribution with any mean and variance"""
    mu, var = float(between(rng, 7, 12)), float(between(rng, *variances))
    mu = mu if var > 1 else -mu
    draws = nb.sample_normal(mu, var, DRAWS)
    values = as_array(draws, DRAWS)
    if values.min() >= 0 and np.isclose(values.max(), bell(mu, var)(mu), rtol=0.01):
        raise Mismatch("Your numbers all lie between 0 and the bell's height.", mistake="densities")
    expect_samples(draws, DRAWS).normal(
        mu,
        var,
        mistakes={
            "variance_as_scale": (mu, var**2),
            "variance_squared": (mu, var**4),
            "variance_ignored": (mu, 1),
            "variance_halved": (mu, var**2 / 4),
            "arguments_swapped": (var**0.5, mu**2),
            "mean_dropped": (0, var),
            "mean_stretched": (mu * var**0.5, var),
        },
        slips={"uniform_noise": "uniform_noise", "repeated_draws": "repeated_draws"},
    )


@check("normal_plot", points=1.5)
def test_any_bell(nb, rng):
    """Draws the density for any mean and variance"""
    # Near the notebook's example, so that a range fixed to suit it loses only the public check.
    mu, var = float(between(rng, 0.5, 0.9)), float(between(rng, 2.6, 3.4))
    nb.plot_normal.draw(mu, var).has_curve(
        bell(mu, var),
        over=(mu - 1.5 * var**0.5, mu + 1.5 * var**0.5),
        mistakes={
            "variance_as_scale": bell(mu, var**2),
            "root_for_variance": bell(mu, var**0.5),
            "half_missing": bell(mu, var / 2),
            "brackets_missing": bell(mu, 1 / var),
            "mean_ignored": bell(0, var),
            "variance_ignored": bell(mu, 1),
            "standard_bell": bell(0, 1),
            "square_missing": lambda x: np.exp((mu - x) / (2 * var)),
            "cumulative": np.vectorize(lambda x: math.erfc((mu - x) / math.sqrt(2 * var)) / 2),
            "minus_missing": lambda x: 1 / bell(mu, var)(x),
        },
        slips={"curve_scaled": "not_normalised", "no_curve": "no_curve"},
    )


@check("marginals", points=0.75)
def test_marginal_spreads(nb, solution):
    """Gives both standard deviations"""
    expect(nb.u_sd).close_to(solution.u_sd)
