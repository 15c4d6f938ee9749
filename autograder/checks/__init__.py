"""What an author imports to write checks."""

from autograder.checks.draws import drawn_once
from autograder.checks.fixtures import check
from autograder.checks.growth import expect_growth
from autograder.checks.observed import Mismatch
from autograder.checks.plots import Plot
from autograder.checks.samples import expect_samples
from autograder.checks.values import as_array, expect

__all__ = [
    "Mismatch",
    "Plot",
    "as_array",
    "check",
    "drawn_once",
    "expect",
    "expect_growth",
    "expect_samples",
]
