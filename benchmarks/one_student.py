"""Times one more submission, and one saved mark, in a large class. The worker's time is left out.

    python benchmarks/one_student.py [--students 3000] [--graded DIR] [--profile]

The class is made of copies of a small graded demo class, with every written and failed answer
marked. A submission is timed over all that `submit` does before and after the worker, whose part
is played by a stored run. Each time includes grades.csv, index.html and the student's files.
"""

import argparse
import cProfile
import pstats
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import nullcontext
from pathlib import Path
from statistics import median
from unittest.mock import patch

from msgspec.structs import replace
from review_pages import mark_everything, replicate

from autograder.gradebook import assignments, changes, marks, people, runs, submissions
from autograder.gradebook.database import Gradebook, open_gradebook, transaction
from autograder.model.records import Run
from autograder.scoring import ledger
from autograder.service.editing import publish_edit
from autograder.service.submit import GradingService
from autograder.service.workers.pool import LocalPool

COURSE = Path(__file__).parents[1]
TARGET_MS = 100
REPEATS = 15


def report(label: str, action: Callable[[int], object], profile: bool) -> float:
    wall, cpu = [], []
    action(0)  # loads otter and the templates
    with cProfile.Profile() if profile else nullcontext() as profiler:
        for number in range(1, REPEATS + 1):
            began, used = time.perf_counter(), time.process_time()
            action(number)
            wall.append(1000 * (time.perf_counter() - began))
            cpu.append(1000 * (time.process_time() - used))
    print(f"{label:32}{median(wall):9.0f}{max(wall):9.0f}{median(cpu):9.0f}")
    if profiler:
        pstats.Stats(profiler).sort_stats("cumulative").print_stats(45)
    return median(wall)


def sample(graded: Path) -> tuple[str, dict[str, bytes], Run]:
    with open_gradebook(graded) as book:
        name = assignments.names(book)[0]
        student, run, _ = runs.outlines(book, name)[0]
        submission = people.entry(book, name, student).submission_id
        return name, submissions.notebook_file(book, submission), runs.load(book, run)


def save_mark(book: Gradebook, out: Path, name: str, student: str) -> None:
    assignment = assignments.load(book, name)
    question = assignment.questions[0].id
    before = marks.load(book, name, [student]).get(student, {}).get(question, marks.UNMARKED)
    edit = changes.Edit(question, "Marked", {student: (before, replace(before, score=0.25))})
    ledger.make_edit(book, assignment, edit, "ta", "Timing")
    publish_edit(book, out, name, edit)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--students", type=int, default=3000)
    parser.add_argument("--graded", type=Path, help="the --out of an earlier `autograder demo`")
    parser.add_argument("--profile", action="store_true")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        graded, out = given.graded or Path(folder, "small"), Path(folder, "large")
        if not given.graded:
            demo = [sys.executable, "-m", "autograder", "demo", "--students", "20", "--out", graded]
            subprocess.run(demo, cwd=COURSE, check=True, stdout=subprocess.DEVNULL)
        name, files, run = sample(graded)
        done = Future[Run]()
        done.set_result(run)
        with (
            patch.object(LocalPool, "submit", return_value=done),
            GradingService(COURSE, out) as service,
            open_gradebook(out, create=True) as book,
        ):
            prints = service.load(name).prints
            with transaction(book):
                assignment = replicate(graded, book, given.students, prints)
                mark_everything(book, assignment)
            service.load(name)

            def submit(student: str) -> None:
                assert service.submit(student, name, files).graded.result().scores

            print(
                f"{given.students:,} students on {name}, ms".ljust(32), "  median  slowest      CPU"
            )
            actions = {
                "A new student's submission": lambda n: submit(f"new{n}"),
                "A second attempt": lambda n: submit(f"{n:07}"),
                "One mark": lambda n: save_mark(book, out, name, f"{n + REPEATS + 1:07}"),
            }
            times = [report(label, action, given.profile) for label, action in actions.items()]
    sys.exit(max(times) > TARGET_MS)


if __name__ == "__main__":
    main()
