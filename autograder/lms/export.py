"""The file that an LMS imports grades from, written afresh or from the instructor's own export."""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from autograder.lms import group_work, template_columns
from autograder.lms.matching import match
from autograder.lms.roster import read_roster
from autograder.lms.sheet import csv_line, letters
from autograder.lms.template_columns import FORMATS
from autograder.model import late_policy
from autograder.model.errors import WrongCall
from autograder.model.points import number
from autograder.model.records import Assignment
from autograder.model.students import Student
from autograder.reports.grades_csv import as_text
from autograder.scoring import late_penalty
from autograder.scoring.standing import Standing

MOODLE_STEPS = (
    "In Moodle, upload the grades first and the feedback zip second. If these students have had a "
    "grade or feedback since the worksheet was saved, tick 'Allow updating records that have been "
    "modified more recently in Moodle than in the spreadsheet', or no grade is updated."
)
GROUP = "may be a group, not a participant: give Moodle's worksheet to `grade --roster`"


class Template(NamedTuple):
    path: Path
    scale: bool | None  # whether to convert to its maximum; None until the instructor has said


@dataclass
class Import:
    content: bytes = b""
    sent: list[Standing] = field(default_factory=list)
    unplaced: list[tuple[Standing, str]] = field(default_factory=list)  # final, but left out
    notices: list[str] = field(default_factory=list)


def write_new(lms: str, title: str, standings: Sequence[Standing]) -> Import:
    possible = number(standings[0].possible)
    header, row_for = NEW_FILES[lms]
    rows = [[cell.format(title=title, possible=possible) for cell in row] for row in header]
    result = Import()
    students = [standing.entry.student for standing in standings]
    suspects = group_work.unconfirmed_groups(students) if lms == "moodle" else set()
    for standing in standings:
        if not standing.final:
            continue
        if standing.entry.student.id in suspects:
            result.unplaced.append((standing, GROUP))
        elif row := row_for(standing.entry.student, number(standing.total)):
            rows.append(row)
            result.sent.append(standing)
        else:
            needed = f"their {FORMATS[lms].key_name} is not known: give --template"
            result.unplaced.append((standing, needed))
    result.content = "".join(csv_line(r, quote_all=lms == "blackboard") for r in rows).encode()
    if lms == "blackboard":
        result.notices.append("Without --template, Blackboard makes a new text column of this.")
    elif lms == "moodle":
        result.notices.append(MOODLE_STEPS)
        if any(standing.entry.student.draft is None for standing in result.sent):
            result.notices.append(
                "If this was group work, upload nothing: the numbers would be the groups'. "
                "Give Moodle's worksheet to `grade --roster`, and export again."
            )
    else:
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
    """Only our column, for those who get a grade: the rest of a template may be out of date."""
    path, scale = template
    policy = late_policy.read_policy(assignment.late)
    roster = read_roster(path, people_only=not (lms == "moodle" and policy.due))
    sheet, form = roster.sheet, FORMATS[lms]
    if not roster.columns.keys() & (form.keys | ({"id"} if lms == "canvas" else set())):
        raise WrongCall(f"{path} is not from {form.title}: it has no {form.key_name} column.")
    column = template_columns.grade_column(roster, form, assignment, column_name)
    heading = sheet.cell(sheet.header_at, column)
    result = Import(notices=[f"Filled the column '{heading}'."])
    possible, (most, decimal) = (
        standings[0].possible,
        template_columns.maximum(roster, form, column),
    )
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
    group_names = {student.group for student in listed if student.group}
    for place, standing in enumerate(standings):
        found, student = matches.get(place), standing.entry.student
        if standing.total is None or not standing.final:
            continue
        if lms == "moodle" and found is None and group_work.named_group(student.name, group_names):
            result.unplaced.append((standing, GROUP))
            continue
        if found is None or claims[found.row] > 1:
            why = "shares a row with another submission" if found else "has no row of their own"
            result.unplaced.append((standing, f"{why} in {path.name}"))
            continue
        if news := _news(standing, listed[found.row], policy):
            why = f"{news} in {path.name}: give that to `grade --roster`"
            result.unplaced.append((standing, why))
            continue
        own_rows = rows[listed[found.row].id]
        before, points = sheet.cell(own_rows[0], column), number(standing.total * factor)
        if letters(before) in ("ex", "excused", "exempt"):
            result.notices.append(f"{student.id} is excused there, and stays so.")
            continue
        values |= dict.fromkeys(own_rows, points.replace(".", decimal))
        result.sent.append(standing)
        by_name += found.by_name
        replaced += template_columns.read_number(before) not in (None, float(points))
    counts = {
        "{} matched by name alone.": by_name,
        "{} had another grade there, which is replaced.": replaced,
        "{} in the template are not in the gradebook.": len(listed)
        - len({found.row for found in matches.values()}),
    }
    result.notices += [text.format(count) for text, count in counts.items() if count]
    result.notices += [MOODLE_STEPS] * (lms == "moodle")
    kept = [sheet.header_at, *template_columns.points_possible_rows(sheet), *sorted(values)]
    result.content = sheet.extract(
        kept, template_columns.to_upload(lms, roster, column), column, values
    )
    return result


def _news(standing: Standing, row: Student, policy: late_policy.LatePolicy) -> str:
    """What the template says of a student that their grade does not yet take into account."""
    student, submission = standing.entry.student, standing.entry.submission
    if row.draft and student.draft is None:
        return "is a draft"
    if row.group and student.group and letters(row.group) != letters(student.group):
        return "is in another group"
    if submission is None or row.handed_in is None:
        return ""
    if student.handed_in and row.handed_in.timestamp() < student.handed_in.timestamp():
        return ""  # the template is the older of the two
    extension = row.extension or student.extension
    updated = replace(student, handed_in=row.handed_in, due=row.due, extension=extension)
    then, now = (
        late_penalty.penalty(policy, who, submission, 100, 100) for who in (student, updated)
    )
    return "" if then.points == now.points else "has another time or due date"
