"""A quick way to tell that nothing in a class has changed."""

from autograder.gradebook.database import Gradebook


def revision(book: Gradebook, assignment: str) -> int | None:
    """It changes with any student, run, mark or rule. None while some rows await publishing.

    It rests on the triggers that delete a student's row in `class_rows`.
    """
    published, enrolled, *rest = book.execute(
        "SELECT count(*), (SELECT count(*) FROM students WHERE assignment = ?1 AND NOT dropped), "
        "sum(digest % 1099511627689), (SELECT max(id) FROM changes WHERE assignment = ?1), "
        "(SELECT total(run) FROM current_runs WHERE assignment = ?1), "
        "(SELECT spec FROM assignments WHERE name = ?1), "
        "(SELECT group_concat(hex(details)) FROM students WHERE assignment = ?1) "
        "FROM class_rows WHERE assignment = ?1",
        (assignment,),
    ).fetchone()
    return hash((enrolled, *rest)) if published == enrolled else None
