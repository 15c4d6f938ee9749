"""Canvas: its file names, its gradebook's columns, and the feedback that it takes back."""

import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

import msgspec

from autograder.lms.attempts import Folder
from autograder.lms.lms_protocol import GradeImporter, Named
from autograder.lms.matching import squashed
from autograder.lms.personal_names import Vocabulary, is_notebook, stem
from autograder.lms.sheet import Sheet, letters
from autograder.model.points import number
from autograder.model.students import Student, Submission
from autograder.reports.grades_csv import as_text
from autograder.scoring.standing import Standing

FILE_NAME = re.compile(
    r"(?:(?P<late_anon>LATE_)?(?P<anon>anon_[A-Za-z0-9]{5})"
    # Python's \w leaves out combining marks, which Canvas keeps.
    r"|(?P<name>[\w\u0300-\U000e01ef]*?)(?P<late>_(?i:late))?_(?P<id>[1-9][0-9]*))"
    r"_(?:(?P<attachment>[1-9][0-9]{0,17})_(?P<rest>.+)|(?P<entry>(?:text|link)\.html))",
    re.DOTALL,
)
DATE_IN_NAME = re.compile(r"\D+_(19|20)\d\d_1?\d_[0-3]?\d(?!\d)")
LAUNCHED_TEST_STUDENT = "test-lti-"  # starts the id of one who came through LTI
SHORT_ID = 2  # digits. Such a number is more often a week's or an assignment's than a user's
RENAME = b"<!-- Your feedback. Rename this file to feedback.html, and open it in a browser. -->\n"
REQUIRED_HEADINGS = ("integrationid", "rootaccount", "section")


class Canvas(GradeImporter):
    name = id_kind = "canvas"
    title = "Canvas"
    keys, key_name = frozenset({"canvas", "id"}), "ID"
    grade_heading = r"(?P<title>.+?) ?[(（]\d+[)）]"
    new_header = (
        ("Student", "ID", "SIS User ID", "SIS Login ID", "Section", "{title}"),
        ("    Points Possible", "", "", "", "", "{possible}"),
    )
    excused = "EX"
    takes_feedback = True

    def parse(self, name: str) -> Named | None:
        found = FILE_NAME.fullmatch(name)
        if found and not DATE_IN_NAME.match(name):
            late = bool(found["late"] or found["late_anon"])
            return Named(
                self.name,
                found["id"] or found["anon"],
                found["name"] or "",
                found["rest"] or found["entry"],
                "late" * late,
                late=late,
                order=int(found["attachment"] or 0),
            )
        return None

    def made_download(self, folder: Folder, named: Mapping[str, Named]) -> bool:
        """A student's own `hw_1_2_final` parses too, so it takes long ids or several users."""
        work = [each for name, each in named.items() if is_notebook(name) or stem(name) != name]
        return len({each.id for each in work}) > 2 or any(map(_has_long_ids, work))

    def lookalikes(self, named: Mapping[str, Named], words: Vocabulary) -> set[str]:
        """Names such as `hw_3_40117_ann.ipynb`, whose supposed id would join different students."""
        by_id: dict[str, dict[str, Named]] = defaultdict(dict)
        for name, each in named.items():
            if each.name:
                by_id[each.id][name] = each
        bearers = {each.name for files in by_id.values() for each in files.values()}
        return {
            name
            for files in by_id.values()
            if _is_no_user(list(files.values()), words, among_others=len(bearers) > 1)
            for name in files
        }

    def may_be_several(
        self, work: Sequence[Submission], only_user: bool, words: Vocabulary
    ) -> bool:
        """Files named like `math_221_40117_ann`, given in separate calls, pass for one user's."""
        bearers = {each.owner.name for each in work if each.owner}
        file_names = (each.file_name for each in work)
        return len(bearers) > 1 or (only_user and _name_several_people(file_names, words))

    def claim_columns(self, sheet: Sheet, columns: dict[str, int]) -> bool:
        headings = set(map(letters, sheet.header))
        if headings & {"sisuserid", "sisloginid"} or {"student", "section"} <= headings:
            columns[self.name] = columns.pop("id")
        return self.name in columns

    def new_row(self, student: Student, total: str) -> list[str]:
        ids, other = student.ids, student.ids.get("id", "")
        is_number = re.fullmatch(r"[1-9][0-9]*", other)
        canvas = ids.get("canvas", other if is_number else "")
        login = ids.get("username") or student.email or ("" if is_number else other)
        if canvas.startswith("anon_"):
            return []
        cells = (student.name or student.id, canvas, ids.get("sis", ""), login, "")
        return [*map(as_text, cells), total]

    def maximum(self, sheet: Sheet, column: int, rows: Iterable[int]) -> str:
        return "".join(sheet.cell(row, column) for row in self.header_rows(sheet)[1:])

    def header_rows(self, sheet: Sheet) -> list[int]:
        near = range(sheet.header_at + 1, min(sheet.header_at + 9, len(sheet.rows)))
        possible = [row for row in near if "pointspossible" in map(letters, sheet.rows[row])]
        return [sheet.header_at, *possible[:1]]

    def upload_columns(self, sheet: Sheet, people: Mapping[str, int], ours: int) -> set[int]:
        return {ours, *people.values(), *sheet.columns_headed(*REQUIRED_HEADINGS)}

    def feedback_namer(self, standings: Sequence[Standing]) -> Callable[[Standing], str]:
        """A feedback file's name must repeat the ids that only the download gave."""

        def entry_name(standing: Standing) -> str:
            upload = standing.entry.submission.lms_name if standing.entry.submission else ""
            named = self.parse(upload)
            return upload if named and named.order else ""

        return entry_name

    def feedback_file(self, name: str, page: bytes, standing: Standing) -> bytes:
        """Canvas names feedback as the student's upload, so it must be that kind of file."""
        if name.lower().endswith(".zip"):
            packed = io.BytesIO()
            with zipfile.ZipFile(packed, "w") as archive:
                archive.writestr("feedback.html", page)
            return packed.getvalue()
        if ".ipynb" not in name.lower():
            return RENAME + page
        score = f"{number(standing.total)} of {number(standing.possible)} points"
        heading = (
            f"# Feedback: {score}\n\nThis file is your report. Your own notebook is unchanged."
        )
        shown = {"text/html": page.decode(), "text/plain": score}
        report: dict[str, object] = {
            "cell_type": "code",
            "execution_count": None,
            "metadata": {},
            "source": "# Running this cell would clear the report below.",
            "outputs": [{"output_type": "display_data", "data": shown, "metadata": {}}],
        }
        return msgspec.json.encode(
            {
                "nbformat": 4,
                "nbformat_minor": 4,
                # Should it ever be handed in, it is refused rather than given 0.
                "metadata": {"otter": {"assignment_name": "feedback report"}},
                "cells": [{"cell_type": "markdown", "metadata": {}, "source": heading}, report],
            }
        )


def is_test_student(student: Student) -> bool:
    """Whether this is the made-up user behind Canvas's Student View."""
    if student.id.startswith(LAUNCHED_TEST_STUDENT):
        return True
    return "canvas" in student.ids and squashed(student.name) in ("studenttest", "teststudent")


def _has_long_ids(named: Named) -> bool:
    may_be_date = 20_000_000 < named.order < 21_000_000
    return len(named.id) > SHORT_ID and named.order > 999 and not may_be_date


def _is_no_user(files: list[Named], words: Vocabulary, among_others: bool) -> bool:
    name, short = files[0].name, len(files[0].id) <= SHORT_ID
    # Canvas gives one id one name, in lower case.
    if name != name.lower() or any(file.name != name for file in files):
        return True
    impersonal = not words.personal(name)
    if impersonal and short:
        return True
    heading = impersonal and not name[-1].isdigit()  # `project2` may be a group
    work = [f.rest for f in files if is_notebook(f.rest) or f.rest.lower().endswith(".zip")]
    # Canvas renames a student's second file of one name.
    if _name_several_people(work, words) or len(set(work)) < len(work):
        return short or heading or not among_others
    return heading and not among_others


def _name_several_people(file_names: Iterable[str], words: Vocabulary) -> bool:
    people = {words.personal(name).rstrip("0123456789 ") for name in file_names}
    return len(people - {""}) > 1
