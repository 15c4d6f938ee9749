"""Every student's grade in every assignment. Nothing is weighted or added up."""

from enum import StrEnum
from typing import NamedTuple

from autograder.gradebook import assignments, decisions, people, term
from autograder.gradebook.database import Gradebook
from autograder.gradebook.decisions import Kind
from autograder.gradebook.published import Brief
from autograder.model import sections
from autograder.model.late_policy import due_date, read_policy
from autograder.model.records import Assignment
from autograder.model.students import Student
from autograder.scoring import briefs, scorer, term_people


class State(StrEnum):
    FINAL = "final"
    NOT_FINAL = "not final"
    WITHHELD = "withheld"
    MISSING = "missing"
    EXCUSED = "excused"


class Grade(NamedTuple):
    state: State
    student: Student | None = None  # None where the assignment's class does not list them
    total: float | None = None  # only a final one
    slip_days: int = 0


class Column(NamedTuple):
    assignment: Assignment
    possible: float


class Row(NamedTuple):
    student: Student  # the fullest of their records
    section: str
    grades: tuple[Grade, ...]  # one for each column
    slip_days_used: int
    slip_days_left: int


class Table(NamedTuple):
    columns: list[Column]  # in order of due date
    rows: list[Row]  # in order of id
    slip_days: int | None  # the budget


UNLISTED = Grade(State.MISSING)
_students = term.until_a_class_changes(people.students)


def table(book: Gradebook) -> Table:
    """Call it inside a transaction."""
    loaded = sorted((assignments.load(book, name) for name in assignments.names(book)), key=_order)
    grades = {each.name: _grades(book, each.name) for each in loaded}
    granted = {name: decisions.load(book, name, Kind.SLIP_DAYS) for name in grades}
    budget, rows = term.budget(book), []
    for places, _ in term_people.everyone(book):
        own = tuple(of_class.get(places.get(n, ""), UNLISTED) for n, of_class in grades.items())
        if records := [each.student for each in reversed(own) if each.student]:
            used = sum(each.slip_days for each in own)
            extra = sum(int(granted[name].get(student, 0)) for name, student in places.items())
            student = max(records, key=lambda each: (bool(each.name), len(each.ids)))
            section = next((each.section for each in records if each.section), "")
            rows.append(Row(student, section, own, used, (budget or 0) + extra - used))
    rows.sort(key=lambda row: row.student.id)
    return Table([Column(each, scorer.possible(each)) for each in loaded], rows, budget)


def of_section(whole: Table, section: str) -> Table:
    """An empty `section` stands for everyone."""
    rows = [row for row in whole.rows if not section or section in sections.named_in(row.section)]
    return whole._replace(rows=rows)


def _grades(book: Gradebook, name: str) -> dict[str, Grade]:
    found = briefs.of_class(book, name)
    return {
        student.id: Grade(_state(own), student, own.grade, own.slip_days)
        for student in _students(book, name)
        if (own := found.get(student.id))
    }


def _state(own: Brief) -> State:
    if own.excused:
        return State.EXCUSED
    if own.grade is not None:
        return State.FINAL
    if own.withheld:
        return State.WITHHELD
    return State.NOT_FINAL if own.handed_in or own.doubts else State.MISSING


def _order(assignment: Assignment) -> tuple[float, str]:
    policy = read_policy(assignment.late)
    return due_date(policy).timestamp() if policy.due else float("inf"), assignment.name
