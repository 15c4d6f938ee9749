"""The seeds of the checks' inputs. None of them enters the sandbox."""

from autograder.checks.fixtures import seed_from
from autograder.grading.seed_keys import key_of


def scoring_seed(course_seed: int) -> int:
    """For the inputs that decide the points. They are the same for the whole class."""
    return seed_from(key_of(course_seed), "scoring")


def example_seed(course_seed: int, code_digest: str, number: int) -> int:
    """For inputs that a report may show. They follow the notebook's code."""
    return seed_from(key_of(course_seed), "example", code_digest, number)
