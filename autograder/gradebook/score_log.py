"""Each time that a score moved without a person's edit: a regrade, a resubmission, a new rule."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from msgspec import msgpack

from autograder.gradebook import settings
from autograder.gradebook.database import Gradebook, of_students, transaction

BEFORE_BATCH = "last move before grading {}"


class Score(NamedTuple):
    auto: float
    total: float  # so far, where written answers are not marked
    submission: int | None
    run: int | None
    slip_days: int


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
        if self.old.run != self.new.run:
            return "Regraded"
        if self.is_by_slip_days:
            return f"Slip days used: {self.old.slip_days} → {self.new.slip_days}"
        return "The config or the roster changed"

    @property
    def is_by_slip_days(self) -> bool:
        old, new = self.old, self.new
        is_same_run = (old.submission, old.run) == (new.submission, new.run)
        return is_same_run and old.slip_days != new.slip_days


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


def moves(book: Gradebook, assignment: str, *, after: int = 0) -> list[Move]:
    """Oldest first. `after` is a move's id."""
    rows = book.execute(
        "SELECT id, student, made_at, old, new FROM score_log "
        "WHERE assignment = ? AND id > ? ORDER BY id",
        (assignment, after),
    )
    return [Move._make((*row, *map(_SCORE.decode, (old, new)))) for *row, old, new in rows]


@contextmanager
def batch(book: Gradebook, assignment: str) -> Iterator[int]:
    """Gives the id of the last move before this `grade`, or before one that it finishes."""
    name = BEFORE_BATCH.format(assignment)
    with transaction(book):
        before = int(settings.get(book, name) or _latest(book))
        settings.put(book, name, str(before))
    is_done = False
    try:
        yield before
        is_done = True
    finally:
        if is_done or _latest(book) == before:
            settings.put(book, name, "")


def _latest(book: Gradebook) -> int:
    return int(book.execute("SELECT coalesce(max(id), 0) FROM score_log").fetchone()[0])
