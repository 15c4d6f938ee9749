"""Hidden checks for Linear systems."""

import numpy as np
import pytest

from autograder.checks import Mismatch, as_array, check, drawn_once, expect

pytestmark = pytest.mark.copies_arguments  # so an answer may work in place


def matrix(rng, rows, columns, rank=None):
    """Small whole numbers, with a rank that every library reads the same way."""
    rank = rank or min(rows, columns)
    while True:
        A = rng.integers(-4, 5, (rows, columns)).astype(float)
        if rank < min(rows, columns):
            A = rng.integers(-2, 3, (rows, rank)) @ A[:rank]
        if A.any(axis=0).all() and has_clear_rank(A, rank):
            return A


def has_clear_rank(A, rank):
    # Libraries cut off at different multiples of 2e-16, and lstsq has an SVD of its own.
    return all(
        s[rank - 1] > s[0] / 20 and np.all(s[rank:] < 1e-16 * s[0])
        for s in (np.linalg.svd(A)[1], np.linalg.lstsq(A, A[:, 0])[3])
    )


@drawn_once
def system(rng, kind, rows, columns, rank=None, draw=matrix):
    """The arguments of a system of that kind, and the kind."""
    rank = rank or min(rows, columns)
    while True:
        A = draw(rng, rows, columns, rank)
        b = A @ rng.integers(-2, 3, columns)
        if kind == "none":
            b += rng.integers(-4, 5, rows)
        if b.any() and has_clear_rank(np.column_stack([A, b]), rank + (kind == "none")):
            return (A, b), kind


def with_determinant(sign):
    """Draws matrices whose determinant comes out with this sign, or that of their normal matrix.

    For a singular one, 0 is the case in which `solve` and `inv` raise. In the other two, rounding
    hides the zero, and code that waits for an error or for an exact 0 goes on as if all were well.
    """

    @drawn_once
    def draw(rng, rows, columns, rank=None):
        while True:
            A = matrix(rng, rows, columns, rank)
            square = A if rows == columns else A.T @ A if rows > columns else A @ A.T
            if np.sign(np.linalg.det(square)) == sign and (
                sign == 0 or np.linalg.svd(A)[1][-1] > 0
            ):
                return A

    return draw


ZERO, POSITIVE, NEGATIVE = map(with_determinant, (0, 1, -1))


def near_miss(rng, factor, gap):
    """Two independent equations, and a multiple of the first whose right side is a little off."""
    (A, b), _ = system(rng, "unique", 2, 2)
    return (np.vstack([A, factor * A[0]]), np.append(b, factor * b[0] + gap)), "none"


@check("solve_2x2", points=1.5)
def test_2x2_value(nb, solution):
    """Is the solution, at full precision"""
    expect(nb.x_2x2).close_to(solution.x_2x2)


@check("inverse", points=1)
def test_inverse_or_not(nb, rng):
    """Tells inverses from other matrices, at any size"""
    cases = []
    for size in (2, 3, 4, 5):
        A = (NEGATIVE if size % 2 else POSITIVE)(rng, size, size)
        B = np.linalg.inv(A)
        over, under = B * (1 + 4e-15), B * (1 - 4e-15)  # so that no product is exact by luck
        cases += [((A, over), True), ((under, A), True), ((A, B + rng.uniform(1, 2)), False)]
    cases += [((A, 2 * B), False), ((A, -B), False)]
    expect(nb.is_inverse).answers(cases)


@check("inverse", points=0.75, needs=test_inverse_or_not)
def test_inverse_near_misses(nb, rng):
    """Notices a product that is wrong in only one or two entries"""
    A = matrix(rng, 3, 3)
    errors = np.zeros((5, 3, 3))
    errors[0, 0, 1], errors[1, 2, 0], errors[2, 2, 2], errors[3, 1, 1] = 0.005, -0.005, 0.005, -2
    errors[4, 0, 1:] = 0.5, -0.5  # these cancel in a sum
    expect(nb.is_inverse).answers(((A, np.linalg.solve(A, np.eye(3) + E)), False) for E in errors)


@check("inverse", points=0.25, needs=test_inverse_or_not)
def test_inverse_of_singular(nb, rng):
    """Says no when the matrix is singular"""
    A = np.outer([1.0, 2.0], rng.choice([1, 2, 4], 2))
    expect(nb.is_inverse(A, np.linalg.pinv(A, 1e-10))).equals(False)


@check("classify", points=0.5)
def test_kind_independent(nb, rng):
    """Classifies typical square, wide and tall systems"""
    cases = [("unique", 2, 2), ("infinite", 2, 3), ("none", 3, 2)]
    cases += [("unique", 3, 3), ("infinite", 2, 4), ("none", 4, 2)]
    expect(nb.system_kind).answers(system(rng, *case) for case in cases)


@check("classify", points=2.5)
def test_kind_dependent(nb, rng):
    """Classifies systems whose equations repeat or contradict each other"""
    cases = [("infinite", 3, 3, 2, ZERO), ("none", 3, 3, 2, ZERO)]
    cases += [("infinite", 2, 3, 1), ("none", 2, 3, 1)]
    cases += [("unique", 3, 2), ("infinite", 3, 2, 1), ("none", 3, 2, 1)]
    cases += [("infinite", 3, 3, 2, POSITIVE), ("none", 3, 3, 2, NEGATIVE)]
    cases += [("infinite", 4, 3, 2, POSITIVE), ("none", 3, 4, 2, POSITIVE)]
    # Its determinant is negative, and less than 1 in size.
    zero = ((NEGATIVE(rng, 2, 2) / 8, np.zeros(2)), "unique")
    misses = [near_miss(rng, *case) for case in [(1, 0.125), (-1, 0.125), (-1, -0.125)]]
    expect(nb.system_kind).answers([*(system(rng, *case) for case in cases), zero, *misses])


@check("family", points=0.5)
def test_family_solves(nb, solution, rng):
    """Gives different solutions for different t"""
    points = []
    for t in (float(rng.integers(6, 50)), float(rng.integers(-50, -2))):
        x = nb.solution_2x3(t)
        expect(x).satisfies(
            lambda x: np.allclose(solution.A_2x3 @ x, solution.b_2x3, atol=1e-4),
            "does not satisfy $Ax = b$",
            shape=3,
        )
        points.append(as_array(x, 3))
    if np.array_equal(*points):
        raise Mismatch("`solution_2x3` gives the same point whatever `t` is.", mistake="ignores_t")


@check("family", points=1)
def test_family_any_t(nb, solution, rng):
    """Has t as its third entry, for any t"""
    for t in (int(rng.integers(3, 9)) + 0.25, -round(rng.uniform(1.1, 1.9), 3), 0):
        expect(nb.solution_2x3(t)).close_to(solution.solution_2x3(t), atol=1e-8)


@check("solve_2x3", points=1.5)
def test_2x3_value(nb, solution):
    """Is the shortest solution"""
    x = nb.x_2x3
    solves = np.allclose(solution.A_2x3 @ as_array(x, 3), solution.b_2x3)
    expect(x).otherwise("not_shortest" if solves else "").close_to(solution.x_2x3)


@check("solve_3x2", points=2)
def test_3x2_value(nb, solution):
    """Is the least-squares solution"""
    x = nb.x_3x2
    exact = np.isclose(solution.A_3x2 @ as_array(x, 2), solution.b_3x2).sum()
    expect(x).otherwise("equation_dropped" if exact == 2 else "").close_to(solution.x_3x2)


@check("solve_3x2", points=1)
def test_3x2_residual(nb, solution):
    """Gives the length of the residual"""
    length = nb.residual_3x2
    is_zero = abs(as_array(length, ())) < 1e-9
    expect(length).otherwise("zero_length" if is_zero else "").close_to(solution.residual_3x2)


def try_solver(nb, solution, rng, A):
    b = rng.uniform(-9, 9, len(A)).round(2)
    expect(nb.solve_system(A, b)).close_to(solution.solve_system(A, b), atol=1e-7)


@check("solve_any", points=2.25)
@pytest.mark.parametrize("shape", [(3, 3), (4, 2), (2, 4)], ids=["square", "tall", "wide"])
def test_solver_full_rank(nb, solution, rng, shape):
    """Solves square, tall and wide systems"""
    try_solver(nb, solution, rng, matrix(rng, *shape))


@check("solve_any", points=1.25)
def test_solver_low_rank(nb, solution, rng):
    """Solves systems whose rows and columns are both dependent"""
    cases = [(ZERO, 3, 3, 2), (matrix, 3, 2, 1), (matrix, 2, 3, 1)]
    cases += [(POSITIVE, 3, 3, 2), (NEGATIVE, 3, 3, 2), (POSITIVE, 4, 3, 2), (POSITIVE, 3, 4, 2)]
    for draw, *shape in cases:
        try_solver(nb, solution, rng, draw(rng, *shape))
    # A small singular value is not a zero one.
    try_solver(nb, solution, rng, matrix(rng, 3, 2) * [1, 1 / 64])
