"""Keeps a varied argument within what the question is about.

A property counts if every argument that the checks pass has it. Some, such as symmetry, come about
by no accident. Others, such as holding no negative number, may be the very gap in the checks, so
they count only if the task speaks of them.
"""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from autograder.authoring.weak_checks.behaviour import numbers

Property = Callable[[Any], object]  # of an array of floats

ALWAYS = ""


def _is_square(a: Any) -> bool:
    return bool(a.ndim == 2 and a.shape[0] == a.shape[1] and a.size)


def _is_symmetric(a: Any) -> bool:
    return _is_square(a) and np.allclose(a, a.T)


def _has_full_rank(a: Any) -> bool:
    return bool(a.ndim == 2 and a.size and np.linalg.cond(a) < 1e6)


def _adds_up_to_one(a: Any) -> bool:
    return bool(a.ndim and a.size and np.allclose(a.sum(axis=-1), 1))


PROPERTIES: list[tuple[Property, str]] = [
    (_is_symmetric, ALWAYS),
    (lambda a: _is_symmetric(a) and np.linalg.eigvalsh(a).min() > 1e-9, ALWAYS),
    (lambda a: _is_square(a) and np.allclose(a @ a.T, np.eye(len(a))), ALWAYS),
    (lambda a: _is_square(a) and not np.tril(a, -1).any(), ALWAYS),
    (lambda a: _is_square(a) and not np.triu(a, 1).any(), ALWAYS),
    (_adds_up_to_one, ALWAYS),
    (lambda a: _adds_up_to_one(a) and (a >= 0).all(), ALWAYS),
    (lambda a: a.ndim and np.isin(a, (0, 1)).all(), ALWAYS),
    (lambda a: a.ndim and np.isin(a, (-1, 1)).all(), ALWAYS),
    (lambda a: a.ndim == 2 and (a[:, :1] == 1).all(), ALWAYS),
    (_has_full_rank, r"independent|invertible|inverse|singular|rank|\bsolve|least.squares"),
    (lambda a: a.ndim == 2 and a.shape[0] >= a.shape[1], r"\btall|independent col|least.squares"),
    (lambda a: a.ndim == 2 and a.shape[0] <= a.shape[1], r"\bwide|independent rows"),
    (_is_square, r"square matri|is square|\b(\w) ?(\\times|x|\u00d7|by) ?\1\b"),
    (lambda a: a.ndim == 1 and (np.diff(a) >= 0).all(), r"sorted|ascending|increasing|in order"),
    (lambda a: a.ndim == 1 and (np.diff(a) <= 0).all(), r"sorted|descending|decreasing"),
    (lambda a: len(np.unique(a)) == a.size, r"distinct|strictly|no (duplicate|repeat|tie)"),
    (lambda a: (a > 0).all(), r"positive|> ?0|(>=|\\geq?|\u2265) ?1"),
    (lambda a: (a >= 0).all(), r"non-?negative|natural number|(>=|\\geq?|\u2265) ?0"),
    (lambda a: ((a >= 0) & (a <= 1)).all(), r"probabilit|between 0 and 1"),
    (lambda a: a.size, r"non-?empty|not empty|at least one"),
]


def domain_of(seen: Sequence[object], task: str) -> Callable[[object], bool]:
    """Tells whether a value may stand in for one argument, of which these are all the values."""
    arrays = [numbers(value) for value in seen]
    if any(array is None or not np.isfinite(array).all() for array in arrays):
        may_be_empty = not re.search(PROPERTIES[-1][1], task, re.IGNORECASE)
        return lambda value: may_be_empty or not hasattr(value, "__len__") or value.__len__() > 0
    kept = [
        holds
        for holds, words in PROPERTIES
        if re.search(words, task, re.IGNORECASE) and all(map(holds, arrays))
    ]

    def allows(value: object) -> bool:
        array = numbers(value)
        return array is not None and all(holds(array) for holds in kept)

    return allows
