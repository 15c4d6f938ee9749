"""grades.csv: a row for each student."""

import csv
import io
from functools import cache

from autograder.model.points import number
from autograder.model.records import Assignment
from autograder.scoring.standing import Standing

COLUMNS = (
    *("student", "name", "status", "auto", "auto_possible", "total", "possible", "notes"),
    "late_penalty",
)
LAST = "not_final"


def grades_csv(assignment: Assignment, standings: list[Standing]) -> bytes:
    spell = cache(number)
    questions = [question.id for question in assignment.questions]
    sheet = io.StringIO()
    writer = csv.writer(sheet)
    headings = (f"{q} (question)" if q in (*COLUMNS, LAST) else as_text(q) for q in questions)
    writer.writerow([*COLUMNS, *headings, LAST])
    writer.writerows(
        [
            as_text(standing.entry.student.id),
            as_text(standing.entry.student.name),
            standing.status,
            *map(spell, (standing.auto, standing.auto_possible, standing.total, standing.possible)),
            as_text(" ".join(standing.notes)),
            spell(standing.penalty),
            *map(spell, map(standing.scores.get, questions)),
            "withheld" if standing.withheld else " ".join(sorted({d.why for d in standing.doubts})),
        ]
        for standing in standings
    )
    return sheet.getvalue().encode()


def as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
