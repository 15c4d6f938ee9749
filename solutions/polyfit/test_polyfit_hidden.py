"""Hidden checks for Fitting polynomials."""

import numpy as np
import pytest

from autograder.checks import as_array, check, drawn_once, expect

pytestmark = pytest.mark.copies_arguments  # so an answer may work in place

OTHER_CRITERION = (
    "Your method is exact on an example without noise, but it does not minimise the errors in the "
    "root of $y$. The task asks for an ordinary least-squares line through the roots."
)


def points(rng, count):
    """Well spread over a short range, so that every way of fitting is accurate."""
    x = np.linspace(-1.5, 2.5, count) + rng.uniform(-0.1, 0.1, count)
    return x.round(2), rng.uniform(-9, 9, count).round(2)


def distinct_residuals(rng, solution, orders):
    """Points whose residuals are far from 1, which is its own square, and from each other."""
    while True:
        x, y = points(rng, 8)
        lengths = np.array(solution.poly_residuals(x, y, orders))
        if lengths.min() > 2 and np.diff(np.sort(lengths)).min() > 0.3:
            return x, y, lengths


@drawn_once
def contest(rng, orders, winner, fools=None):
    """Arguments for which `winner` is best by a clear margin, and the winner.

    `fools` names the one shortcut that must pick another order, so that its user is recognised.
    """
    place = orders.index(winner)
    while True:
        x, y = points(rng, 8)
        x_test = rng.uniform(-1.5, 2.5, 6).round(2)
        fits = np.array([np.polyval(np.polyfit(x, y, order), x_test) for order in orders])
        tests = (fits[place] + rng.normal(0, 4 if fools else 0.5, (200, 6))).round(2)
        errors = abs(tests[:, None] - fits)
        lengths = np.linalg.norm(errors, axis=2)
        suitable = 1.02 * lengths[:, place] < np.delete(lengths, place, axis=1).min(axis=1)
        if fools:
            all_x, all_y = np.append(x, x_test), np.vstack([np.tile(y, (len(tests), 1)).T, tests.T])
            refits = [np.vander(x_test, k + 1) @ np.polyfit(all_x, all_y, k) for k in orders]
            picks = {
                "absolute_errors": errors.sum(axis=2).argmin(axis=1),
                "test_set_fitted": np.linalg.norm(refits - tests.T, axis=1).argmin(axis=0),
                "stops_early": (np.diff(lengths, append=np.inf) > 0).argmax(axis=1),
            }
            for shortcut, pick in picks.items():
                suitable &= (pick != place) == (shortcut == fools)
            if fools == "absolute_errors":
                suitable &= errors.max(axis=2).argmin(axis=1) != place
            if fools == "offset_ignored":
                suitable &= (tests[:, None] - fits).std(axis=2).argmin(axis=1) != place
            if fools == "median_error":
                suitable &= np.median(errors, axis=2).argmin(axis=1) != place
            if fools == "both_sets_counted":
                trained = [np.linalg.norm(np.polyval(np.polyfit(x, y, k), x) - y) for k in orders]
                suitable &= (lengths + trained).argmin(axis=1) != place
        if suitable.any():
            return (x, y, x_test, tests[suitable][0], orders), winner


@check("features", points=1.5)
def test_features_any_order(nb, solution, rng):
    """Builds the columns for any points and any order"""
    for count, order in [(4, 2), (3, 5), (3, 1), (2, 0)]:
        x = points(rng, count)[0]
        X, right = nb.poly_features(x, order), solution.poly_features(x, order)
        power = np.isclose(as_array(X, right.shape), right).all(axis=0).argmin()
        hint = f"Counting from 0, your first wrong column is number {power}. It should hold "
        expect(X).otherwise("wrong_column", f"{hint}`x ** {power}`.").close_to(right)


@check("sqrt_fit", points=1.5)
def test_sqrt_noisy_data(nb, solution, rng):
    """Fits a line to the roots of noisy data"""
    exact_x = np.arange(4.0)
    fits_exact = np.allclose(as_array(nb.fit_sqrt(exact_x, (6 + exact_x) ** 2), 2), [6, 1])
    for count, start, slope in [(5, 0, rng.uniform(1.5, 3)), (8, -2, rng.uniform(-0.6, -0.3))]:
        x = (start + np.arange(count) + rng.uniform(0, 0.8, count)).round(1)
        y = ((rng.uniform(7, 9) + slope * x + rng.uniform(-1, 1, count)) ** 2).round(2)
        result = expect(nb.fit_sqrt(x, y))
        if fits_exact:
            result.otherwise("other_criterion", OTHER_CRITERION)
        result.close_to(solution.fit_sqrt(x, y), atol=1e-6)


@check("residuals", points=1.5)
def test_residuals_from_one(nb, solution, rng):
    """Gives the residual's length at orders 1, 2, 3 and 4"""
    x, y, lengths = distinct_residuals(rng, solution, [1, 2, 3, 4])
    expect(nb.poly_residuals(x, y, [1, 2, 3, 4])).close_to(lengths)


@check("residuals", points=1)
def test_residuals_any_orders(nb, solution, rng):
    """Follows any list of orders"""
    x, y, lengths = distinct_residuals(rng, solution, [4, 0, 2])
    expect(nb.poly_residuals(x, y, [4, 0, 2])).close_to(lengths)


@check("residual_plot", points=1.5)
def test_residual_plot_points(nb, solution, rng):
    """Draws each residual's length against its order"""
    orders = [2, 3, 5]
    x, y, lengths = distinct_residuals(rng, solution, orders)
    mistakes = {
        "index_for_order": ([0, 1, 2], lengths),
        "counted_from_one": ([1, 2, 3], lengths),
        "squares_plotted": (orders, lengths**2),
        "data_plotted": (x, y),
        "vectors_plotted": (x, y - np.polyval(np.polyfit(x, y, 2), x)),
    }
    nb.plot_residuals.draw(x, y, orders).has_points(orders, lengths, joined=True, mistakes=mistakes)


@check("residual_plot", points=0.5)
def test_residual_plot_labels(nb, rng):
    """Labels both axes"""
    nb.plot_residuals.draw(*points(rng, 8), [1, 2, 3]).has_labels()


@check("holdout", points=2)
def test_best_order_any_list(nb, rng):
    """Picks the order that predicts the test set best"""
    cases = [([1, 2, 3, 4], 2), ([2, 3, 5], 3), ([1, 3, 5], 5), ([4, 1, 2], 1), ([0, 2, 4], 0)]
    cases += [([1, 2, 3, 4, 5], int(winner)) for winner in rng.permutation([1, 3, 4])]
    expect(nb.best_order).answers(contest(rng, *case) for case in cases)


@check("holdout", points=1)
def test_best_order_close_call(nb, rng):
    """Decides close calls by the length of the test residual"""
    cases = [([1, 3, 5], 5, "absolute_errors"), ([1, 3, 5], 3, "test_set_fitted")]
    cases += [([1, 3, 5], 5, "stops_early")]
    # With five orders to choose from, a guess is not enough.
    others = [(1, "both_sets_counted"), (2, "offset_ignored"), (4, "median_error")]
    cases += [([1, 2, 3, 4, 5], *case) for case in others]
    expect(nb.best_order).answers(contest(rng, *case) for case in cases)
