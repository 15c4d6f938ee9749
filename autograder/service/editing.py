"""Saving what staff decide, and bringing the files of the students concerned up to date."""

from pathlib import Path

from autograder.gradebook.changes import Change, Edit
from autograder.gradebook.database import Gradebook, transaction
from autograder.model.records import Assignment
from autograder.reports.publish import Publication
from autograder.scoring import ledger


def save_edit(
    book: Gradebook,
    out: Path,
    assignment: Assignment,
    edit: Edit,
    author: str,
    reason: str,
    undoes: Change | None = None,
    at_most: int | None = None,
) -> bool:
    """Makes the whole edit or raises Conflict. After an OSError, the edit is saved.

    Says whether all files are written. `at_most` is as in `publish`.
    """
    with transaction(book):
        ledger.make_edit(book, assignment, edit, author, reason, undoes)
        files = Publication.of_changes(book, out, assignment.name, edit.students)
    return files.write(at_most)


def publish_edit(
    book: Gradebook, out: Path, name: str, edit: Edit, at_most: int | None = None
) -> bool:
    """The second half of `save_edit`, for an edit that is made already."""
    return Publication.of_changes(book, out, name, edit.students).write(at_most)
