"""The columns of a roster that nothing reads, and what each may have been meant as."""

import re
from difflib import get_close_matches
from typing import NamedTuple

from autograder.lms.registry import IMPORTERS
from autograder.lms.roster import NOTHING, TIME_KINDS, Roster, kind_of
from autograder.lms.sheet import letters

# For each kind of column: the heading to advise, and what else people call it.
MEANT = {
    "section": ("Section", "sec sect lab tutorial recitation discussion class cohort seminar"),
    "extension": ("Extension", "extratime extradays extended accommodation gracedays"),
    "group": ("Group", "team partner pair"),
    "due": ("Due date", "deadline"),
    "handed_in": ("Submitted at", "submitted handedin timestamp submissiontime"),
    "email": ("Email", "emailaddress mail"),
    "username": ("Username", "login netid account"),
    "sis": ("Student ID", "studentnumber matriculation"),
    "first": ("First name", "givenname"),
    "last": ("Last name", "surname familyname"),
    "name": ("Name", "fullname"),
}
WORDS = {
    word: kind
    for kind, (heading, others) in MEANT.items()
    for word in (letters(heading), *others.split())
}
LIKE_A_TYPO = 0.8
# What an LMS's export has besides its grade columns, as the letters of each heading.
LMS_OWN = re.compile(
    r"integrationid|rootaccount|.*(current|final|override)(score|points|grade)|endoflineindicator"
    r"|.*finalgrade(numerator|denominator)|lastaccess|availability|maximumgrade|gradecanbechanged"
    r"|lastmodifiedgrade|feedbackcomments|onlinetext"
)


class Unused(NamedTuple):
    heading: str  # or its place, where it has none
    hint: str = ""


def unused_columns(roster: Roster) -> list[Unused]:
    """An empty column is left out, so that it is named when it first holds something."""
    sheet, used = roster.sheet, set(roster.columns.values())
    used.update(_of_the_lms(roster))
    if "due" in roster.columns:
        used.update(sheet.columns_headed("allowsubmissionsfrom", "cutoffdate"))
    if "status" in roster.columns and "moodle" not in roster.columns:
        used.remove(roster.columns["status"])  # only Moodle's says anything that is read
    return [
        Unused(heading, _hint(roster, heading)) if heading else Unused(f"column {column + 1}")
        for column in range(len(sheet.header))
        if column not in used
        and any(sheet.cell(row, column).casefold() not in NOTHING for row in roster.students)
        for heading in [sheet.cell(sheet.header_at, column)]
    ]


def _of_the_lms(roster: Roster) -> set[int]:
    """Grades and bookkeeping, which nobody put there to be read, and which grow week by week."""
    headings = [
        roster.sheet.cell(roster.sheet.header_at, c) for c in range(len(roster.sheet.header))
    ]
    # The headings of these two could be anyone's, so the ids must be theirs too.
    possible = (
        lms
        for name, lms in IMPORTERS.items()
        if name in roster.columns or name not in ("canvas", "moodle")
    )
    patterns = [re.compile(lms.grade_heading, re.IGNORECASE) for lms in possible]
    grades = {c for c, text in enumerate(headings) if any(p.fullmatch(text) for p in patterns)}
    if not (grades or roster.columns.keys() & IMPORTERS.keys()):
        return set()
    return grades | {c for c, text in enumerate(headings) if LMS_OWN.fullmatch(letters(text))}


def _hint(roster: Roster, heading: str) -> str:
    exact = kind_of(heading)
    if exact == "status":
        return "" if "moodle" in roster.columns else "It drops nobody from the course."
    if exact in roster.columns:
        first = roster.sheet.cell(roster.sheet.header_at, roster.columns[exact or ""])
        several = " Put ; between a student's sections there." * (exact == "section")
        return f"'{first}' is read in its place.{several}"
    if exact in TIME_KINDS:
        return "Only `grade --roster` reads it, for one assignment."
    kind = _resembled(heading)
    if kind is None or kind in roster.columns:
        return ""
    return f"If it is meant as '{MEANT[kind][0]}', give it that heading."


def _resembled(heading: str) -> str | None:
    """A heading with a number in it, such as "Lab 3 (4711)", is a column of grades."""
    if re.search(r"\d", heading):
        return None
    if close := get_close_matches(letters(heading), WORDS, 1, LIKE_A_TYPO):
        return WORDS[close[0]]
    words = re.findall(r"[^\W_]+", heading.casefold())
    return next((k for k in ("section", "extension", "group", "email") if k in words), None)
