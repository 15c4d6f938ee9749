"""Hidden checks for The pseudoinverse."""

import numpy as np
import pytest

from autograder.checks import as_array, check, drawn_once, expect

pytestmark = pytest.mark.copies_arguments  # so an answer may work in place

FORBIDDEN = ("pinv", "lstsq")


def full_rank(rng, shape):
    """Well conditioned, and in tenths, so that it is never the matrix of a fixed answer."""
    while True:
        A = rng.uniform(-3, 3, shape).round(1)
        if np.linalg.cond(A) < 10 and np.any(A % 1):
            return A


@drawn_once
def low_rank(rng, rows, columns, rank):
    """Small whole numbers, whose zero singular values fall below any library's cutoff."""
    while True:
        A = rng.integers(-2, 3, (rows, rank)) @ rng.integers(-3, 4, (rank, columns)).astype(float)
        s = np.linalg.svd(A)[1]
        if A.all() and s[rank - 1] > s[0] / 10 and s[rank] < 1e-16 * s[0]:
            return A


def true_pair(A):
    # Off in the last digits, so that no condition holds exactly by luck.
    hint = "This $P$ is right but for the last digits. Allow for rounding in all four conditions."
    return (A, np.linalg.pinv(A, 1e-10) * (1 + 4e-15)), True, "too_strict", hint


@check("right_pinv", points=1.5)
def test_right_any_size(nb, solution, rng):
    """Gives the pseudoinverse of wide matrices of any size"""
    for shape in [(2, 3), (3, 5), (1, 3)]:
        A = full_rank(rng, shape)
        expect(nb.right_pinv.without(*FORBIDDEN)(A)).close_to(solution.right_pinv(A))


@check("left_pinv", points=1.5)
def test_left_any_size(nb, solution, rng):
    """Gives the pseudoinverse of tall matrices of any size"""
    for shape in [(3, 2), (5, 3), (3, 1)]:
        A = full_rank(rng, shape)
        expect(nb.left_pinv.without(*FORBIDDEN)(A)).close_to(solution.left_pinv(A))


@check("verify_2x3", points=1.5)
def test_formula_value(nb, solution):
    """The formula gives the pseudoinverse"""
    expect(nb.pinv_2x3_formula).close_to(solution.pinv_2x3_formula)


@check("verify_2x3", points=0.5)
def test_numpy_value(nb, solution):
    """numpy gives the pseudoinverse"""
    expect(nb.pinv_2x3_numpy).close_to(solution.pinv_2x3_numpy)


@check("penrose", points=0.75)
def test_penrose_clear_cases(nb, rng):
    """Tells pseudoinverses from other matrices, at any shape and rank"""
    matrices = [full_rank(rng, shape) for shape in [(2, 2), (2, 3), (4, 2)]]
    matrices += [low_rank(rng, *shape) for shape in [(3, 3, 2), (3, 2, 1), (2, 3, 1)]]
    cases = []
    for A in matrices:
        cases += [true_pair(A), ((A, np.linalg.pinv(A, 1e-10) * rng.uniform(2, 4)), False)]
    expect(nb.is_pseudoinverse).answers(cases)


@check("penrose", points=0.25, needs=test_penrose_clear_cases)
def test_penrose_near_miss(nb, rng):
    """Refuses an error that is small, but more than rounding"""
    # Positive, as is its pseudoinverse, so that the errors in each case all have one sign.
    A = np.outer(rng.uniform(0.7, 1, 2), rng.uniform(0.7, 1, 3))
    P = np.linalg.pinv(A, 1e-10)
    lax = "too_lax", "This $P$ is off by more than rounding. Check your tolerance, in both signs."
    expect(nb.is_pseudoinverse).answers(((A, P * k), False, *lax) for k in (1.003, 0.997))


@check("penrose", points=3, needs=test_penrose_clear_cases)
@pytest.mark.parametrize("condition", [1, 2, 3, 4])
def test_penrose_each_condition(nb, rng, condition):
    """Refuses a matrix that meets only three of the conditions"""
    A = low_rank(rng, 3, 3, 2)
    U, s, Vt = np.linalg.svd(A)
    # Between the singular vectors the pseudoinverse is diagonal, and each condition guards a block.
    core = np.diag([1 / s[0], 1 / s[1], 0])
    entry = {1: (1, 1), 2: (2, 2), 3: (0, 2), 4: (2, 0)}[condition]
    core[entry] = 0 if condition == 1 else rng.uniform(0.5, 1)
    expect(nb.is_pseudoinverse(A, Vt.T @ core @ U.T)).equals(False)


@check("singular", points=1.5)
def test_singular_value(nb, solution):
    """Is the shortest solution"""
    x = nb.x_singular
    solves = np.allclose(solution.A_singular @ as_array(x, 2), solution.b_singular)
    expect(x).otherwise("not_shortest" if solves else "").close_to(solution.x_singular)


@check("singular", points=0.5)
def test_determinant_value(nb, solution):
    """Gives the determinant"""
    expect(nb.det_normal).close_to(solution.det_normal, atol=1e-9)


def try_svd(nb, solution, A, **options):
    P = nb.svd_pinv.without(*FORBIDDEN)(A, **options)
    expect(P).close_to(solution.svd_pinv(A, **options))


@check("svd_pinv", points=1)
def test_svd_full_rank(nb, solution, rng):
    """Gives the pseudoinverse at any shape"""
    for shape in [(3, 3), (2, 4), (4, 3)]:
        try_svd(nb, solution, full_rank(rng, shape))


@check("svd_pinv", points=1)
def test_svd_low_rank(nb, solution, rng):
    """Gives the pseudoinverse at any rank, down to zero"""
    for A in (low_rank(rng, 3, 3, 2), low_rank(rng, 4, 2, 1), np.zeros((2, 3))):
        try_svd(nb, solution, A)


@check("svd_pinv", points=1)
def test_svd_relative_cutoff(nb, solution, rng):
    """Cuts off at rtol times the largest singular value"""
    try_svd(nb, solution, full_rank(rng, (3, 3)) * 1e-14)
    U, _, Vt = np.linalg.svd(full_rank(rng, (3, 3)))
    A = (U @ np.diag([100, 20, 2]) @ Vt).round(1)
    try_svd(nb, solution, A, rtol=0.1)
    try_svd(nb, solution, A, rtol=0.01)
    try_svd(nb, solution, np.diag([4, 2e-6]))
    # Close on both sides of the cutoff, so that no other measure of size will do.
    A = np.diag([100, 11, 9])
    while np.abs(A).max() > 80:
        U, _, Vt = np.linalg.svd(full_rank(rng, (3, 3)))
        A = (U @ np.diag([100, 11, 9]) @ Vt).round(1)
    try_svd(nb, solution, A, rtol=0.1)
