"""The plain data that passes between stages: an assignment, a notebook, and what grading found."""

from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum
from hashlib import sha256
from math import fsum
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace


class Record(Struct, frozen=True, omit_defaults=True):
    """Immutable, and stored as MessagePack: a new field needs a default."""


class Status(StrEnum):
    GRADED = "graded"
    UNREADABLE = "unreadable"
    WRONG_ASSIGNMENT = "wrong_assignment"
    MISSING = "missing"
    HELD = "held"


class Why(StrEnum):
    """Each kind of reason for which a grade is not final. The values are stored."""

    # Found while a notebook is taken in or graded. Staff look, and settle each in `review`.
    PASSED_OVER = "passed_over"  # points were lost to something that the grader cannot do
    NO_ANSWERS = "no_answers"  # the notebook defines none of the answers
    MISPLACED = "misplaced"  # an answer seems to stand in a cell that is not run
    FILE_REPLACED = "file_replaced"  # the course's file took the place of the student's edit
    DRAFT = "draft"  # the LMS says that it was never submitted
    WHICH_WORK = "which_work"  # it is not certain which work counts, or whose it is
    # Found by scoring.
    SAW_FEEDBACK = "saw_feedback"  # it came after the released results of other work were opened
    WHICH_PERSON = "which_person"
    WHICH_DUE_DATE = "which_due_date"  # it is late only if the class's due date applies
    NOT_GRADED = "not_graded"
    NOT_GRADABLE = "not_gradable"
    UNMARKED = "unmarked"
    CHANGED = "changed"
    NO_POINTS = "no_points"
    STRANDED = "stranded"
    FELL = "fell"
    OTHER_WORK = "other_work"  # staff decided something about other work than now counts


class Doubt(Record, frozen=True):
    why: Why
    text: str  # for staff: plain sentences, the same whenever the cause is


class RubricItem(Record, frozen=True, forbid_unknown_fields=True):
    text: str
    points: float


class Ruling(StrEnum):
    """What staff have decided about a question, for the whole class. The values are stored."""

    VOID = "void"  # it leaves both the points earned and the points possible
    GIFT = "gift"  # all gradable work gets its points


class Question(Record, frozen=True):
    id: str
    title: str
    points: float
    manual: bool = False
    prompt: str = ""  # Markdown, as the starter shows it
    defines: tuple[str, ...] = ()
    solution: str = ""  # staff only: code, or Markdown for a written question
    rubric: tuple[RubricItem, ...] = ()  # staff only
    extra_credit: bool = False  # its points count in a total, but not in what is possible
    stubs: tuple[str, ...] = ()  # of code that is marked by hand: its cells in the starter
    part_of: str = ""  # the automatic question of which this is the hand-marked part
    heading: str = ""  # under which a written answer stands, if that is not the title
    plot: bool = False  # its answer is, or includes, a plot that has no name
    follow_through: bool = True  # its score with earlier wrong answers put right counts, if better
    ruling: Ruling | None = None  # only the gradebook sets this

    @property
    def is_void(self) -> bool:
        return self.ruling == Ruling.VOID


def points_possible(questions: Iterable[Question]) -> float:
    return fsum(each.points for each in questions if not (each.extra_credit or each.is_void))


class Schedule(Record, frozen=True):
    opens: datetime | None = None  # None: from the start
    release: datetime | None = None  # None: when an instructor says so
    max_attempts: int | None = None  # uploads for each student
    slip_days: int | None = None  # each student's for the term, as the config then had it

    def is_open(self, now: datetime) -> bool:
        return self.opens is None or self.opens <= now


class Assignment(Record, frozen=True):
    name: str
    title: str
    questions: tuple[Question, ...]
    otter_config: dict[str, Any] = {}  # otter's own keys, without "plugins"
    late: dict[str, Any] = {}  # the late policy, as written in the config
    starter: str = ""  # `Notebook.code_digest` of the untouched starter
    notebooks: tuple[str, ...] = ()  # their file names, where the format finds each by itself
    hints: dict[str, dict[str, str]] = {}  # staff only: by question, then by known mistake
    schedule: Schedule = Schedule()


class Cell(Record, frozen=True):
    kind: Literal["code", "markdown", "raw"]
    source: str
    ignored: bool = False  # tagged otter_ignore, or metadata.otter.ignore
    tests: tuple[str, ...] = ()  # metadata.otter.tests: otter checks these after the cell
    attachments: tuple[tuple[str, str], ...] = ()  # each pasted picture's name, and its base64
    grade_id: str = ""  # metadata.nbgrader.grade_id


class Notebook(Record, frozen=True):
    """All that grading reads from a notebook. Saved outputs are never trusted, so never kept."""

    cells: tuple[Cell, ...]
    assignment: str = ""  # metadata.otter.assignment_name

    @property
    def code_digest(self) -> str:
        code = [
            cell.source.strip() for cell in self.cells if cell.kind == "code" and not cell.ignored
        ]
        return sha256("\0".join(filter(None, code)).encode()).hexdigest()


class Counterexample(Record, frozen=True):
    call: str
    yours: str
    expected: str = ""
    yours_svg: str = ""  # of a plot: a picture, which a page shows in place of the text
    expected_svg: str = ""


class FailureKind(StrEnum):
    """How an answer failed a check. The values are stored."""

    WRONG = "wrong"  # it gave a wrong result, or behaved as a known wrong answer does
    RAISED = "raised"
    FORBIDDEN_CALL = "forbidden_call"
    # The value of each of these is also the id of its mistake.
    NOT_DEFINED = "not_defined"
    PLACEHOLDER = "placeholder"
    WRONG_TYPE = "wrong_type"
    TIMEOUT = "timeout"
    CRASHED = "crashed"
    TOO_LARGE = "too_large"

    @classmethod
    def of(cls, mistake: str) -> "FailureKind":
        """The kind of a failure of which only the mistake's id is known."""
        return next((k for k in (*UNANSWERED, *STOPPED, cls.WRONG_TYPE) if k == mistake), cls.WRONG)


UNANSWERED = (FailureKind.NOT_DEFINED, FailureKind.PLACEHOLDER)
STOPPED = (FailureKind.TIMEOUT, FailureKind.CRASHED, FailureKind.TOO_LARGE)  # gave no value


class Failure(Record, frozen=True):
    """Why a check gave no points. `message` and `hint` are Markdown and may quote the student."""

    message: str
    hint: str = ""
    mistake: str = ""  # the id of what was recognised, if anything: compared, never taken apart
    example: Counterexample | None = None
    cell: int | None = None  # counted from 1, over cells of every kind
    line: int | None = None
    caused_by: str = ""  # an earlier question: with its answer put right, this check passes
    staff: str = ""  # staff only: pytest's own text
    kind: FailureKind = FailureKind.WRONG
    name: str = ""  # the notebook's name whose value or call failed
    exception: str = ""  # the type that was raised
    missing: str = ""  # the name or module that the exception found missing
    called: str = ""  # the forbidden function

    def recognised_as(self, mistake: str, hint: str) -> "Failure":
        """The same failure, put down to this mistake."""
        kind = self.kind if mistake == self.mistake else FailureKind.of(mistake)
        return replace(self, kind=kind, mistake=mistake, hint=hint)


class CheckResult(Record, frozen=True):
    id: str  # staff only: the pytest item's name
    title: str
    points: float
    outcome: Literal["passed", "failed", "skipped"]  # skipped: what it needs did not pass
    hidden: bool = True
    failure: Failure | None = None
    told: bool = False  # though it is hidden, the student's report says why it failed
    printed: str = ""  # by the student's code. Kept only where they run the check themselves


class FaultyLine(Record, frozen=True):
    """Where one edit of a repair was made. The student reads it, so it never gives the edit."""

    cell: int
    line: int
    kind: str  # the id of the kind of edit, which staff read as the mistake's
    text: str  # a sentence in Markdown that names that kind of slip


class Repair(Record, frozen=True):
    """Small edits with which a failed answer passes all its checks. It changes no score."""

    lines: tuple[FaultyLine, ...]
    fix: str  # staff only: the whole answer, corrected
    key: str  # equal for answers that the same edits put right
    before: str = ""  # `fix` without the edits. Unlike the answer's own text, it holds its helpers


class QuestionResult(Record, frozen=True):
    id: str
    checks: tuple[CheckResult, ...] = ()  # none for a written question
    answer: str = ""  # the student's code, or their written Markdown; empty if none was found
    answer_key: str = ""  # equal for answers that differ only in layout, comments or local names
    cells: tuple[int, ...] = ()  # the cells that hold the answer or show its figures
    all_or_nothing: bool = False
    # A written answer's cells, as Jupyter shows them. With none, `answer` is all of it.
    written: "tuple[CellResult, ...]" = ()
    extras: str = ""  # a digest of what `written` holds besides the text of `answer`, if anything
    prompt: str = ""  # the question's text, where only the notebook has it
    repair: Repair | None = None
    behaviour: str = ""  # equal for failed answers with the same results on the class's inputs
    symptom: str = ""  # staff only: that behaviour in a few words
    note: str = ""  # Markdown: why `checks` are those of a second try, if they are

    @property
    def failure(self) -> Failure | None:
        """The failure that says most: the first recognised mistake, or else the first."""
        failures = [check.failure for check in self.checks if check.failure]
        return next((f for f in failures if f.mistake), failures[0] if failures else None)


PICTURES = ("png", "jpeg", "svg", "gif", "webp", "bmp", "avif")  # kinds of output


class Output(Record, frozen=True):
    """Made by the student's code, or a picture in their Markdown: untrusted whatever its kind."""

    kind: Literal[
        "stdout",
        "stderr",
        "text",
        "html",
        "markdown",
        "latex",
        "svg",
        "png",
        "jpeg",
        "gif",
        "webp",
        "bmp",
        "avif",
    ]
    text: str = ""
    image: bytes = b""  # for every picture but svg
    name: str = ""  # by which a Markdown cell shows this picture: a path, or attachment:NAME


class CellError(Record, frozen=True):
    kind: str  # the exception's name, or "Stopped" where the cell hit a limit or died
    message: str
    line: int | None = None
    missing: str = ""  # the name of a NameError, or the module of a ModuleNotFoundError
    example: Counterexample | None = None  # of a test that ran in the sandbox: the step that failed


class CellResult(Record, frozen=True):
    number: int  # counted from 1, over cells of every kind
    kind: Literal["code", "markdown", "raw"]
    source: str
    outputs: tuple[Output, ...] = ()
    error: CellError | None = None
    notes: tuple[str, ...] = ()  # for the student: a skipped line, cut output


class Run(Record, frozen=True):
    """One grading of one notebook. Only a graded run has questions, and then it has them all."""

    status: Status
    questions: tuple[QuestionResult, ...] = ()
    cells: tuple[CellResult, ...] = ()
    notes: tuple[str, ...] = ()  # for student and staff
    staff: str = ""  # staff only: why the run is held
    doubts: tuple[Doubt, ...] = ()  # the scores stand, but are not final until staff settle these
