"""The file that an LMS imports grades from, written afresh or from the instructor's own export."""

import math
import re
from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from autograder.lms.lms_protocol import GradeImporter
from autograder.lms.matching import match
from autograder.lms.registry import IMPORTERS
from autograder.lms.roster import ID_KINDS, NAME_KINDS, Roster, read_roster
from autograder.lms.sheet import NUMBER, csv_line, letters
from autograder.model import late_policy
from autograder.model.errors import WrongCall
from autograder.model.points import DIGITS, number
from autograder.model.records import Assignment
from autograder.model.sections import is_in
from autograder.model.students import Student
from autograder.scoring import late_penalty
from autograder.scoring.standing import Standing

ROUNDING = 0.006  # an LMS states a maximum to two decimals
NO_GRADE = {"", "needsgrading", "inprogress"}


class Template(NamedTuple):
    path: Path
    scale: bool | None  # whether to convert to its maximum; None until the instructor has said


@dataclass
class GradeFile:
    content: bytes = b""
    sent: list[Standing] = field(default_factory=list)
    excused: list[Standing] = field(default_factory=list)  # whom the file marks as such
    unplaced: list[tuple[Standing, str]] = field(default_factory=list)  # final, but left out
    notices: list[str] = field(default_factory=list)

    def add(self, standing: Standing) -> None:
        (self.excused if standing.excused else self.sent).append(standing)


def write_new(lms: str, title: str, standings: Sequence[Standing], section: str = "") -> GradeFile:
    most = standings[0].possible
    possible = number(most)
    form, result = IMPORTERS[lms], GradeFile()
    rows = [
        [cell.format(title=title, possible=possible) for cell in row] for row in form.new_header
    ]
    refused = form.refused([standing.entry.student for standing in standings])
    for standing in standings:
        if not is_in(section, standing.entry.student.section):
            continue
        if not _goes(form, standing):
            continue
        why = refused.get(standing.entry.student.id) or _skipped(form, standing.total, most)
        if why:
            result.unplaced.append((standing, why))
        elif row := form.new_row(standing.entry.student, number(standing.total) or form.excused):
            rows.append(row)
            result.add(standing)
        else:
            needed = f"their {form.key_name} is not known: give --template"
            result.unplaced.append((standing, needed))
    result.content = "".join(csv_line(row, quote_all=form.quote_all) for row in rows).encode()
    if result.sent:
        result.notices = form.new_file_notices(title, [each.entry.student for each in result.sent])
    result.notices += _about_excess(form, result.sent, most)
    return result


def fill_template(
    lms: str,
    assignment: Assignment,
    standings: Sequence[Standing],
    template: Template,
    column_name: str | None,
    section: str = "",
    once_excused: Container[str] = (),
) -> GradeFile:
    """Only our column, for those who get a grade: the rest of a template may be out of date.

    An excusal in the LMS stands, but for those `once_excused` by an export of ours.
    """
    form, (path, scale) = IMPORTERS[lms], template
    policy = late_policy.read_policy(assignment.late)
    roster = read_roster(path, people_only=not (form.lists_times and policy.due))
    sheet = roster.sheet
    if not roster.columns.keys() & form.keys:
        raise WrongCall(f"{path} is not from {form.title}: it has no {form.key_name} column.")
    column = _grade_column(roster, form, assignment, column_name)
    heading = sheet.cell(sheet.header_at, column)
    result = GradeFile(notices=[f"Filled the column '{heading}'."])
    possible = standings[0].possible
    stated = NUMBER.search(form.maximum(sheet, column, roster.students))
    most = _read_number(stated[0]) if stated else None
    decimal = "," if stated and "," in stated[0] else "."
    factor = 1.0
    if most and possible and not math.isclose(most, possible, abs_tol=ROUNDING):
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
    claims = Counter(m.row for place, m in matches.items() if _has_claim(standings[place]))
    values: dict[int, str] = {}
    by_name = replaced = 0
    group_names = {student.group for student in listed if student.group}
    for place, standing in enumerate(standings):
        found, student = matches.get(place), standing.entry.student
        if not is_in(section, student.section):  # all were matched, so that none takes their row
            continue
        if not _goes(form, standing):
            continue
        if found is None and (why := form.why_unmatched(student, group_names)):
            result.unplaced.append((standing, why))
            continue
        if found is None or claims[found.row] > 1:
            why = "shares a row with another submission" if found else "has no row of their own"
            result.unplaced.append((standing, f"{why} in {path.name}"))
            continue
        own_rows = rows[listed[found.row].id]
        if standing.total is None:
            values |= dict.fromkeys(own_rows, form.excused)
            result.add(standing)
            continue
        if news := _news(standing, listed[found.row], policy):
            why = f"{news} in {path.name}: give that to `grade --roster`"
            result.unplaced.append((standing, why))
            continue
        grade = standing.total * factor
        if most and form.skips_above_maximum and 0 < grade - most < ROUNDING:
            grade = most
        before, points = sheet.cell(own_rows[0], column), number(grade)
        if letters(before) in ("ex", "excused", "exempt"):
            if student.id not in once_excused:
                result.notices.append(f"{student.id} is excused there, and stays so.")
                continue
            result.notices.append(f"{student.id} is no longer excused, and gets a grade.")
        if why := _skipped(form, grade, most or possible):
            result.unplaced.append((standing, why))
            continue
        values |= dict.fromkeys(own_rows, points.replace(".", decimal))
        result.add(standing)
        by_name += found.by_name
        replaced += _read_number(before) not in (None, float(points))
    counts = {
        "{} matched by name alone.": by_name,
        "{} had another grade there, which is replaced.": replaced,
        "{} in the template are not in the gradebook.": len(listed)
        - len({found.row for found in matches.values()}),
    }
    result.notices += [text.format(count) for text, count in counts.items() if count]
    result.notices += _about_excess(form, result.sent, (most or possible) / factor)
    result.notices += form.upload_steps
    people = {kind: c for kind, c in roster.columns.items() if kind in ID_KINDS + NAME_KINDS}
    columns = sorted(form.upload_columns(sheet, people, column))
    result.content = sheet.extract(
        [*form.header_rows(sheet), *sorted(values)], columns, column, values
    )
    return result


def _goes(form: GradeImporter, standing: Standing) -> bool:
    return standing.final or (standing.excused and bool(form.excused))


def _has_claim(standing: Standing) -> bool:
    """Whether there is something of this student's for a template's row."""
    return bool(standing.entry.submission) or standing.final or standing.excused


def _is_above(points: float | None, most: float) -> bool:
    return round(points or 0, DIGITS) > round(most, DIGITS)


def _skipped(form: GradeImporter, points: float | None, most: float) -> str:
    """Why the LMS would pass over this grade, if it would."""
    if form.skips_above_maximum and _is_above(points, most):
        return f"above the maximum of {number(most)}: {form.above_maximum}"
    return ""


def _about_excess(form: GradeImporter, sent: Sequence[Standing], most: float) -> list[str]:
    count = sum(_is_above(standing.total, most) for standing in sent)
    subject = "1 grade is" if count == 1 else f"{count} grades are"
    text = f"{subject} above the maximum. {form.above_maximum}"
    return [text.strip()] if count else []


def _news(standing: Standing, row: Student, policy: late_policy.LatePolicy) -> str:
    """What the template says of a student that their grade does not yet take into account."""
    student, submission = standing.entry.student, standing.entry.submission
    if standing.given is not None:
        return ""
    if row.draft and student.draft is None:
        return "is a draft"
    if row.group and student.group and letters(row.group) != letters(student.group):
        return "is in another group"
    if submission is None or row.handed_in is None or standing.waived is not None:
        return ""
    if student.handed_in and row.handed_in.timestamp() < student.handed_in.timestamp():
        return ""  # the template is the older of the two
    extension = row.extension or student.extension
    updated = replace(student, handed_in=row.handed_in, due=row.due, extension=extension)
    then, now = (
        late_penalty.penalty(policy, who, submission, 100, 100, standing.extension)
        for who in (student, updated)
    )
    newly_unsure = now.points and row.due and row.due.unsure and row.due != student.due
    return "" if then.points == now.points and not newly_unsure else "has another time or due date"


def _grade_column(
    roster: Roster, form: GradeImporter, assignment: Assignment, wanted: str | None
) -> int:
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
        free = [c for c in titles if form.one_grade_column or _is_empty(roster, c)]
        alike = [c for c in titles if any(name in letters(titles[c]) for name in names if name)]
        fits = alike or list(titles)
        fits = fits if len(fits) == 1 and fits[0] in free else []
    if len(fits) == 1:
        return fits[0]
    if not headings:
        raise WrongCall(
            f"{sheet.path} has no column for grades. Make the assignment in the LMS, and export "
            "its gradebook again."
        )
    offered = "; ".join(f"'{headings[column]}'" for column in list(titles or headings)[:30])
    raise WrongCall(
        f"{sheet.path}: no single column is clearly for '{wanted or assignment.title}'. "
        f"Name it with --column. There are: {offered}."
    )


def _is_empty(roster: Roster, column: int) -> bool:
    return all(letters(roster.sheet.cell(row, column)) in NO_GRADE for row in roster.students)


def _read_number(text: str) -> float | None:
    return float(text.replace(",", ".")) if NUMBER.fullmatch(text) else None
