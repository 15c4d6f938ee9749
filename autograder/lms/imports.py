"""The file that an LMS imports grades from, written afresh or into the instructor's own export."""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from autograder.errors import WrongCall
from autograder.gradebook.roll import Student
from autograder.lms.matching import match
from autograder.lms.roster import Roster, read_roster
from autograder.lms.sheet import Sheet, csv_line, letters
from autograder.records import Assignment, Status
from autograder.reports.grades import as_text
from autograder.scoring import Standing, number

NUMBER = re.compile(r"[0-9]+(?:[.,][0-9]+)?(?:[Ee][+-]?[0-9]{1,2})?")
NO_GRADE = {"", "needsgrading", "inprogress"}


class Format(NamedTuple):
    title: str
    keys: set[str]  # the kinds of id, one of which its import needs
    grade_heading: str  # a pattern for the heading of a column that takes points
    key_name: str


FORMATS = {
    "canvas": Format("Canvas", {"canvas"}, r"(?P<title>.+?) ?[(（]\d+[)）]", "ID"),
    "moodle": Format(
        "Moodle", {"moodle"}, r"(?P<title>grade|bewertung|note|calificación|cijfer)", "Identifier"
    ),
    "blackboard": Format(
        "Blackboard",
        {"username"},
        r"(?!(?:weighted )?total \[|overall grade)(?P<title>.+?) ?(?P<most>\[[^\[]*\])? ?\| ?\d+",
        "Username",
    ),
    "brightspace": Format(
        "Brightspace",
        {"username", "sis"},
        r"(?P<title>.+?) Points Grade ?(?P<most><.*>)?",
        "Username or OrgDefinedId",
    ),
}


class Template(NamedTuple):
    path: Path
    scale: bool | None  # whether to convert to its maximum; None until the instructor has said


@dataclass
class Import:
    content: bytes = b""
    sent: list[Standing] = field(default_factory=list)
    unplaced: list[tuple[Standing, str]] = field(default_factory=list)  # final, but left out
    notices: list[str] = field(default_factory=list)


def why_not_final(standing: Standing) -> str:
    if standing.status != Status.GRADED:
        return standing.status
    return "written answers are not all marked" if standing.total is None else ""


def write_new(lms: str, title: str, standings: Sequence[Standing]) -> Import:
    possible = number(standings[0].possible)
    header, row_for = NEW_FILES[lms]
    rows = [[cell.format(title=title, possible=possible) for cell in row] for row in header]
    result = Import()
    for standing in standings:
        if why_not_final(standing):
            continue
        if row := row_for(standing.entry.student, number(standing.total)):
            rows.append(row)
            result.sent.append(standing)
        else:
            needed = f"their {FORMATS[lms].key_name} is not known: give --template"
            result.unplaced.append((standing, needed))
    result.content = "".join(csv_line(r, quote_all=lms == "blackboard") for r in rows).encode()
    if lms == "blackboard":
        result.notices.append("Without --template, Blackboard makes a new text column of this.")
    elif lms != "moodle":
        result.notices.append(f"{FORMATS[lms].title} will look for an item named '{title}'.")
    return result


def _canvas_row(student: Student, total: str) -> list[str]:
    ids, other = student.ids, student.ids.get("id", "")
    is_number = re.fullmatch(r"[1-9][0-9]*", other)
    canvas = ids.get("canvas", other if is_number else "")
    login = ids.get("username") or student.email or ("" if is_number else other)
    if canvas.startswith("anon_"):
        return []
    cells = (student.name or student.id, canvas, ids.get("sis", ""), login, "")
    return [*map(as_text, cells), total]


def _moodle_row(student: Student, total: str) -> list[str]:
    participant = student.ids.get("moodle", "")
    row = [f"Participant {participant}", as_text(student.name), total, "-"]
    return row if participant.isdigit() else []


def _blackboard_row(student: Student, total: str) -> list[str]:
    username = student.ids.get("username") or student.ids.get("id")
    return [as_text(username), total] if username else []


def _brightspace_row(student: Student, total: str) -> list[str]:
    number_, username = student.ids.get("sis", ""), student.ids.get("username", "")
    other = student.ids.get("id", "")
    if not (number_ or username) and other != student.ids.get("brightspace"):
        number_, username = (other, "") if other.isdigit() else ("", other)
    return [as_text(number_), as_text(username), total, "#"] if number_ or username else []


NEW_FILES: dict[str, tuple[list[list[str]], Callable[[Student, str], list[str]]]] = {
    "canvas": (
        [
            ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "{title}"],
            ["    Points Possible", "", "", "", "", "{possible}"],
        ],
        _canvas_row,
    ),
    "moodle": ([["Identifier", "Full name", "Grade", "Last modified (grade)"]], _moodle_row),
    "blackboard": ([["Username", "{title} [Total Pts: {possible} Score]"]], _blackboard_row),
    "brightspace": (
        [["OrgDefinedId", "Username", "{title} Points Grade", "End-of-Line Indicator"]],
        _brightspace_row,
    ),
}


def fill_template(
    lms: str,
    assignment: Assignment,
    standings: Sequence[Standing],
    template: Template,
    column_name: str | None,
) -> Import:
    """Fill one column. The rows of students who are left out stay as they are."""
    path, scale = template
    roster = read_roster(path, people_only=True)
    sheet, form = roster.sheet, FORMATS[lms]
    if not roster.columns.keys() & (form.keys | ({"id"} if lms == "canvas" else set())):
        raise WrongCall(f"{path} is not from {form.title}: it has no {form.key_name} column.")
    column = _grade_column(roster, form, assignment, column_name)
    heading = sheet.cell(sheet.header_at, column)
    result = Import(notices=[f"Filled the column '{heading}'."])
    possible, (most, decimal) = standings[0].possible, _maximum(roster, form, column)
    factor = 1.0
    if most and possible and not math.isclose(most, possible, abs_tol=0.006):
        if scale is None:
            raise WrongCall(
                f"{path}: '{heading}' is out of {number(most)}, but {assignment.name} is out "
                f"of {number(possible)}. Give --scale to convert, or --no-scale to send the points."
            )
        factor = most / possible if scale else 1.0

    rows: dict[str, list[int]] = {}
    for row, student in roster.students.items():
        rows.setdefault(student.id, []).append(row)
    listed = roster.distinct
    matches = match([standing.entry.student for standing in standings], listed)
    claims = Counter(m.row for place, m in matches.items() if standings[place].entry.submission)
    values: dict[int, str] = {}
    by_name = replaced = 0
    for place, standing in enumerate(standings):
        found = matches.get(place)
        if standing.total is None:
            continue
        if found is None or claims[found.row] > 1:
            why = "shares a row with another submission" if found else "has no row of their own"
            result.unplaced.append((standing, f"{why} in {path.name}"))
            continue
        own_rows = rows[listed[found.row].id]
        before, points = sheet.cell(own_rows[0], column), number(standing.total * factor)
        if letters(before) in ("ex", "excused", "exempt"):
            result.notices.append(f"{standing.entry.student.id} is excused there, and stays so.")
            continue
        values |= dict.fromkeys(own_rows, points.replace(".", decimal))
        result.sent.append(standing)
        by_name += found.by_name
        replaced += _number(before) not in (None, float(points))
    counts = {
        "{} matched by name alone.": by_name,
        "{} had another grade there, which is replaced.": replaced,
        "{} in the template are not in the gradebook.": len(listed)
        - len({found.row for found in matches.values()}),
    }
    result.notices += [text.format(count) for text, count in counts.items() if count]
    result.content = sheet.filled(column, values)
    return result


def _grade_column(roster: Roster, form: Format, assignment: Assignment, wanted: str | None) -> int:
    sheet = roster.sheet
    headings = {
        column: heading
        for column in range(len(sheet.header))
        if column not in roster.columns.values()
        and (heading := sheet.cell(sheet.header_at, column))
    }
    titles = {
        column: found["title"]
        for column, heading in headings.items()
        if (found := re.fullmatch(form.grade_heading, heading, re.IGNORECASE))
    }
    names = {
        letters(name) for name in ([wanted] if wanted else [assignment.name, assignment.title])
    }
    fits = [
        c for c in headings if names & {letters(headings[c]), letters(titles.get(c, ""))} - {""}
    ]
    if not fits and not wanted:
        # A column under another name is taken only while it is empty: it may be other work's.
        free = [c for c in titles if form.title == "Moodle" or _is_empty(roster, c)]
        alike = [c for c in titles if any(name in letters(titles[c]) for name in names if name)]
        fits = alike or list(titles)
        fits = fits if len(fits) == 1 and fits[0] in free else []
    if len(fits) == 1:
        return fits[0]
    offered = "; ".join(f"'{headings[column]}'" for column in list(titles or headings)[:30])
    raise WrongCall(
        f"{sheet.path}: no single column is clearly for '{wanted or assignment.title}'. "
        f"Name it with --column. There are: {offered or 'none for grades'}."
    )


def _is_empty(roster: Roster, column: int) -> bool:
    return all(letters(roster.sheet.cell(row, column)) in NO_GRADE for row in roster.students)


def _maximum(roster: Roster, form: Format, column: int) -> tuple[float | None, str]:
    """What the column is out of, where the file says, and the decimal mark that it uses."""
    sheet = roster.sheet
    found = re.fullmatch(form.grade_heading, sheet.cell(sheet.header_at, column), re.IGNORECASE)
    text = (found and found.groupdict().get("most")) or _points_possible(sheet, column)
    if form.title == "Moodle":
        headed = [c for c, heading in enumerate(sheet.header) if letters(heading) == "maximumgrade"]
        text = sheet.cell(min(roster.students), headed[0] if headed else column + 1)
        text = text if NUMBER.fullmatch(text) else ""
    most = NUMBER.search(text)
    return (_number(most[0]), "," if "," in most[0] else ".") if most else (None, ".")


def _points_possible(sheet: Sheet, column: int) -> str:
    for row in range(sheet.header_at + 1, min(sheet.header_at + 9, len(sheet.rows))):
        if "pointspossible" in map(letters, sheet.rows[row]):
            return sheet.cell(row, column)
    return ""


def _number(text: str) -> float | None:
    return float(text.replace(",", ".")) if NUMBER.fullmatch(text) else None
