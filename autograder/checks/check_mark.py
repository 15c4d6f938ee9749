"""The mark that ties a pytest function to a question."""

from collections.abc import Callable, Sequence

import pytest

Test = Callable[..., None]


def check(
    question: str, *, points: float, needs: Test | Sequence[Test] = ()
) -> pytest.MarkDecorator:
    """The first line of the function's docstring is the title that students read.

    The points are split evenly over a parametrized function's cases. The check is tried only if
    those it `needs`, which stand above it and belong to the same question, have passed.
    """
    needed = (needs,) if callable(needs) else tuple(needs)
    return pytest.mark.check(question=question, points=points, needs=needed)
