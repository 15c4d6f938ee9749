"""A synthetic term of any size, made of copies of a small class that was really graded."""

import json
import shutil
from datetime import UTC, datetime, timedelta
from itertools import cycle
from pathlib import Path

from msgspec.structs import replace

from autograder.formats.native.master import master_cells, master_path
from autograder.formats.otter.gradescope_results import question_scores
from autograder.gradebook import (
    assignments,
    changes,
    marks,
    people,
    runs,
    stored_answers,
    submissions,
)
from autograder.gradebook.database import Gradebook, open_gradebook, transaction
from autograder.model.answer_groups import PASSED
from autograder.model.records import (
    Assignment,
    CellResult,
    Doubt,
    Notebook,
    QuestionResult,
    Status,
    Why,
)
from autograder.model.students import Student
from autograder.notebooks.writer import to_file
from benchmarks.common import COURSE, make_class, seconds, tool, write_class

RELEASED, MARKED, OPEN = NAMES = ("linear_systems", "lab", "polyfit")
DUE = {name: datetime(2026, 3, 2 + 7 * week, 17, tzinfo=UTC) for week, name in enumerate(NAMES)}
ORIGINALS = 12
SECTION_SIZE = 30
IN_DOUBT = Doubt(Why.WHICH_WORK, "This synthetic notebook may be the wrong work.")


def student(number: int) -> Student:
    own = f"s{number:04}"
    ids = {"username": own, "email": f"{own}@example.edu"}
    return Student(own, f"Synthetic {number}", ids, section=f"S{number // SECTION_SIZE:02}")


def make_course(course: Path) -> None:
    """With slip days and due dates, and each assignment's small class graded into `originals`."""
    for name in NAMES:
        for side in ("assignments", "solutions"):
            shutil.copytree(COURSE / side / name, course / side / name)
        _stand_alone(course, name)
        late = {"due": f"{DUE[name]:%Y-%m-%d %H:%M}", "timezone": "UTC", "percent_per_day": 10}
        release = {"release": "2026-03-08 12:00"} if name == RELEASED else {}
        _configure(course / "solutions" / name, {}, {"late": late, **release})
    _configure(course, {"seed": 42, "show_hidden": True}, {"slip_days": 3})
    for name in NAMES:
        folder = write_class(course / "handed_in" / name, make_class(name, ORIGINALS, seed=1))
        seconds(tool("autograder"), "grade", name, folder, "--out", "originals", cwd=course)


def _stand_alone(course: Path, name: str) -> None:
    """`lab` includes assignments that this term does not set, so it gets a copy of each."""
    cells = list(master_cells(COURSE, name))
    master_path(course, name).write_bytes(to_file(Notebook(tuple(each.cell for each in cells))))
    parts = sorted({each.path.stem for each in cells} - {name})
    for part in parts:
        for side in ("assignments", "solutions"):
            for checks in (COURSE / side / part).glob("test_*.py"):
                shutil.copy(checks, course / side / name)
        with (course / "solutions" / name / "answers.md").open("ab") as answers:
            answers.write((COURSE / "solutions" / part / "answers.md").read_bytes() + b"\n")


def _configure(folder: Path, otters: dict, ours: dict) -> None:
    plugins = [{"autograder.otter_bridge.plugin.Sandbox": ours}]
    (folder / "otter_config.json").write_text(json.dumps(otters | {"plugins": plugins}))


def make_term(course: Path, out: Path, size: int) -> None:
    """Fills the gradebook and writes `roster.csv`. A `grade` with that roster makes the files."""
    with (
        open_gradebook(course / "originals") as small,
        open_gradebook(out, create=True) as book,
        transaction(book),
    ):
        for name in NAMES:
            _mark_everything(book, _copy_class(small, book, name, size))
    rows = (f"{s.id},{s.name},{s.email},{s.section}\n" for s in map(student, range(size)))
    (out / "roster.csv").write_text("".join(["Username,Name,Email,Section\n", *rows]))


def _copy_class(small: Gradebook, book: Gradebook, name: str, size: int) -> Assignment:
    """Of each 30, one hands in nothing, one is in doubt, three try twice and six are late."""
    assignment, prints = assignments.as_given(small, name), assignments.fingerprint(small, name)
    assignments.save(book, assignment, prints)
    originals = []
    for own, (run, summary) in runs.summaries(small, name).items():
        if summary.status == Status.GRADED:
            entry, graded = people.entry(small, name, own), runs.load(small, run)
            (content,) = submissions.notebook_file(small, entry.submission_id).values()
            digest = submissions.keep(book, content)
            originals.append((entry.submission, digest, graded, question_scores(graded)))
    dealt = cycle(originals)
    for number in range(size):
        if number % 30 == 29:
            continue
        who = student(number)
        time = DUE[name] + timedelta(hours=-5 if number % 5 else 30)
        for attempt in range(1 if number % 10 else 2):
            work, digest, run, scores = next(dealt)
            seen = tuple(replace(each, place=f"{who.id}/{attempt}") for each in work.sightings)
            work = replace(work, owner=who, time=time + timedelta(hours=attempt), sightings=seen)
            row = submissions.store(book, name, who.id, digest, work)
            questions = tuple(q if q.checks else _written(q, number) for q in run.questions)
            doubts = (IN_DOUBT,) * (number % 30 == 7)
            runs.save(book, row, prints, replace(run, questions=questions, doubts=doubts), scores)
        people.enrol(book, name, who, row)
    return assignment


def _written(result: QuestionResult, number: int) -> QuestionResult:
    """Each is a group of its own. Two students share their text, for `similarity` to find."""
    if number in (1, 2):
        text = " ".join(f"{result.id.replace('_', '')}{word}" for word in range(40))
        result = replace(result, written=(CellResult(1, "markdown", text),))
    return replace(result, answer=f"{result.answer} ({number})", answer_key="")


def _mark_everything(book: Gradebook, assignment: Assignment) -> None:
    for question in assignment.questions:
        items = (0,) if question.manual else None
        pairs = {
            row.student: (marks.UNMARKED, marks.Mark(row.answer.basis, None, "Noted.", items))
            for row in stored_answers.of_class(book, assignment.name, question)
            if row.answer.group != PASSED
        }
        changes.apply(book, assignment, changes.Edit(question.id, "Marked", pairs), "ta", "Timing")
