"""Blackboard: its file names, the receipt beside each attempt, and its Grade Center's columns."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import takewhile
from typing import NamedTuple

from autograder.lms.attempts import Attempt, File, Folder
from autograder.lms.lms_protocol import GradeImporter, Named, NamedFiles
from autograder.model.students import Student
from autograder.notebooks.reader import Unreadable
from autograder.reports.grades_csv import as_text

FILE_NAME = re.compile(
    r"(?P<head>.+?)_attempt_(?P<time>[0-9]{4}(?:-[0-9]{2}){5})(?:_(?P<rest>.+)|(?P<bare>\..+))",
    re.DOTALL,
)
MAX_RECEIPT_BYTES = 2**20


class Receipt(NamedTuple):
    name: str
    username: str
    original_names: dict[str, str]  # by the name in the download


class Blackboard(GradeImporter):
    name, id_kind = "blackboard", "username"
    title = "Blackboard"
    keys, key_name = frozenset({"username"}), "Username"
    grade_heading = (
        r"(?!(?:weighted )?total \[|overall grade)(?P<title>.+?) ?(?P<most>\[[^\[]*\])? ?\| ?\d+"
    )
    new_header = (("Username", "{title} [Total Pts: {possible} Score]"),)
    quote_all = True

    def parse(self, name: str) -> Named | None:
        if not (found := FILE_NAME.fullmatch(name)):
            return None
        try:
            time = datetime.strptime(found["time"], "%Y-%m-%d-%H-%M-%S")
        except ValueError:
            return None
        bare = "" if found["bare"] == ".txt" else f"submission{found['bare']}"
        return Named(self.name, found["head"], "", found["rest"] or bare, found["time"], time)

    def attempts(self, folder: Folder, groups: Sequence[NamedFiles]) -> Iterator[Attempt]:
        heads = [next(iter(group.values()))[0].id for group in groups]
        title = _shared_title(heads)
        for head, group in zip(heads, groups, strict=True):
            receipts = (members[0] for named, members in group.values() if not named.rest)
            receipt = _read_receipt(next(receipts, File(("",))))
            files = [
                file
                for name, (named, members) in group.items()
                if named.rest
                for file in self.own_files(
                    name, named._replace(rest=receipt.original_names.get(name, named.rest)), members
                )
            ]
            confirmed = receipt.username and head.endswith(f"_{receipt.username}")
            username = receipt.username if confirmed else head.removeprefix(title)
            yield self.attempt(folder, group, files, username, receipt.name)

    def new_row(self, student: Student, total: str) -> list[str]:
        username = student.ids.get("username") or student.ids.get("id")
        return [as_text(username), total] if username else []

    def new_file_notices(self, title: str, sent: Sequence[Student]) -> list[str]:
        return ["Without --template, Blackboard makes a new text column of this."]


def _shared_title(heads: list[str]) -> str:
    """What all of Blackboard's names begin with. It is needed only where a receipt is lost."""
    pieces = zip(*(head.split("_")[:-1] for head in heads), strict=False)
    return "".join(f"{same[0]}_" for same in takewhile(lambda p: len(set(p)) == 1, pieces))


def _read_receipt(file: File) -> Receipt:
    try:
        content = file.read() if file.size < MAX_RECEIPT_BYTES else b""
    except Unreadable:
        content = b""
    text = content.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    person = re.match(r"[^:\n]*:(.*)\(([^()\n]+)\)[ \t]*$", text, re.MULTILINE)
    files = re.findall(r"^[ \t]+Original filename: (.+)\n[ \t]+Filename: (.+)", text, re.MULTILINE)
    originals = {stored.strip(): original.strip() for original, stored in files}
    return Receipt(person[1].strip(), person[2], originals) if person else Receipt("", "", {})
