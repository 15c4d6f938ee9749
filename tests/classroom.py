"""A small assignment and hand-made runs, for the tests of scores, reports and review."""

import csv
import io

import pytest
from matplotlib.figure import Figure
from msgspec.structs import replace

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
from autograder.gradebook.assignments import Fingerprint
from autograder.gradebook.database import open_gradebook
from autograder.model.records import (
    Assignment,
    CellResult,
    CheckResult,
    Counterexample,
    Failure,
    Output,
    Question,
    QuestionResult,
    RubricItem,
    Run,
    Status,
)
from autograder.model.students import Student, Submission
from autograder.scoring import ledger

SECRET = "STAFF-ONLY"
RUBRIC = (
    RubricItem("Says that there are more equations than unknowns", 1),
    RubricItem("Names the residual", 2),
    RubricItem(f"{SECRET} item that nobody earns", 0),
)
QUIZ = Assignment(
    "quiz",
    "Linear systems",
    (
        Question("solve", "Solve it", 2, prompt="Solve $Ax = b$.", solution=f"x = 1  # {SECRET}"),
        Question("plot", "Draw it", 1, solution=f"plt.plot(x)  # {SECRET}"),
        Question("why", "Why?", 3, manual=True, prompt="Explain.", solution=SECRET, rubric=RUBRIC),
    ),
    otter_config={"show_hidden": True},
)
MULTIPLIED = Failure(
    "Your `x` does not satisfy $Ax = b$.",
    hint="You computed $Ab$. Solving undoes the multiplication.",
    mistake="multiplied",
    example=Counterexample("solve([2], [4])", "[8]", "[2]"),
    cell=2,
    line=1,
    staff=f"assert {SECRET}",
)


def _png():
    figure, buffer = Figure(figsize=(2, 1.5)), io.BytesIO()
    figure.subplots().plot([0, 1])
    figure.savefig(buffer, format="png")
    return buffer.getvalue()


PNG = _png()


def make_run(failure=None, code="x = solve(A, b)", written="Least squares.", outputs=()):
    """A run of QUIZ, in which `failure` costs 1.5 of the first question's 2 points."""
    outcome = "failed" if failure else "passed"
    solve = (
        CheckResult(f"test_shape_{SECRET}", "Has the right shape", 0.5, "passed", hidden=False),
        CheckResult(f"test_value_{SECRET}", "Solves any system", 1.5, outcome, failure=failure),
    )
    plot = (CheckResult("test_line", "Draws a line", 1, "passed"),)
    return Run(
        Status.GRADED,
        (
            QuestionResult("solve", solve, code, code.replace(" ", ""), (2,)),
            QuestionResult("plot", plot, "plt.plot(x)", "plot", (3,)),
            QuestionResult("why", (), written, cells=(4,)),
        ),
        (
            CellResult(1, "markdown", "# Linear systems"),
            CellResult(2, "code", code, tuple(outputs)),
            CellResult(3, "code", "plt.plot(x)", (Output("png", image=PNG),)),
            CellResult(4, "markdown", written),
        ),
    )


def set_quiz(book, fingerprint="first", **fields):
    assignments.save(book, replace(QUIZ, **fields), Fingerprint(fingerprint, "tools"))


def hand_in(book, student, run=None, name="", submission=None, fingerprint="first"):
    """Store a submission, graded if there is a run. Returns its id."""
    content = repr(run).encode()
    enrolled = Student(student, name, {"username": student})
    digest, submission = (
        submissions.keep(book, content),
        submission or Submission(f"{student}.ipynb"),
    )
    submission_id = submissions.store(book, "quiz", student, digest, submission)
    people.enrol(book, "quiz", enrolled, submission_id)
    if run:
        runs.save(book, submission_id, Fingerprint(fingerprint, "tools"), run, question_scores(run))
    return submission_id


def asked(book, question):
    return next(each for each in assignments.load(book, "quiz").questions if each.id == question)


def give(book, student, question, author="ana", **fields):
    """Mark one answer as it now stands."""
    (answer,) = (
        a.answer
        for a in stored_answers.of_class(book, "quiz", asked(book, question))
        if a.student == student
    )
    before = marks.of_question(book, "quiz", question).get(student, marks.UNMARKED)
    pair = (before, marks.Mark(answer.basis, author=author, **fields))
    edit = changes.Edit(question, "Marked", {student: pair})
    ledger.make_edit(book, assignments.load(book, "quiz"), edit, author, SECRET)


def grades(out):
    with (out / "quiz" / "grades.csv").open(encoding="utf-8", newline="") as sheet:
        return {row["student"]: row for row in csv.DictReader(sheet)}


def report(out, student):
    return (out / "quiz" / "feedback" / f"{student}.html").read_text("utf-8")


@pytest.fixture(name="book")
def quiz_book(tmp_path):
    """A gradebook in `tmp_path` that holds QUIZ and no students."""
    with open_gradebook(tmp_path, create=True) as book:
        set_quiz(book)
        yield book
