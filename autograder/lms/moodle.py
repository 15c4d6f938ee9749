"""Moodle: its folder names, its grading worksheet, its groups, and the feedback that it takes."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

from autograder.lms.attempts import File
from autograder.lms.group_work import is_group_work, named_group
from autograder.lms.lms_protocol import GradeImporter, Named
from autograder.lms.matching import may_be_group
from autograder.lms.sheet import NUMBER, Sheet, letters
from autograder.model.students import Student
from autograder.reports.grades_csv import as_text
from autograder.scoring.standing import Standing

FILE_NAME = re.compile(
    r"(?P<name>.+?)(?:_(?P<id>[0-9]+))?_assignsubmission_[a-z0-9]+(?:_(?P<rest>.*))?", re.DOTALL
)
PARTICIPANT = re.compile(r"(partici?p|partecip|teilnehm|deelnem|delta[gk])\D*\d+", re.IGNORECASE)
DRAFT = re.compile(
    r"(draft|entwurf|brouillon|borrador|bozza|concept|rascunho|utkast|kladde)\b", re.IGNORECASE
)
FEEDBACK = re.compile(r"feedback|[ck]omm?ent|retroaliment", re.IGNORECASE)
UPLOAD_STEPS = (
    "In Moodle, upload the grades first and the feedback zip second. If these students have had a "
    "grade or feedback since the worksheet was saved, tick 'Allow updating records that have been "
    "modified more recently in Moodle than in the spreadsheet', or no grade is updated."
)
GROUP = "may be a group, not a participant: give Moodle's worksheet to `grade --roster`"
IF_GROUP_WORK = (
    "If this was group work, upload nothing: the numbers would be the groups'. "
    "Give Moodle's worksheet to `grade --roster`, and export again."
)


class Moodle(GradeImporter):
    name = id_kind = "moodle"
    title = "Moodle"
    keys, key_name = frozenset({"moodle"}), "Identifier"
    grade_heading = r"(?P<title>grade|bewertung|note|calificación|cijfer)"
    new_header = (("Identifier", "Full name", "Grade", "Last modified (grade)"),)
    upload_steps = (UPLOAD_STEPS,)
    skips_above_maximum = True
    above_maximum = (
        "Moodle would skip it. Raise the assignment's maximum grade there, download its worksheet, "
        "and export with --template and --no-scale"
    )
    takes_feedback = one_grade_column = lists_times = lists_every_due_date = True

    def parse(self, name: str) -> Named | None:
        if not (found := FILE_NAME.fullmatch(name)):
            return None
        person = "" if found["name"] == "Participant" else found["name"]
        return Named(self.name, found["id"] or found["name"], person, found["rest"] or "")

    def order(self, named: Named, files: Sequence[File]) -> int:
        """Only the dates inside Moodle's zip tell one attempt from the next."""
        zipped = all(file.zipped for file in files)
        return int(max((file.modified for file in files), default=0)) if zipped else 0

    def claim_columns(self, sheet: Sheet, columns: dict[str, int]) -> bool:
        below = (
            sheet.cell(row, columns["id"]) for row in range(sheet.header_at + 1, len(sheet.rows))
        )
        if not PARTICIPANT.fullmatch(next(filter(None, below), "")):
            return False
        columns[self.name] = columns.pop("id")
        beside = columns[self.name] + 1
        if len(set(map(letters, sheet.header))) > 6 and beside not in columns.values():
            columns.setdefault("name", beside)  # a translated worksheet
        return True

    def bare_id(self, text: str) -> str:
        return re.sub(r"^\D+", "", text) or text

    def is_draft(self, status: str) -> bool:
        return bool(DRAFT.match(status))

    def extension_in(self, status: str) -> str:
        granted = re.search(r"Extension granted until: (.+?)(?: - |$)", status)
        return granted[1] if granted else ""

    def new_row(self, student: Student, total: str) -> list[str]:
        participant = student.ids.get("moodle", "")
        row = [f"Participant {participant}", as_text(student.name), total, "-"]
        return row if participant.isdigit() else []

    def new_file_notices(self, title: str, sent: Sequence[Student]) -> list[str]:
        unconfirmed = any(student.draft is None for student in sent)
        return [UPLOAD_STEPS, *[IF_GROUP_WORK] * unconfirmed]

    def refused(self, students: Sequence[Student]) -> dict[str, str]:
        return dict.fromkeys(unconfirmed_groups(students), GROUP)

    def why_unmatched(self, student: Student, group_names: Collection[str]) -> str:
        return GROUP if named_group(student.name, group_names) else ""

    def maximum(self, sheet: Sheet, column: int, rows: Iterable[int]) -> str:
        headed = [*sheet.columns_headed("maximumgrade"), column + 1][0]
        return next(filter(NUMBER.fullmatch, (sheet.cell(row, headed) for row in rows)), "")

    def upload_columns(self, sheet: Sheet, people: Mapping[str, int], ours: int) -> set[int]:
        """Moodle needs "Last modified (grade)", in any language, and also reads feedback."""
        header = sheet.header
        dated = [c for c, heading in enumerate(header) if c > ours and re.search("[(（]", heading)]
        last = max(dated, default=len(header) - 1)
        return {
            ours,
            *people.values(),
            *(c for c in range(last + 1) if not FEEDBACK.search(header[c])),
        }

    def feedback_namer(self, standings: Sequence[Standing]) -> Callable[[Standing], str]:
        """In group work, Moodle reads every number in the zip as a group's."""
        entries = [standing.entry for standing in standings]
        downloaded = [e for e in entries if e.submission and e.submission.lms == self.name]
        if downloaded:
            by_group = any(map(is_group_work, downloaded))
        else:
            by_group = any(entry.student.group for entry in entries)

        def entry_name(standing: Standing) -> str:
            whose, submission = standing.entry.student, standing.entry.submission
            if by_group:
                if not (submission and submission.owner and is_group_work(standing.entry)):
                    return ""
                whose = submission.owner
            id_ = whose.ids.get("moodle", "")
            # Moodle splits on underscores, and skips names that start with a dot or a tilde.
            name = re.sub(r"[^\w ,'-]|_", " ", whose.name)[:100].strip() or "Participant"
            return f"{name}_{id_}_assignsubmission_file/feedback.html" if id_.isdigit() else ""

        return entry_name


def unconfirmed_groups(students: Sequence[Student]) -> set[str]:
    """The ids of those whose Moodle number may be a group's, and so another participant's.

    A download holds only groups or only people, and a worksheet's row confirms a person.
    """
    bare = [s for s in students if s.ids.keys() == {"moodle"} and s.draft is None and not s.group]
    numbers = [student.ids["moodle"] for student in bare]
    default_group = not all(number.isdigit() for number in numbers)
    if default_group or 2 * sum(may_be_group(student.name) for student in bare) >= len(bare):
        return {student.id for student in bare}
    # Where the roster gives a number to somebody else, the download's bearer is no participant.
    taken = {s.ids["moodle"] for s in students if s.ids.get("moodle", s.id) != s.id}
    return {student.id for student in bare if student.id in taken}
