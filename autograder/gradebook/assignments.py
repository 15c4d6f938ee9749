"""What each assignment asked, so that review and export need no course folder."""

from functools import lru_cache
from typing import NamedTuple

from msgspec import msgpack
from msgspec.structs import replace

from autograder.gradebook import found_questions, rulings, term
from autograder.gradebook.database import Gradebook
from autograder.model.errors import WrongCall
from autograder.model.records import Assignment


class Fingerprint(NamedTuple):
    checks: str  # when this changes, every stored run is out of date
    tools: str = ""  # when this does, they stand until staff ask for a regrade


def save(book: Gradebook, assignment: Assignment, fingerprint: Fingerprint) -> None:
    # The term's budget is that of the config that was read last, if it names one or used to.
    before = as_given(book, assignment.name) if assignment.name in names(book) else assignment
    if (assignment.schedule.slip_days, before.schedule.slip_days) != (None, None):
        term.save_budget(book, assignment.schedule.slip_days)
    book.execute(
        "INSERT INTO assignments VALUES (?, ?, ?, ?) ON CONFLICT (name) DO UPDATE SET "
        "spec = excluded.spec, fingerprint = excluded.fingerprint, tools = excluded.tools",
        (assignment.name, msgpack.encode(assignment), *fingerprint),
    )


def fingerprint(book: Gradebook, name: str) -> Fingerprint | None:
    query = "SELECT fingerprint, tools FROM assignments WHERE name = ?"
    row = book.execute(query, (name,)).fetchone()
    return Fingerprint(*row) if row else None


def names(book: Gradebook) -> list[str]:
    return [name for (name,) in book.execute("SELECT name FROM assignments ORDER BY name")]


def load(book: Gradebook, name: str) -> Assignment:
    """With the written questions to which staff have given points, and with their rulings."""
    assignment = as_given(book, name)
    found = (each.question for each in found_questions.load(book, name) if each.points)
    questions = (*assignment.questions, *found)
    if ruled := rulings.load(book, name):
        questions = tuple(replace(each, ruling=ruled.get(each.id)) for each in questions)
    return replace(assignment, questions=questions)


def as_given(book: Gradebook, name: str) -> Assignment:
    row = book.execute("SELECT spec FROM assignments WHERE name = ?", (name,)).fetchone()
    if row is None:
        held = ", ".join(names(book)) or "nothing yet"
        raise WrongCall(f"The gradebook has no assignment '{name}'. It holds: {held}.")
    return _decoded(row[0])


@lru_cache(maxsize=32)
def _decoded(spec: bytes) -> Assignment:
    """Callers must not change it."""
    return msgpack.decode(spec, type=Assignment)


def adopt_first_format(book: Gradebook, name: str, checks: str) -> None:
    """Takes the runs that counted in format 1 as made with these checks, and older tools."""
    book.execute(
        "UPDATE runs SET fingerprint = ?2 "
        "WHERE fingerprint = (SELECT fingerprint FROM assignments WHERE name = ?1 AND tools = '') "
        "AND submission IN (SELECT id FROM submissions WHERE assignment = ?1)",
        (name, checks),
    )


def cell_timeout(book: Gradebook, name: str, configured: float) -> float | None:
    """The last --cell-timeout, unless the config's own value has been changed since."""
    row = book.execute(
        "SELECT seconds FROM cell_timeouts WHERE assignment = ? AND configured = ?",
        (name, configured),
    ).fetchone()
    return row[0] if row else None


def save_cell_timeout(book: Gradebook, name: str, seconds: float, configured: float) -> None:
    book.execute(
        "INSERT OR REPLACE INTO cell_timeouts VALUES (?, ?, ?)", (name, seconds, configured)
    )


def save_notices(book: Gradebook, name: str, notices: tuple[str, ...]) -> None:
    book.execute("INSERT OR REPLACE INTO notices VALUES (?, ?)", (name, msgpack.encode(notices)))


def notices(book: Gradebook, name: str) -> tuple[str, ...]:
    row = book.execute("SELECT texts FROM notices WHERE assignment = ?", (name,)).fetchone()
    return msgpack.decode(row[0], type=tuple[str, ...]) if row else ()
