"""After an edit by staff, bringing the files of the students concerned up to date."""

from pathlib import Path

from autograder.gradebook.changes import Edit
from autograder.gradebook.database import Gradebook
from autograder.reports.publish import Publication


def publish_edit(
    book: Gradebook, out: Path, name: str, edit: Edit, at_most: int | None = None
) -> bool:
    """Call it after `ledger.make_edit`. Its result and `at_most` are as in `publish`."""
    return Publication.of_changes(book, out, name, edit.students).write(at_most)
