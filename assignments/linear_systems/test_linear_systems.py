"""Public checks for Linear systems. Grading also tries other inputs."""

import numpy as np
import pytest

from autograder.checks import as_array, check, expect

pytestmark = pytest.mark.copies_arguments  # so an answer may work in place

A_2X2, B_2X2 = np.array([[2.0, 1], [1, 3]]), np.array([5.0, 6])
A_2X3, B_2X3 = np.array([[1.0, 2, 1], [0, 1, 1]]), np.array([4.0, 2])
A_3X2, B_3X2 = np.array([[1.0, 1], [1, 2], [1, 3]]), np.array([1.0, 2, 2])


def floats(*values):
    return tuple(np.array(value, dtype=float) for value in values)


def solves(A, b):
    return lambda x: np.allclose(A @ x, b, atol=1e-4)


@check("solve_2x2", points=0.5)
def test_2x2_equations(nb):
    """Satisfies both equations"""
    expect(nb.x_2x2).satisfies(solves(A_2X2, B_2X2), "does not satisfy $Ax = b$", shape=2)


@check("inverse", points=0)
def test_inverse_examples(nb):
    """Judges a few small pairs"""
    A = [[1, 2], [4, 4]]
    strict = "too_strict", "This pair is right but for the last digits. Allow for rounding error."
    lax = "too_lax", "This product is not the identity, yet it is accepted. Every entry counts."
    expect(nb.is_inverse).answers(
        [
            (floats(A, [[-1, 0.5], [1, -0.25]]), True),
            (floats([[2, 0], [0, 4]], [[0.5, 0], [0, 0.25]]), True),
            (floats([[3, 3], [0, 1]], [[0.33333333333333, -1], [0, 1]]), True, *strict),
            (floats(A, [[1, 0.5], [0.25, 0.25]]), False, *lax),
            (floats(A, [[-1, 0.5], [1, -0.26]]), False, *lax),
            (floats([[1, 0], [0, 1]], [[1, 3], [0, 1]]), False, *lax),
            (floats([[1, 0], [0, 1]], [[2, 0], [0, 0.5]]), False, *lax),
            (floats([[1, 0], [0, 1]], [[1, -3], [2, -1]]), False, *lax),
        ]
    )


@check("classify", points=0)
def test_kind_examples(nb):
    """Classifies a few small systems"""
    one = "misses_unique", "Here both ranks equal the number of unknowns. Trace your tests on it."
    many = "misses_infinite", "Here the ranks are equal, but less than the number of unknowns."
    none = "misses_none", "Here appending $b$ raises the rank. That alone decides it."
    expect(nb.system_kind).answers(
        [
            (floats([[1, 1], [1, -2]], [3, 0]), "unique", *one),
            (floats([[1, 2], [2, 4]], [1, 2]), "infinite", *many),
            (floats([[1, 2], [2, 4]], [1, 3]), "none", *none),
            (floats([[1, 1]], [2]), "infinite", *many),
            (floats([[1], [2]], [1, 2]), "unique", *one),
            (floats([[1], [2]], [1, 3]), "none", *none),
        ]
    )


@check("family", points=0.5)
def test_family_example(nb):
    """Gives the solution whose third entry is 5"""
    x = expect(nb.solution_2x3(5.0))
    x.otherwise("third_entry", "Start from $x_3 = t$, and work out the other two from it.")
    x.satisfies(lambda x: np.isclose(x[2], 5), "does not have `t` as its third entry", shape=3)
    x.otherwise("second_entry", "The slip is in $x_2$. Solve the second equation for it again.")
    x.satisfies(solves(A_2X3[1], B_2X3[1]), "does not satisfy the second equation", shape=3)
    x.otherwise("first_entry", "Only $x_1$ is wrong. Solve the first equation for it again.")
    x.satisfies(solves(A_2X3[0], B_2X3[0]), "does not satisfy the first equation", shape=3)


@check("solve_2x3", points=0.5)
def test_2x3_equations(nb):
    """Satisfies both equations"""
    expect(nb.x_2x3).satisfies(solves(A_2X3, B_2X3), "does not satisfy $Ax = b$", shape=3)


@check("solve_3x2", points=0)
def test_3x2_right_angle(nb):
    """Leaves a residual at right angles to the columns"""
    expect(nb.x_3x2).satisfies(
        lambda x: np.allclose((B_3X2 - A_3X2 @ x) @ A_3X2, 0, atol=1e-3),
        "does not leave the shortest possible residual",
        shape=2,
    )


@check("solve_3x2", points=0)
def test_3x2_residual_is_a_number(nb):
    """Gives the residual's length as one number"""
    as_array(nb.residual_3x2, ())


@check("solve_any", points=0.5)
def test_solver_examples(nb):
    """Solves a small square, tall, wide and singular system"""
    expect(nb.solve_system(*floats([[1, 1], [2, -4]], [3, 0]))).close_to([2, 1])
    expect(nb.solve_system(*floats([[1, 0], [0, 1], [0, 1]], [5, 1, 3]))).close_to([5, 2])
    expect(nb.solve_system(*floats([[1, 0, 0], [0, 1, 1]], [5, 2]))).close_to([5, 1, 1])
    expect(nb.solve_system(*floats([[2, 0], [0, 0]], [6, 1]))).close_to([3, 0])
