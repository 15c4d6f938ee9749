"""Public checks for The pseudoinverse. Grading also tries other inputs."""

import numpy as np
import pytest

from autograder.checks import Mismatch, as_array, check, expect

pytestmark = pytest.mark.copies_arguments  # so an answer may work in place

SQUARE = np.array([[1.0, 2, 0], [0, 1, 3], [1, 0, 2]])
WIDE = np.array([[2.0, 0, 0], [0, 1, 1]])
WIDE_PINV = np.array([[0.5, 0], [0, 0.5], [0, 0.5]])


@check("right_pinv", points=0.5)
def test_right_examples(nb):
    """Handles a small square and a small wide matrix"""
    right_pinv = nb.right_pinv.without("pinv", "lstsq")
    expect(right_pinv(SQUARE)).close_to(np.linalg.inv(SQUARE))
    expect(right_pinv(WIDE)).close_to(WIDE_PINV)


@check("left_pinv", points=0.5)
def test_left_examples(nb):
    """Handles a small square and a small tall matrix"""
    left_pinv = nb.left_pinv.without("pinv", "lstsq")
    expect(left_pinv(SQUARE)).close_to(np.linalg.inv(SQUARE))
    expect(left_pinv(WIDE.T)).close_to(WIDE_PINV.T)


@check("verify_2x3", points=0)
def test_both_are_right_inverses(nb):
    """Both matrices are right inverses"""
    A = np.array([[1.0, 2, 1], [0, 1, 1]])
    for P in (nb.pinv_2x3_formula, nb.pinv_2x3_numpy):
        expect(P).satisfies(
            lambda P: np.allclose(A @ P, np.eye(2), atol=1e-4),
            "does not satisfy $AA^+ = I$",
            shape=(3, 2),
        )


@check("penrose", points=0)
def test_penrose_examples(nb):
    """Judges a few small pairs"""
    A = np.array([[1.0, 0], [0, 0]])
    near_misses = [[[0, 0], [0, 0]], [[1, 0], [0, 1]], [[1, 1], [0, 0]], [[1, 0], [1, 0]]]
    hint = "This $P$ breaks condition {} and no other, yet it is accepted."
    strict = "too_strict", "This pair is right but for the last digits. Allow for rounding error."
    expect(nb.is_pseudoinverse).answers(
        [
            ((np.diag([2.0, 4]), np.diag([0.5, 0.25])), True),
            ((np.diag([3.0, 1]), np.diag([0.33333333333333, 1])), True, *strict),
            ((np.array([[1.0, 2], [0, 1]]), np.array([[1.0, -2], [0, 1]])), True),
            ((A, A), True),
            ((A, 2 * A), False),
            *(
                ((A, np.array(P, dtype=float)), False, f"condition_{n}", hint.format(n))
                for n, P in enumerate(near_misses, start=1)
            ),
        ]
    )


@check("singular", points=0)
def test_singular_equations(nb):
    """Satisfies both equations"""
    expect(nb.x_singular).satisfies(
        lambda x: np.allclose(np.array([[1, 1], [2, 2]]) @ x, [3, 6], atol=1e-4),
        "does not satisfy $Ax = b$",
        shape=2,
    )


@check("singular", points=0)
def test_determinant_is_a_number(nb):
    """Gives the determinant as one number"""
    as_array(nb.det_normal, ())


@check("svd_pinv", points=0.5)
def test_svd_examples(nb):
    """Handles a small square, wide and tall matrix"""
    svd_pinv = nb.svd_pinv.without("pinv", "lstsq")
    expect(svd_pinv(SQUARE)).close_to(np.linalg.inv(SQUARE))
    expect(svd_pinv(WIDE)).close_to(WIDE_PINV)
    expect(svd_pinv(WIDE.T)).close_to(WIDE_PINV.T)


@check("svd_pinv", points=0.5)
def test_svd_singular_example(nb):
    """Leaves a negligible singular value at zero"""
    P = nb.svd_pinv.without("pinv", "lstsq")(np.diag([2.0, 1e-17]))
    if abs(as_array(P, (2, 2))).max() > 1e12:
        hint = "A singular value that is only rounding error has to give 0. Check the cutoff."
        raise Mismatch("The result of `svd_pinv` has a huge entry.", mistake="huge", hint=hint)
    expect(P).close_to(np.diag([0.5, 0]))
