"""An edit by staff that may reach the whole course, and bringing the files up to date after it."""

from pathlib import Path

from autograder.gradebook import assignments
from autograder.gradebook.changes import Change, Edit
from autograder.gradebook.database import Gradebook, transaction
from autograder.intake import drops
from autograder.model.records import Assignment
from autograder.reports.publish import Publication
from autograder.scoring import ledger


def make_edit(
    book: Gradebook,
    assignment: Assignment,
    edit: Edit,
    author: str,
    reason: str,
    undoes: Change | None = None,
) -> None:
    """As `ledger.make_edit`, and a drop or its undo takes effect in every assignment."""
    with transaction(book):
        ledger.make_edit(book, assignment, edit, author, reason, undoes)
        if drops.is_about_drops(edit):
            drops.follow(book, assignments.names(book))


def publish_edit(
    book: Gradebook, out: Path, name: str, edit: Edit, at_most: int | None = None
) -> bool:
    """Call it after `ledger.make_edit`. Its result and `at_most` are as in `publish`."""
    for other in assignments.names(book) if drops.is_about_drops(edit) else ():
        if other != name:
            Publication.of_changes(book, out, other, [], is_last=False).write()
    return Publication.of_changes(book, out, name, edit.students).write(at_most)
