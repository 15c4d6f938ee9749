"""One submission at a time, from any thread, over workers that stay warm."""

import threading
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

from autograder.formats.loading import load_assignment, private_path
from autograder.gradebook import assignments, people, runs
from autograder.gradebook.database import Gradebook, open_gradebook, transaction
from autograder.model.errors import Problem
from autograder.model.students import Student
from autograder.reports.publish import publish
from autograder.scoring import ledger, scorer
from autograder.scoring.standing import Standing
from autograder.service.open_assignment import OpenAssignment, choose_protection
from autograder.service.workers.pool import open_pool

Task = tuple[OpenAssignment, int]  # a submission, and the checks to grade it with


class Submitted(NamedTuple):
    submission: int
    student: str  # the person's id in this assignment
    graded: Future[Standing]  # done once the work that counts is graded, and its files written


class GradingService:
    """Work that is not graded when it closes stays held, until its assignment is next loaded."""

    def __init__(
        self,
        course: Path,
        out: Path,
        *,
        jobs: int | None = None,
        scheduler: str | None = None,
        no_sandbox: bool = False,
    ) -> None:
        self.course, self.out = course.resolve(), out.resolve()
        self._sandbox = choose_protection(scheduler, no_sandbox=no_sandbox)
        self._open: dict[str, OpenAssignment] = {}
        self._grading: dict[Task, Future[Task | None]] = {}
        self._loading, self._queueing = threading.RLock(), threading.Lock()
        self._pool = open_pool(jobs, scheduler)
        # A thread for each notebook in the pool, and some ahead. The rest wait as ids, on disk.
        self._threads = ThreadPoolExecutor(2 * max(1, self._pool.size))

    def submit(
        self,
        person: Student | str,
        assignment: str,
        files: Mapping[str, bytes],
        time: datetime | None = None,
    ) -> Submitted:
        """Returns once the files are on disk. `time`, by default now, decides what is late.

        `person` is any id of a student. `assignment` is a name in the course, or an otter zip.
        """
        time = time or datetime.now(UTC)
        with open_gradebook(self.out, create=True) as book:
            opened = self._current(book, assignment)
            entry, submission, publication = opened.take_upload(book, person, files, time)
            student = entry.student.id
            waiting = [self._queue(opened, s) for s in runs.pending(book, opened.name, [student])]
            publication.write()
        graded = Future[Standing]()
        graded.set_running_or_notify_cancel()

        if waiting:
            waiting[0].add_done_callback(partial(self._answer, graded, assignment, student))
        else:
            self._answer(graded, assignment, student)
        return Submitted(submission, student, graded)

    def load(self, assignment: str) -> OpenAssignment:
        """Reads the assignment afresh, and queues all that is ungraded. `submit` does it once."""
        with self._loading, open_gradebook(self.out, create=True) as book:
            loaded = load_assignment(self.course, assignment)
            private = (private_path(self.course, assignment), self.out)
            opened = OpenAssignment(book, self.course, self.out, loaded, self._sandbox, private)
            pending = opened.take_in(book, assignment)
            ledger.note_moves(book, opened.name)
            publish(book, self.out, opened.name)
            for submission in pending:
                self._queue(opened, submission)
            self._open[assignment] = opened
            return opened

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._pool.close()
        self._threads.shutdown()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _answer(
        self,
        graded: Future[Standing],
        assignment: str,
        student: str,
        turn: Future[Task | None] | None = None,
    ) -> None:
        """The attempt that counts, or the checks, may have changed while `turn` waited."""
        try:
            done = turn.result() if turn else None
            with open_gradebook(self.out) as book:
                opened = self._current(book, assignment)
                with transaction(book):
                    pending = runs.pending(book, opened.name, [student])
                    standing = next(iter(scorer.standings(book, opened.name, [student])), None)
            if standing is None:
                raise Problem(f"{student} is dropped from the course. The work is kept, ungraded.")
            if pending and (opened, pending[0]) != done:
                again = partial(self._answer, graded, assignment, student)
                self._queue(opened, pending[0]).add_done_callback(again)
            else:
                graded.set_result(standing)
        except Exception as error:
            graded.set_exception(error)

    def _current(self, book: Gradebook, assignment: str) -> OpenAssignment:
        """Loads it again if a `grade` elsewhere has changed its checks or hints."""

        def known() -> OpenAssignment | None:
            opened = self._open.get(assignment)
            stored = opened and assignments.fingerprint(book, opened.name)
            return opened if opened and stored == opened.prints else None

        if opened := known():
            return opened
        with self._loading:
            return known() or self.load(assignment)

    def _queue(self, opened: OpenAssignment, submission: int) -> Future[Task | None]:
        with self._queueing:
            key = opened, submission
            if key not in self._grading:
                self._grading[key] = self._threads.submit(self._grade, opened, submission)
            return self._grading[key]

    def _grade(self, opened: OpenAssignment, submission: int) -> Task | None:
        """Gives None if there was no need any more."""
        try:
            with open_gradebook(self.out) as book:
                # A later attempt may have taken its place while it waited.
                students = runs.credited(book, opened.name, submission)
                entry = people.entry(book, opened.name, students[-1]) if students else None
                if entry and runs.pending(book, opened.name, students):
                    job = opened.job(book, submission, entry)
                    opened.store(book, submission, self._pool.submit(opened.config, job).result())
                    return opened, submission
                return None
        finally:
            with self._queueing:
                del self._grading[opened, submission]
