"""grades.csv: a row for each student."""

import csv
import io
from collections.abc import Iterable
from functools import lru_cache

from autograder.model.points import number
from autograder.model.records import Assignment
from autograder.scoring.standing import Standing

COLUMNS = (
    *("student", "name", "status", "auto", "auto_possible", "total", "possible", "notes"),
    "late_penalty",
)
LAST = ("not_final", "section", "staff_decisions", "staff_adjustment")


_spell = lru_cache(maxsize=4096)(number)


def grades_csv(assignment: Assignment, rows: Iterable[str]) -> bytes:
    questions = (question.id for question in assignment.questions)
    headings = (f"{q} (question)" if q in (*COLUMNS, *LAST) else as_text(q) for q in questions)
    return "".join([csv_line([*COLUMNS, *headings, *LAST]), *rows]).encode()


def csv_row(assignment: Assignment, standing: Standing) -> str:
    points = (standing.auto, standing.auto_possible, standing.total, standing.possible)
    return csv_line(
        [
            as_text(standing.entry.student.id),
            as_text(standing.entry.student.name),
            standing.status,
            *map(_spell, points),
            as_text(" ".join(standing.notes)),
            _spell(standing.penalty),
            *(_spell(standing.scores.get(question.id)) for question in assignment.questions),
            "withheld" if standing.withheld else " ".join(sorted({d.why for d in standing.doubts})),
            as_text(standing.entry.student.section),
            _decisions(standing),
            _spell(standing.adjustment or None),
        ]
    )


def _decisions(standing: Standing) -> str:
    if standing.excused:
        return "excused"
    in_effect = {
        "scored": standing.given is not None,
        "waived": standing.waived is not None,
        "adjusted": standing.adjustment,
    }
    return " ".join(word for word, applies in in_effect.items() if applies)


def csv_line(cells: Iterable[str]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(cells)
    return line.getvalue()


def as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
