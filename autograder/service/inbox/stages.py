"""The steps of one upload: into the gradebook, into the class, the public run, the full grading.

Each ends in one commit and may be repeated, so the queue can be killed anywhere.
"""

from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from autograder.gradebook import people, runs, spool, submissions, uploads
from autograder.gradebook.database import Gradebook, open_gradebook, transaction
from autograder.model.errors import Problem
from autograder.model.records import QuestionResult, Run, Status
from autograder.model.students import Entry
from autograder.service import grading_lock
from autograder.service.inbox.examine import Examine
from autograder.service.inbox.lane import Grade
from autograder.service.inbox.messages import Offer
from autograder.service.open_assignment import OpenAssignment
from autograder.service.workers.worker_config import held

MOST_IN_ONE_COMMIT = 8
NO_PUBLIC_CHECKS = "This assignment has no public checks."


def empty_spool(book: Gradebook, out: Path) -> None:
    for _ in range(0, spool.count(out), MOST_IN_ONE_COMMIT):
        batch = list(islice(spool.read(out), MOST_IN_ONE_COMMIT))
        with transaction(book):
            for upload, files in batch:
                uploads.add(book, upload, files)
        for upload, _ in batch:
            spool.remove(out, upload)


def take_into_class(
    book: Gradebook, opened: OpenAssignment, upload_id: str, examine: Examine
) -> str:
    """Gives the student's id. A file that cannot be graded gets its verdict here."""
    upload, loaded = uploads.get(book, upload_id), opened.loaded
    assert upload
    files = uploads.files(book, upload)
    work = examine(Offer(loaded.assignment, tuple(opened.others), loaded.accepts_scripts), files)
    unpacked = sum(map(len, {work.content or b"", *work.files.values()} - {*files.values()}))
    with transaction(book):
        # A killed server's queue may have taken it, in its last moment.
        if upload.submission or uploads.get(book, upload_id) != upload:
            return ""
        entry, row, _ = opened.take_upload(
            book, upload.student, files, upload.arrived, class_files=False, work=work
        )
        run = Run(work.problem, notes=(work.cause,)) if work.problem else None
        taken = replace(upload, submission=row, blank=work.blank, run=run, unpacked=unpacked)
        uploads.amend(book, taken)
    return entry.student.id


def check_in_public(
    opened: OpenAssignment, shown: set[str], upload_id: str, grade: Grade | None
) -> None:
    """`shown` holds the questions that may have public checks. Raises Problem if it is held."""
    with open_gradebook(opened.out) as book:
        upload = uploads.get(book, upload_id)
        assert upload
        assert upload.submission
        work = submissions.get(book, upload.submission)
        run = Run(Status.GRADED, notes=(NO_PUBLIC_CHECKS,))
        if grade:
            job = opened.job(book, upload.submission, Entry(upload.student))
            try:
                run = grade(replace(job, figures=False))
            except Problem as problem:
                run = held(str(problem))
        told = _for_student(run, shown, work.notes)
        uploads.amend(book, replace(upload, run=told))
    if run.status == Status.HELD:
        raise Problem(run.staff)


def grade_in_full(opened: OpenAssignment, submission: int, grade: Grade) -> list[str]:
    """Gives the students who got a run. It is none where `grade` or a later attempt came first."""
    name = opened.name
    with grading_lock.one_notebook(opened.out, name) as may, open_gradebook(opened.out) as book:
        students = runs.credited(book, name, submission)
        entry = people.entry(book, name, students[-1]) if students else None
        if not (may and entry and runs.pending(book, name, students)):
            return []
        run = grade(opened.job(book, submission, entry))
        opened.store(book, submission, run, class_files=False)
    if run.status == Status.HELD:
        raise Problem(run.staff)
    return students


def _for_student(run: Run, shown: set[str], notes: tuple[str, ...]) -> Run:
    """The checks, and the cells that raised an error. Nothing in it is for staff alone."""
    if run.status != Status.GRADED:
        return Run(run.status)
    results = (
        QuestionResult(
            result.id,
            tuple(
                replace(check, failure=check.failure and replace(check.failure, staff=""))
                for check in result.checks
            ),
            cells=result.cells,
            all_or_nothing=result.all_or_nothing,
        )
        for result in run.questions
        if result.checks and result.id in shown
    )
    cells = (replace(cell, outputs=()) for cell in run.cells if cell.error)
    return Run(Status.GRADED, tuple(results), tuple(cells), (*notes, *run.notes))
