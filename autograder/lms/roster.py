"""The class list, from an LMS's gradebook export or from a sheet typed by hand."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from autograder.lms.registry import IMPORTERS
from autograder.lms.section_lists import read_sections
from autograder.lms.sheet import Sheet, letters, read_sheet
from autograder.model.errors import WrongCall
from autograder.model.late_policy import read_extension
from autograder.model.sections import joined
from autograder.model.students import DueDate, Student
from autograder.model.times import read_time

# Each is matched against a heading's letters and digits. Ids come first, in order of preference.
HEADINGS = {
    "canvas": r"canvas(user)?id",
    "moodle": r"(moodle|participant)id",
    "id": r"id|identifi(er|ant|cador|cativo)|userid|lmsid",
    "username": r"user(name)?|(sis)?login(id|name)?|netid|uid",
    "sis": r"sisuserid|sisid|orgdefinedid|sid|idnumber|(student|matric\w*|roll)(id|number|no|nr)",
    "brightspace": r"(brightspace|d2l)(user)?id",
    "email": r"(student)?e?mail(address)?",
    "name": r"(full|student|display)?name",
    "student": r"student",
    "first": r"(first|given|fore)names?|first",
    "last": r"(last|family|sur)name|last",
    "group": r"(group|team)(name)?|gruppe|groupe|grupo|gruppo|groep|grupp",
    "section": r"(course|class|lab|lecture|discussion|tutorial)?sections?(names?|number|no|code)?",
    "extension": r"ext(ension)?s?(days|hours|date|until)?|extended(due(date)?|until|to)",
    "handed_in": r"lastmodifiedsubmission|(submitted|handedin)(at|on)|submission(time|date)",
    "due": r"due(date|at|on|by)?|deadline",
    "status": r"status|statut|estado|stato",
}
ID_KINDS = tuple(HEADINGS)[:7]
NAME_KINDS = ("name", "student", "first", "last")
TIME_KINDS = ("extension", "handed_in", "due")
HEADING = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in HEADINGS.items()))
NOTHING = {"", "-", "–", "—", "n/a", "#n/a", "null", "nan", "nat"}
NO_EXTENSION = {"no", "none", "na", "0"}
NOT_A_STUDENT = re.compile(r"points possible|student, test|(grand )?totals?:?|average|#\s.*")


@dataclass(frozen=True)
class Roster:
    sheet: Sheet
    columns: dict[str, int]  # by the keys of HEADINGS
    students: dict[int, Student]  # by row

    @property
    def distinct(self) -> list[Student]:
        """A student in two sections is listed twice."""
        return list({student.id: student for student in self.students.values()}.values())


def read_roster(path: Path, *, people_only: bool = False) -> Roster:
    """With `people_only`, extensions, due dates and times are left unread."""
    sheet = read_sheet(path, lambda row: len(set(map(kind_of, row)) - {None}))
    columns = _columns(sheet)
    if people_only:
        columns = {k: c for k, c in columns.items() if k not in TIME_KINDS}
    students = {}
    for row in range(sheet.header_at + 1, len(sheet.rows)):
        try:
            if student := _student(sheet, row, columns, people_only):
                students[row] = student
        except ValueError as error:
            raise sheet.fault(row, str(error)) from error
    if not students:
        raise WrongCall(f"{path} lists no students.")
    students = _with_all_sections(students, from_canvas="canvas" in columns)
    _check_distinct(sheet, students)
    if "due" in columns:
        listed = any(lms.lists_every_due_date for name, lms in IMPORTERS.items() if name in columns)
        students = _with_usual_due_date(sheet, students, blank_means_none=listed)
    return Roster(sheet, columns, students)


def _with_all_sections(students: dict[int, Student], from_canvas: bool) -> dict[int, Student]:
    """Each row of a student who is listed once for each section names them all."""
    named = read_sections((each.section for each in students.values()), from_canvas=from_canvas)
    sections: dict[str, set[str]] = {}
    for student in students.values():
        sections.setdefault(student.id, set()).update(named[student.section])
    return {
        row: replace(student, section=joined(sections[student.id]))
        for row, student in students.items()
    }


def _with_usual_due_date(
    sheet: Sheet, students: dict[int, Student], blank_means_none: bool
) -> dict[int, Student]:
    """Once anyone has an override, Moodle lists everybody's due date.

    It leaves blank both a date that an override turns off and one that it leaves alone. So a blank
    due date is surely off only if the override cannot have been about one of the other dates.
    """
    dates = {row: student.due.own if student.due else None for row, student in students.items()}
    counts = Counter(dates.values())
    usual = min(counts, key=lambda date: (-counts[date], date is None, str(date)))
    others = sheet.columns_headed("allowsubmissionsfrom", "cutoffdate")
    dated = {row for row in students if any(sheet.cell(row, column) for column in others)}
    plain = [row for row in students if dates[row] == usual]
    class_has_others = 2 * len(dated.intersection(plain)) >= len(plain)
    unsure = {row for row in students if not dates[row] and (row in dated or class_has_others)}
    return {
        row: replace(student, due=DueDate(dates[row], usual, row in unsure))
        if dates[row] or (usual and blank_means_none)
        else student
        for row, student in students.items()
    }


def kind_of(heading: str) -> str | None:
    match = HEADING.fullmatch(letters(heading))
    return match.lastgroup if match else None


def _columns(sheet: Sheet) -> dict[str, int]:
    columns: dict[str, int] = {}
    for column, heading in enumerate(sheet.header):
        if kind := kind_of(heading):
            first = columns.setdefault(kind, column)
            twice = first != column and letters(sheet.header[first]) == letters(heading)
            if twice and kind != "section":  # no grade depends on that one
                raise sheet.fault(sheet.header_at, f"two columns are headed '{heading}'.")
    if "id" in columns:
        for lms in sorted(IMPORTERS):  # Canvas's headings are a surer sign than Moodle's cells
            if IMPORTERS[lms].claim_columns(sheet, columns):
                break
    if "student" in columns:
        # Canvas's heading for names is grades.csv's for ids.
        named = columns.keys() & {"name", "last"}
        is_id = named or not columns.keys() & set(ID_KINDS)
        columns.setdefault("id" if is_id else "name", columns.pop("student"))
    if not columns.keys() & {*ID_KINDS, *NAME_KINDS}:
        raise WrongCall(
            f"{sheet.path} has no header row that names an id, username, email or name column."
        )
    return columns


def _student(sheet: Sheet, row: int, columns: dict[str, int], people_only: bool) -> Student | None:
    cells = {kind: sheet.cell(row, column) for kind, column in columns.items()}
    cells = {kind: text for kind, text in cells.items() if text.casefold() not in NOTHING}
    person = {kind: cells[kind] for kind in ID_KINDS + NAME_KINDS if kind in cells}
    if not person or sheet.rows[row] == sheet.header or _is_label(person):
        return None
    if len(sheet.header) > 1 and _is_remark(sheet.rows[row], person):
        return None
    if any(cell.strip() for cell in sheet.rows[row][len(sheet.header) :]):
        raise ValueError("it has more cells than the header. Put quotes around a cell's commas.")
    ids = {kind: _id(kind, cells[kind]) for kind in ID_KINDS if cells.get(kind, "#") != "#"}
    # Beside a surname alone, "Name" holds the first name.
    parts = ("name", "last") if "first" not in columns else ("first", "last")
    name = " ".join(cells[part] for part in parts if part in cells) or cells.get("name", "")
    status = cells.get("status")
    drafts = (lms.is_draft(status) for name, lms in IMPORTERS.items() if status and name in cells)
    return Student(
        next(iter(ids.values()), name),
        name,
        ids,
        group=cells.get("group", ""),
        extension="" if people_only else _extension(sheet, cells, columns),
        handed_in=read_time(cells["handed_in"]) if "handed_in" in cells else None,
        due=DueDate(read_time(cells["due"]), None) if "due" in cells else None,
        draft=next((draft for draft in drafts if draft is not None), None),
        section=re.sub(r"^(\d+)\.0$", r"\1", cells.get("section", "")),  # as pandas saves 3
    )


def _is_label(person: dict[str, str]) -> bool:
    """Canvas's rows below the header, its test student, and sums under a table."""
    return any(NOT_A_STUDENT.fullmatch(text.casefold()) for text in person.values())


def _is_remark(row: list[str], person: dict[str, str]) -> bool:
    """A sentence or a rule, alone in its row, where an id should be."""
    (kind, text), *_ = person.items()
    alone = sum(bool(cell.strip()) for cell in row) == 1
    return alone and (not letters(text) or (kind in ID_KINDS and " " in _bare(kind, text)))


def _id(kind: str, text: str) -> str:
    """An id without what an LMS or a spreadsheet put around it."""
    if re.fullmatch(r"\d([.,]\d+)?E\+\d+", text, re.IGNORECASE):
        raise ValueError(f"a spreadsheet has rounded an id to {text}. Format the column as text.")
    text = re.sub(r'^[#\']|^="(.*)"$|^(\d+)\.0+$', r"\1\2", text)
    return _bare(kind, text)


def _bare(kind: str, text: str) -> str:
    return IMPORTERS[kind].bare_id(text) if kind in IMPORTERS else text


def _extension(sheet: Sheet, cells: dict[str, str], columns: dict[str, int]) -> str:
    granted = (lms.extension_in(cells.get("status", "")) for lms in IMPORTERS.values())
    text = cells.get("extension", "".join(granted))
    if not text or text.casefold() in NO_EXTENSION:
        return ""
    in_hours = "extension" in cells and "hours" in letters(sheet.header[columns["extension"]])
    text += " hours" if in_hours and text[-1].isdigit() else ""
    read_extension(text)
    return text


def _check_distinct(sheet: Sheet, students: dict[int, Student]) -> None:
    """A student may be listed twice, once for each section, but an id means one person."""
    first_row: dict[str, int] = {}
    for row, student in students.items():
        earlier = first_row.setdefault(student.id, row)
        if earlier != row and not student.ids:
            raise sheet.fault(row, f"row {earlier + 1} is also {student.name}. Add an id column.")
        if students[earlier] != student:
            raise sheet.fault(row, f"row {earlier + 1} has the same id, {student.id}, but differs.")
