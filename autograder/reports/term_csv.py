"""term.csv: a row for each student, with their grade in each assignment."""

import csv
import io
from functools import lru_cache

from autograder.model.points import number
from autograder.reports.grades_csv import as_text
from autograder.scoring.term_table import Table

FILE_NAME = "term.csv"
FIRST = ("student", "name", "email", "section")
LAST = ("slip_days_used", "slip_days_left")

_spell = lru_cache(maxsize=4096)(number)


def term_csv(table: Table) -> bytes:
    slips = table.slip_days is not None
    details = ("status", "possible", "slip_days") if slips else ("status", "possible")
    header = list(FIRST)
    for name in (column.assignment.name for column in table.columns):
        header.append(f"{name} (assignment)" if name in (*FIRST, *LAST) else as_text(name))
        header += (as_text(f"{name} {detail}") for detail in details)
    writer = csv.writer(text := io.StringIO())
    writer.writerow([*header, *LAST] if slips else header)
    possible = [number(column.possible) for column in table.columns]
    for row in table.rows:
        who = (row.student.id, row.student.name, row.student.email, row.section)
        cells: list[object] = [*map(as_text, who)]
        for grade, most in zip(row.grades, possible, strict=True):
            cells += (_spell(grade.total), grade.state, most, grade.slip_days)[: 1 + len(details)]
        writer.writerow([*cells, row.slip_days_used, row.slip_days_left] if slips else cells)
    return text.getvalue().encode()
