"""A class in figures, worked out again only when something in it has changed."""

from typing import NamedTuple

from flask import current_app

from autograder.gradebook import shares
from autograder.gradebook.database import Gradebook
from autograder.gradebook.revision import revision
from autograder.model.records import Assignment, Status, Why
from autograder.scoring import briefs
from autograder.web import sections
from autograder.web.workload import Workload, workload

# These are mended by marking or by grading, and are counted there.
NOT_DOUBTS = (Why.UNMARKED, Why.NOT_GRADED)


class ClassSummary(NamedTuple):
    enrolled: int
    handed_in: frozenset[str]
    missing: frozenset[str]
    late: frozenset[str]
    held: frozenset[str]
    in_doubt: frozenset[str]
    final: int
    work: Workload


def class_summary(book: Gradebook, assignment: Assignment) -> ClassSummary:
    """Of the chosen section, if there is one."""
    kept: dict[object, tuple[object, ClassSummary]] = current_app.extensions.setdefault(
        "classes", {}
    )
    key = assignment.name, sections.chosen()
    now = revision(book, assignment.name)
    stamp = now, shares.load(book, assignment.name)
    if (known := kept.get(key)) and known[0] == stamp:
        return known[1]
    shown = sections.ids(assignment.name)
    summary = _summary(book, assignment, shown)
    is_real = shown is None or shown  # an address can name any number of empty sections
    if is_real and now is not None and now == revision(book, assignment.name):
        kept[key] = stamp, summary
    return summary


def _summary(book: Gradebook, assignment: Assignment, shown: frozenset[str] | None) -> ClassSummary:
    everyone = briefs.of_class(book, assignment.name, shown)
    missing = frozenset(s for s, own in everyone.items() if own.status == Status.MISSING)
    return ClassSummary(
        len(everyone),
        frozenset(everyone) - missing,
        missing,
        frozenset(s for s, own in everyone.items() if own.late),
        frozenset(s for s, own in everyone.items() if own.status == Status.HELD),
        frozenset(
            s for s, own in everyone.items() if any(why not in NOT_DOUBTS for why in own.doubts)
        ),
        sum(own.grade is not None for own in everyone.values()),
        workload(book, assignment, shown),
    )
