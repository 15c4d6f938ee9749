"""Each time that a score moved without a person's edit: a regrade, a resubmission, a new rule."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec import msgpack

from autograder.gradebook.database import Gradebook, of_students


class Score(NamedTuple):
    auto: float
    total: float  # so far, where written answers are not marked
    submission: int | None
    run: int | None


class Move(NamedTuple):
    id: int
    student: str
    made_at: str  # UTC
    old: Score
    new: Score

    @property
    def cause(self) -> str:
        if self.old.submission != self.new.submission:
            return "Another submission counts"
        return "Regraded" if self.old.run != self.new.run else "The config or the roster changed"


_SCORE = msgpack.Decoder(Score)


def last(book: Gradebook, assignment: str, students: Sequence[str] | None) -> dict[str, Score]:
    only, chosen = of_students(students)
    rows = book.execute(
        f"SELECT student, score FROM last_scores WHERE assignment = ?{only}", (assignment, *chosen)
    )
    return {student: _SCORE.decode(score) for student, score in rows}


def remember(book: Gradebook, assignment: str, scores: Mapping[str, Score]) -> None:
    book.executemany(
        "INSERT OR REPLACE INTO last_scores VALUES (?, ?, ?)",
        [(assignment, student, msgpack.encode(score)) for student, score in scores.items()],
    )


def forget(book: Gradebook, assignment: str, students: Sequence[str]) -> None:
    only, chosen = of_students(students)
    book.execute(f"DELETE FROM last_scores WHERE assignment = ?{only}", (assignment, *chosen))


def add(book: Gradebook, assignment: str, student: str, old: Score, new: Score) -> None:
    book.execute(
        "INSERT INTO score_log (assignment, student, old, new) VALUES (?, ?, ?, ?)",
        (assignment, student, msgpack.encode(old), msgpack.encode(new)),
    )


def moves(book: Gradebook, assignment: str, *, unlisted: bool = False) -> list[Move]:
    """Oldest first. `unlisted` leaves out those that `grade` has printed."""
    rows = book.execute(
        "SELECT id, student, made_at, old, new FROM score_log "
        "WHERE assignment = ? AND listed <= ? ORDER BY id",
        (assignment, not unlisted),
    )
    return [Move._make((*row, *map(_SCORE.decode, (old, new)))) for *row, old, new in rows]


def mark_listed(book: Gradebook, listed: Sequence[Move]) -> None:
    book.executemany("UPDATE score_log SET listed = 1 WHERE id = ?", [(m.id,) for m in listed])
