"""What each student's files hold, so that only those out of date are written again."""

from collections.abc import Iterable

from autograder.gradebook.database import Gradebook


def stamps(book: Gradebook, assignment: str) -> dict[str, str]:
    rows = book.execute("SELECT stem, stamp FROM published WHERE assignment = ?", (assignment,))
    return dict(rows)


def stamp(book: Gradebook, assignment: str, stem: str) -> str | None:
    row = book.execute(
        "SELECT stamp FROM published WHERE assignment = ? AND stem = ?", (assignment, stem)
    ).fetchone()
    return row[0] if row else None


def store(book: Gradebook, assignment: str, stamps: dict[str, str]) -> None:
    book.executemany(
        "INSERT OR REPLACE INTO published VALUES (?, ?, ?)",
        [(assignment, stem, stamp) for stem, stamp in stamps.items()],
    )


def forget(book: Gradebook, assignment: str, stems: Iterable[str]) -> None:
    book.executemany(
        "DELETE FROM published WHERE assignment = ? AND stem = ?",
        [(assignment, stem) for stem in stems],
    )
