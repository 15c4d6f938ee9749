"""What staff's forms have in common: a private reason, and the status of a refusal."""

from autograder.gradebook.changes import Conflict
from autograder.model.errors import Problem
from autograder.web.request_context import field

LONGEST_REASON = 500


def optional_reason() -> str:
    if len(reason := field("reason")) > LONGEST_REASON:
        raise Problem(f"Keep the reason within {LONGEST_REASON} characters.")
    return reason or "None given"


def needed_reason() -> str:
    if not field("reason"):
        raise Problem("Give a reason. Only staff can read it.")
    return optional_reason()


def status(problem: Problem | None) -> int:
    """Of a page that shows its form again with the problem."""
    return 409 if isinstance(problem, Conflict) else 400 if problem else 200
