"""The columns of an LMS's own export: which is ours, its maximum, and which an upload needs."""

import re
from typing import NamedTuple

from autograder.lms.roster import ID_KINDS, NAME_KINDS, Roster
from autograder.lms.sheet import Sheet, letters
from autograder.model.errors import WrongCall
from autograder.model.records import Assignment

REQUIRED = re.compile(r"integrationid|rootaccount|section|endoflineindicator")
FEEDBACK = re.compile(r"feedback|[ck]omm?ent|retroaliment", re.IGNORECASE)
NUMBER = re.compile(r"\d+(?:[.,]\d+)?(?:[Ee][+-]?[0-9]{1,2})?")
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


def grade_column(roster: Roster, form: Format, assignment: Assignment, wanted: str | None) -> int:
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


def maximum(roster: Roster, form: Format, column: int) -> tuple[float | None, str]:
    """What the column is out of, where the file says, and the decimal mark that it uses."""
    sheet = roster.sheet
    found = re.fullmatch(form.grade_heading, sheet.cell(sheet.header_at, column), re.IGNORECASE)
    text = (found and found.groupdict().get("most")) or "".join(
        sheet.cell(row, column) for row in points_possible_rows(sheet)
    )
    if form.title == "Moodle":
        headed = [c for c, heading in enumerate(sheet.header) if letters(heading) == "maximumgrade"]
        cells = (sheet.cell(row, headed[0] if headed else column + 1) for row in roster.students)
        text = next(filter(NUMBER.fullmatch, cells), "")
    most = NUMBER.search(text)
    return (read_number(most[0]), "," if "," in most[0] else ".") if most else (None, ".")


def points_possible_rows(sheet: Sheet) -> list[int]:
    near = range(sheet.header_at + 1, min(sheet.header_at + 9, len(sheet.rows)))
    return [row for row in near if "pointspossible" in map(letters, sheet.rows[row])][:1]


def to_upload(lms: str, roster: Roster, ours: int) -> list[int]:
    """Ours, and those that say whose a row is. An LMS would put back whatever the others held."""
    header = roster.sheet.header
    kinds = ("username", "sis") if lms == "brightspace" else ID_KINDS + NAME_KINDS
    kept = {ours, *(column for kind, column in roster.columns.items() if kind in kinds)}
    kept.update(c for c, heading in enumerate(header) if REQUIRED.fullmatch(letters(heading)))
    if lms == "moodle":
        # Moodle needs "Last modified (grade)", in any language, and reads only feedback besides.
        dated = [c for c, heading in enumerate(header) if c > ours and re.search("[(（]", heading)]
        last = max(dated, default=len(header) - 1)
        kept.update(c for c in range(last + 1) if not FEEDBACK.search(header[c]))
    return sorted(kept)


def read_number(text: str) -> float | None:
    return float(text.replace(",", ".")) if NUMBER.fullmatch(text) else None
