"""Brightspace: its folder names, and its grade export's columns."""

import re
from collections.abc import Mapping

from autograder.lms.lms_protocol import GradeImporter, Named, time_or_none
from autograder.lms.sheet import Sheet
from autograder.model.students import Student
from autograder.reports.grades_csv import as_text

FILE_NAME = re.compile(
    r"(?P<id>[0-9]+)-[0-9]+ - (?P<name>.+?) ?- "
    r"(?P<date>[^\W\d]+\.? [0-9]{1,2}, [0-9]{4}|[0-9]{1,2} [^\W\d]+\.?,? [0-9]{4}),? "
    r"(?P<hour>[0-9]{1,2})[:_.]?(?P<minute>[0-9]{2})(?:\s?(?P<half>[AaPp])\.?[Mm]\.?)?"
    r"(?: - (?P<rest>.+))?",
    re.DOTALL,
)
# Brightspace in a language whose dates cannot be read still says who handed in.
UNDATED_NAME = re.compile(
    r"(?P<id>[0-9]+)-[0-9]+ - (?P<name>.+?) - (?P<date>[^-]*[0-9]{4}[^-]*?)(?: - (?P<rest>.+))?"
)


class Brightspace(GradeImporter):
    name = id_kind = "brightspace"
    title = "Brightspace"
    keys, key_name = frozenset({"username", "sis"}), "Username or OrgDefinedId"
    grade_heading = r"(?P<title>.+?) Points Grade ?(?P<most><.*>)?"
    new_header = (("OrgDefinedId", "Username", "{title} Points Grade", "End-of-Line Indicator"),)
    above_maximum = "Before the import, tick 'Can Exceed' on the grade item."

    def parse(self, name: str) -> Named | None:
        if found := FILE_NAME.fullmatch(name):
            half = f" {found['half']}M" if found["half"] else ""
            attempt = f"{found['date']} {found['hour']}:{found['minute']}{half}"
            time = time_or_none(attempt)
        elif found := UNDATED_NAME.fullmatch(name):
            attempt, time = found["date"], None
        else:
            return None
        return Named(self.name, found["id"], found["name"], found["rest"] or "", attempt, time)

    def new_row(self, student: Student, total: str) -> list[str]:
        number_, username = student.ids.get("sis", ""), student.ids.get("username", "")
        other = student.ids.get("id", "")
        if not (number_ or username) and other != student.ids.get("brightspace"):
            number_, username = (other, "") if other.isdigit() else ("", other)
        return [as_text(number_), as_text(username), total, "#"] if number_ or username else []

    def upload_columns(self, sheet: Sheet, people: Mapping[str, int], ours: int) -> set[int]:
        ids = [column for kind, column in people.items() if kind in self.keys]
        return {ours, *ids, *sheet.columns_headed("endoflineindicator")}
