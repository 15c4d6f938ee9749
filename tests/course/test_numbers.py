"""The master notebooks give the numbers that the course was designed around."""

from functools import cache
from pathlib import Path
from types import SimpleNamespace

import matplotlib
import numpy as np
import pytest
from numpy.testing import assert_allclose

from autograder.formats.native.master import read_master

ROOT = Path(__file__).parents[2]

pytestmark = pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")


@cache
def solved(name):
    matplotlib.use("agg")
    names = {}
    for step in read_master(ROOT, name).steps:
        exec(step.source, names)
    names["plt"].close("all")
    return SimpleNamespace(**names)


def test_linear_systems():
    nb = solved("linear_systems")
    systems = [(nb.A_2x2, nb.b_2x2), (nb.A_2x3, nb.b_2x3), (nb.A_3x2, nb.b_3x2)]
    answers = [(1.8, 1.4), (2 / 3, 4 / 3, 2 / 3), (2 / 3, 1 / 2)]
    for system, x, answer in zip(systems, [nb.x_2x2, nb.x_2x3, nb.x_3x2], answers, strict=True):
        assert_allclose(x, answer)
        assert_allclose(nb.solve_system(*system), answer)
    assert [nb.system_kind(*system) for system in systems] == ["unique", "infinite", "none"]
    assert nb.residual_3x2 == pytest.approx(0.408248, abs=5e-7)
    assert_allclose(nb.solution_2x3(0.25), (0.25, 1.75, 0.25))
    assert nb.is_inverse(nb.A_small, np.array([[-5, 2], [4, -1]]) / 3)


def test_pseudoinverse():
    nb = solved("pseudoinverse")
    for P in (nb.pinv_2x3_formula, nb.pinv_2x3_numpy, nb.svd_pinv(nb.A_wide)):
        assert_allclose(3 * P, [[2, -3], [1, 0], [-1, 3]], atol=1e-12)
        assert nb.is_pseudoinverse(nb.A_wide, P)
    assert not nb.is_pseudoinverse(nb.A_wide, nb.P_other)
    for pinv in (nb.left_pinv, nb.right_pinv, nb.svd_pinv):
        assert_allclose(5 * pinv(nb.A_square), [[3, -1], [-1, 2]])
    assert_allclose(nb.x_singular, (1.5, 1.5))
    assert nb.det_normal == pytest.approx(0)
    with pytest.raises(np.linalg.LinAlgError):
        np.linalg.inv(nb.A_singular)


def test_regression():
    nb = solved("regression")
    X, y, data = nb.X_cancer, nb.y_cancer, nb.data_cancer
    assert X.shape == (569, 31)
    assert nb.beta_cancer[0] == pytest.approx(3.021812, abs=5e-7)
    assert nb.residual_cancer == pytest.approx(5.478832, abs=5e-7)
    no_intercept = np.linalg.norm(y - data @ nb.fit_normal(data, y))
    assert no_intercept == pytest.approx(5.727020, abs=5e-7)
    assert nb.accuracy(X, nb.beta_cancer, y) == pytest.approx(549 / 569)
    assert f"{np.linalg.cond(X):.1e} {np.linalg.cond(X.T @ X):.1e}" == "1.5e+06 2.4e+12"
    assert_allclose(nb.beta_cancer, np.linalg.pinv(X) @ y, rtol=0, atol=5e-9)


def test_polyfit():
    nb = solved("polyfit")
    lengths = [56.6204627002199, 43.28483436298878, 38.90189854595423, 21.166171682768383]
    lengths += [13.416800916508517, 0]
    orders, train = [1, 2, 3, 4, 5, 6], (nb.dosage, nb.concentration)
    assert_allclose(nb.poly_residuals(*train, orders), lengths, rtol=0, atol=1e-9)
    assert nb.concentration.min() > 0
    # The model answer to the written question names this order.
    assert nb.best_order(*train, nb.dosage_test, nb.concentration_test, orders) == 2
