"""Times each review page, and each kind of change, over HTTP with a large class.

    python benchmarks/review_pages.py [--students 3000] [--graded DIR]

The class is made of copies of a small graded demo class. Every copy has written answers of its
own, and those and every failed answer are marked before the timing starts: the slowest case.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import cycle
from pathlib import Path
from statistics import median
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, build_opener

from msgspec.structs import replace

from autograder.formats.otter.gradescope_results import question_scores
from autograder.gradebook import assignments, changes, marks, people, runs, submissions
from autograder.gradebook.assignments import Fingerprint
from autograder.gradebook.database import Gradebook, open_gradebook, transaction
from autograder.model.answer_groups import PASSED
from autograder.model.records import Assignment, Status
from autograder.model.students import Student, Submission
from autograder.reports.publish import publish
from autograder.scoring.review_keys import handle
from autograder.web import groups

AUTOGRADER = [sys.executable, "-m", "autograder"]
TARGET_MS = 200


def replicate(graded: Path, book: Gradebook, students: int, prints: Fingerprint) -> Assignment:
    with open_gradebook(graded) as small:
        assignment = assignments.load(small, assignments.names(small)[0])
        found = runs.summaries(small, assignment.name).values()
        originals = [runs.load(small, run) for run, of in found if of.status == Status.GRADED]
    assignments.save(book, assignment, prints)
    with transaction(book):
        for number, run in zip(range(students), cycle(originals)):
            questions = tuple(
                q if q.checks else replace(q, answer=f"{q.answer} ({number})", answer_key="")
                for q in run.questions
            )
            student = Student(f"{number:07}", f"Synthetic {number}")
            digest, work = submissions.keep(book, b""), Submission("lab.ipynb")
            submission = submissions.store(book, assignment.name, student.id, digest, work)
            people.enrol(book, assignment.name, student, submission)
            copy = replace(run, questions=questions)
            runs.save(book, submission, prints, copy, question_scores(run))
    return assignment


def mark_everything(book: Gradebook, assignment: Assignment) -> None:
    for question in assignment.questions:
        items = (0,) if question.manual else None
        pairs = {
            row.student: (marks.UNMARKED, marks.Mark(row.answer.basis, None, "Noted.", items))
            for row in runs.answers(book, assignment.name, question)
            if row.answer.group != PASSED
        }
        changes.apply(book, assignment, changes.Edit(question.id, "Marked", pairs), "ta", "Timing")


def milliseconds(action: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    action(*arguments)
    return 1000 * (time.perf_counter() - start)


class Browser:
    def __init__(self, link: str, assignment: str) -> None:
        self.opener = build_opener(HTTPCookieProcessor())
        self.opener.open(link).read()
        self.root = f"{link.split('/sign-in')[0]}/a/{assignment}/"

    def open(self, page: str, query: dict, form: dict | None = None) -> str:
        data = form and urlencode(form, doseq=True).encode()
        return self.opener.open(f"{self.root}{page}?{urlencode(query)}", data).read().decode()

    def time_change(self, label: str, query: dict, action: str, **fields: object) -> None:
        html = self.open("group", query).split(f'<form id="{action}"')[1].split("</form>")[0]
        form = dict(re.findall(r'type="hidden" name="(\w+)" value="(.*?)"', html)) | fields
        start = time.perf_counter()
        answered = milliseconds(self.open, "group", query, form)
        while "being written" in self.open("history", {}):
            time.sleep(0.5)
        print(f"{label:40}{answered:9.0f}{time.perf_counter() - start:12.1f}")


def measure(book: Gradebook, assignment: Assignment, browser: Browser) -> bool:
    found = {q: groups.of_question(book, assignment.name, q) for q in assignment.questions}
    written = next(q for q in found if q.manual)
    code = max((q for q in found if not q.manual), key=lambda q: len(found[q][0].members))
    drawn = max(found, key=lambda q: len({m.answer.figures for g in found[q] for m in g.members}))
    student = {"student": handle("0000000")}
    mistake = {"question": code.id, "group": found[code][0].key.id}
    passed = {"question": code.id, "group": PASSED.id}
    answer = {"question": written.id, "group": found[written][0].key.id}
    pages = {
        "Questions": ("", {}),
        "A question's groups": ("question", {"question": code.id}),
        "A written question's answers": ("question", {"question": written.id}),
        "The commonest mistake": ("group", mistake),
        "All who passed": ("group", passed),
        "A written answer": ("group", answer),
        "Gallery": ("gallery", {"question": drawn.id}),
        "Students": ("students", {}),
        "Students, searched": ("students", {"find": "99"}),
        "Notebook": ("notebook", student),
        "Report": ("report", student),
        "History": ("history", {}),
        "One change": ("change", {"change": assignment.questions.index(written) + 1}),
    }
    print(f"{'Page (ms)':40}{'first':>9}{'median':>9}{'worst':>9}")
    medians = []
    for label, page in pages.items():
        first, *later = (milliseconds(browser.open, *page) for _ in range(11))
        medians.append(median(later))
        print(f"{label:40}{first:9.0f}{median(later):9.0f}{max(later):9.0f}")

    print(f"\n{'Change, and the page after it':40}{'ms':>9}{'reports (s)':>12}")
    browser.time_change("Mark one written answer", answer, "mark", item=0, comment="Good.")
    for query, group in ((mistake, found[code][0]), (passed, found[code][-1])):
        label = f"Comment to {len(group.members)} students"
        browser.time_change(label, query, "mark", comment="See the notes.")
    texts, points = [item.text for item in written.rubric], [0] * len(written.rubric)
    browser.time_change("Rubric points, whole class", answer, "rubric", text=texts, points=points)
    return max(medians) < TARGET_MS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--students", type=int, default=3000)
    parser.add_argument("--graded", type=Path, help="the --out of a demo, to save grading one")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        graded, out = options.graded or Path(scratch, "small"), Path(scratch, "large")
        if not options.graded:
            demo = [*AUTOGRADER, "demo", "--out", graded]
            subprocess.run(demo, check=True, stdout=subprocess.DEVNULL)
        with open_gradebook(out, create=True) as book:
            assignment = replicate(graded, book, options.students, Fingerprint("benchmark"))
            mark_everything(book, assignment)
            print(f"{options.students} students, {len(assignment.questions)} questions")
            for label in ("Writing every report", "Finding nothing to write"):
                print(f"{label}: {milliseconds(publish, book, out, assignment.name) / 1000:.2f} s")
            command = [*AUTOGRADER, "review", "--out", out, "--port", "0"]
            with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as server:
                try:
                    link = server.stdout.readline().split()[-1]
                    met = measure(book, assignment, Browser(link, assignment.name))
                finally:
                    server.terminate()
    print(f"\nEvery page's median is under {TARGET_MS} ms: {'yes' if met else 'no'}")


if __name__ == "__main__":
    main()
